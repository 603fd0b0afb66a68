package archives

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/archive"
	"github.com/hostkeep/hostkeep/ports"
)

// Any bytes give entries that are as large as they claim, or a refusal.
func FuzzRead(f *testing.F) {
	for _, name := range []project.Path{"a.zip", "a.tar", "a.tar.gz", "a.tar.zst"} {
		var seed bytes.Buffer
		made, _ := newWriter(name, &seed)
		_, _ = made.begin("d", ports.Info{Kind: ports.Directory})
		into, _ := made.begin("d/größe", ports.Info{Kind: ports.RegularFile, Size: 4})
		_, err := io.WriteString(into, "text")
		if err = errors.Join(err, made.Close()); err != nil {
			f.Fatal(err)
		}
		f.Add(seed.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := readAll(t, data); err != nil && !refusal.Is(err, refusal.InvalidArgument, refusal.TooLarge) {
			t.Errorf("unworded error: %v", err)
		}
	})
}

func readAll(t *testing.T, data []byte) error {
	const limit = 1 << 20
	room := archive.Allowance{Limit: limit}
	for found, err := range archive.Entries(t.Context(), bytes.NewReader(data), int64(len(data)), limit, new(archive.NameDecoder)) {
		if err == nil {
			err = room.Spend(found.Name, found.Size)
		}
		if err != nil {
			return err
		}
		if !utf8.ValidString(found.Name) || found.Size < 0 {
			t.Errorf("got %+v", found)
		}
		if found.Kind != ports.RegularFile {
			continue
		}
		if content, err := measure(found); err != nil {
			return err
		} else if content.Size != found.Size {
			t.Errorf("%q claims %d bytes and has %d", found.Name, found.Size, content.Size)
		}
	}
	return nil
}

// Any name that is admitted lands inside the folder that was asked for.
func FuzzAdmit(f *testing.F) {
	for _, seed := range []string{"a/./b", "../a", `..\a`, "C:/a", "/", "a/.. /b"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, name string, onWindows bool) {
		settings := project.Settings{Write: []project.Path{project.Top}}
		if onWindows {
			settings.Syntax = project.Windows
		}
		in, _ := project.New(nil, settings)
		x := &extraction{source: source{project: in}, to: "out", room: archive.Allowance{Limit: 1}, made: map[project.Path]string{}}
		path, err := x.admit(archive.Entry{Name: name, Kind: ports.RegularFile})
		if again, _ := in.Parse(string(path)); err == nil && (again != path || path == x.to || !path.Within(x.to)) {
			t.Errorf("%q lands at %q", name, path)
		}
	})
}
