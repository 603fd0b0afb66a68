package manifest_test

import (
	"slices"
	"testing"

	"github.com/hostkeep/hostkeep/core/internal/manifest"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

func take(t *testing.T, w *testkit.World) (m manifest.Manifest) {
	s := w.Open()
	top, err := s.Keeper.Projects(s.Client)[0].Locate(project.Top)
	testkit.Must(t, err)
	defer top.Close()
	testkit.Must(t, top.Walk(t.Context(), project.Walk{Describe: true, Visit: func(entry project.Entry) error {
		info, err := entry.Info()
		m.Add(entry.Path, info)
		return err
	}}))
	return m
}

// The names sort on both sides of "/".
func TestEntriesAreFoundInTheOrderOfAWalk(t *testing.T) {
	w := testkit.New(t)
	for _, path := range []string{"a/x", "a/y/z", "a.b", "a-c/d", "a0", "b", "b.c"} {
		w.Put(path, "1")
	}
	before := take(t, w)
	for _, entry := range before {
		if before.Find(entry.Path) != entry {
			t.Errorf("%s is not found", entry.Path)
		}
	}
	if found := before.Find("a/w"); found.Kind != ports.Absent {
		t.Errorf("found %v", found)
	}
	w.Put("a.b", "22")
	w.Put("a/new", "")
	var changed []project.Path
	for entry := range manifest.Changed(before, take(t, w)) {
		changed = append(changed, entry.Path)
	}
	if !slices.Equal(changed, []project.Path{"a.b", "a/new"}) {
		t.Errorf("got %q", changed)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(append(manifest.Manifest{{Path: "a\xff", Stamp: manifest.Stamp{Size: 3, Kind: ports.Link}}}.Encode(), "rest"...))
	f.Add([]byte("hostkeep snapshot 1\x00a\x001 2 3 4 5 \x00"))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		m, rest, err := manifest.Decode(encoded)
		if err != nil {
			return
		}
		again, _, err := manifest.Decode(m.Encode())
		if err != nil || !slices.Equal(m, again) || len(m.Encode())+len(rest) != len(encoded) {
			t.Errorf("%v came back as %v, %v", m, again, err)
		}
	})
}

func TestTheStoredFormStaysAsItIs(t *testing.T) {
	m := manifest.Manifest{{Path: "a", Stamp: manifest.Stamp{Size: 1, Modified: 2, Touched: 3, Index: 4, Mode: 5, Kind: ports.Directory, Unlisted: true}}}
	const rest = "\x00\x00\x00\x00\x00\x00\x00"
	stored := "hostkeep manifest 2\x00a\x00" + "\x01" + rest + "\x02" + rest + "\x03" + rest + "\x04" + rest + "\x05\x00\x00\x00" + "\x02\x01" + "\x00"
	again, _, err := manifest.Decode([]byte(stored))
	if string(m.Encode()) != stored || !slices.Equal(m, again) || err != nil {
		t.Errorf("stored as %q, and read as %v, %v", m.Encode(), again, err)
	}
}
