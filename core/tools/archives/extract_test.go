package archives_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

func TestOneBadEntryStopsTheWholeExtraction(t *testing.T) {
	w := newWorld(t, nil, nil)
	w.Put("kept.txt", "kept")
	for code, names := range map[refusal.Code][]string{
		refusal.InvalidPath: {"../outside/new", `..\outside\new`, "a/../b", "/new", `C:\new`, `\\server\share\new`, "", "a\x00b", strings.Repeat("d/", 300) + "f", "kept.txt/under"},
		refusal.Hidden:      {".env", "sub/.GIT/config", ".ssh/"},
		refusal.Protected:   {".github/workflows/ci.yml", "bare/HEAD", ".vscode/"},
		refusal.Exists:      {"kept.txt", "kept.txt/", "good.txt/under", "good.txt/"},
	} {
		for _, name := range names {
			w.refuses(zipOf(t, "good.txt", name), code, "nothing was extracted")
		}
	}
	good := tar.Header{Name: "good.txt", Size: 1}
	link := zip.FileHeader{Name: "door"}
	link.SetMode(fs.ModeSymlink)
	w.refuses(zipped(t, link), refusal.LinkRefused, "door")
	w.refuses(tarred(t, good, tar.Header{Name: "door", Typeflag: tar.TypeSymlink, Linkname: w.Outside}), refusal.LinkRefused, "door")
	w.refuses(tarred(t, good, tar.Header{Name: "twin", Typeflag: tar.TypeLink, Linkname: "../outside/secret.txt"}), refusal.LinkRefused, "twin")
	w.refuses(tarred(t, good, tar.Header{Name: "pipe", Typeflag: tar.TypeFifo}), refusal.NotAFile, "pipe")
	w.refuses(tarred(t, good, tar.Header{Name: "good.txt", Size: 2}), refusal.Exists, "two different entries")
}

func TestExtractionGoesThroughNoLinkAndKeepsToGrantedFolders(t *testing.T) {
	w := newWorld(t, nil, args{"write": []string{"in"}})
	w.refuses(zipOf(t, "in/good.txt", "other.txt"), refusal.ReadOnly, "other.txt")
	w.refuses(zipOf(t, "in/good.txt", "other/"), refusal.ReadOnly, "other")
	w.Put("in/kept.txt", "kept")
	fixture.FolderLink(t, w.Outside, w.Path("in/door"))
	w.refuses(zipOf(t, "in/good.txt", "in/door/new"), refusal.LinkRefused, "door")
}

func TestAnExtractionMergesAndIsOneUndo(t *testing.T) {
	w := newWorld(t, nil, nil)
	names := []string{"old.txt", "empty/", "d/twice", "d/twice"}
	for i := range 70 {
		names = append(names, fmt.Sprint("d/", i))
	}
	w.Put("a.zip", zipOf(t, names...))
	w.Put("old.txt", "old")
	w.Put("d/mine", "mine")
	before := testkit.Snapshot(t, w.Root)
	reply := w.OK("extract_archive", args{"path": "a.zip", "to": ".", "overwrite": true})
	if reply.Fact("files") != "72" || reply.Fact("bytes") != "72" || w.Get("old.txt")+w.Get("d/69")+w.Get("d/mine") != "xxmine" {
		t.Errorf("got %q", reply.Text())
	}
	w.OK("undo_change", args{"change": reply.Fact("change")})
	w.holds(".", before)
}

func TestExcludeSkipsWhatWouldStopAnExtraction(t *testing.T) {
	w := newWorld(t, nil, nil)
	w.Put("a.tar", tarred(t, tar.Header{Name: "./logs/latest", Typeflag: tar.TypeSymlink, Linkname: "1.log"},
		tar.Header{Name: "./.git/config", Size: 1}, tar.Header{Name: "./logs/1.log", Size: 2}))
	reply := w.OK("extract_archive", args{"path": "a.tar", "to": "out", "exclude": []string{"logs/latest", ".git/"}})
	if w.holds("out", map[string]string{"logs": "/", "logs/1.log": "xx"}); !strings.HasSuffix(reply.Fact("note"), ": 2") {
		t.Errorf("got %q", reply.Text())
	}
}

func TestAZipFromFinderGivesOnlyItsFiles(t *testing.T) {
	w := newWorld(t, nil, nil)
	w.Put("a.zip", zipOf(t, "logs/a.log", "__MACOSX/", "__MACOSX/logs/._a.log"))
	reply := w.OK("extract_archive", args{"path": "a.zip", "to": "out", "exclude": []string{"*", "!*/", "!*.log"}})
	if w.holds("out", map[string]string{"logs": "/", "logs/a.log": "x"}); !strings.Contains(reply.Fact("note"), "__MACOSX") {
		t.Errorf("got %q", reply.Text())
	}
}

func TestAnArchiveGrantsNoSetuidAndLocksNobodyOut(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such modes")
	}
	w := newWorld(t, nil, nil)
	w.Put("a.tar", tarred(t, tar.Header{Name: "run", Mode: 0o6100}))
	w.OK("extract_archive", args{"path": "a.tar", "to": "."})
	if info, err := os.Stat(w.Path("run")); err != nil || info.Mode() != 0o700 {
		t.Errorf("got %v, %v", info.Mode(), err)
	}
}

func TestZipsFromWindowsGiveTheirNames(t *testing.T) {
	w := newWorld(t, nil, nil)
	beside := func(raw, name string) []byte {
		field := binary.LittleEndian.AppendUint32([]byte{0x75, 0x70, byte(5 + len(name)), 0, 1}, crc32.ChecksumIEEE([]byte(raw)))
		return append(field, name...)
	}
	for i, c := range []struct {
		header         zip.FileHeader
		encoding, want string
		guessed        bool
	}{
		{header: zip.FileHeader{Name: `logs\größe.log`}, want: "logs/größe.log"},
		{header: zip.FileHeader{Name: "logs\\gr\x94\xe1e.log"}, want: "logs/größe.log", guessed: true},
		{header: zip.FileHeader{Name: "logs\\\xab\xae\xa3"}, encoding: "cp866", want: "logs/лог"},
		{header: zip.FileHeader{Name: "logs\\\x95\\.csv"}, encoding: "shift_jis", want: "logs/表.csv"},
		{header: zip.FileHeader{Name: "logs/лог", Flags: 0x800}, encoding: "cp850", want: "logs/лог"},
		{header: zip.FileHeader{Name: "logs/___", Extra: beside("logs/___", "logs/лог")}, want: "logs/лог"},
		{header: zip.FileHeader{Name: "logs/renamed", Extra: beside("logs/___", "logs/лог")}, want: "logs/renamed"},
	} {
		w.Put("a.zip", zipped(t, zip.FileHeader{Name: `logs\`}, c.header))
		listed := w.OK("list_archive", args{"path": "a.zip", "encoding": c.encoding})
		extracted := w.OK("extract_archive", args{"path": "a.zip", "to": fmt.Sprint(i), "encoding": c.encoding})
		w.holds(fmt.Sprint(i), map[string]string{"logs": "/", c.want: "x"})
		if listed.Payload() != "logs/\n"+c.want+"\t1\n" || strings.Contains(extracted.Fact("note"), "encoding") != c.guessed {
			t.Errorf("%s: listed %q, extracted %q", c.want, listed.Text(), extracted.Text())
		}
	}
	w.Refused(refusal.InvalidArgument, "list_archive", args{"path": "a.zip", "encoding": "oem"})
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	w := newWorld(t, nil, nil)
	whole, files := zipOf(t, "a", "b"), tarred(t, tar.Header{Name: "a", Size: 600}, tar.Header{Name: "b", Size: 1})
	packed := gzipped(t, files)
	flip := func(data string, at int) string { return data[:at] + string([]byte{data[at] ^ 1}) + data[at+1:] }
	for why, archives := range map[string][]string{
		"Deflate64":     {zipped(t, zip.FileHeader{Name: "a", Method: 9})},
		"LZMA":          {zipped(t, zip.FileHeader{Name: "a", Method: 14})},
		"encrypted":     {zipped(t, zip.FileHeader{Name: "a", Flags: 1}), zipped(t, zip.FileHeader{Name: "a", Flags: 1, Method: 99})},
		"split":         {"PK\x07\x08" + whole[:40], flip(whole, len(whole)-18), whole[:40], whole[40:]},
		"cut short":     {files[:700], files[:3*512], packed[:len(packed)/2], packed[:len(packed)-4]},
		"damaged":       {flip(whole, 31), flip(packed, len(packed)-6), flip(files, 3*512)},
		"claim more":    {zipped(t, zip.FileHeader{Name: "a", CompressedSize64: 150}, zip.FileHeader{Name: "b", CompressedSize64: 150})},
		" text":         {gzipped(t, strings.Repeat("a log line\n", 100)), "<html>Sign in</html>"},
		"format is 7z":  {"7z\xbc\xaf\x27\x1c\x00\x04"},
		"file is empty": {""},
	} {
		for _, archive := range archives {
			w.refuses(archive, refusal.InvalidArgument, why)
		}
	}
}

func TestBombsAreRefusedOnTheirClaims(t *testing.T) {
	w := newWorld(t, args{"limits": args{"unpacked_bytes": 1000}}, nil)
	var header bytes.Buffer
	testkit.Must(t, tar.NewWriter(&header).WriteHeader(&tar.Header{Name: "zeros", Size: 1 << 32}))
	// None of these has the bytes that it claims, so reading before refusing would call it cut short.
	w.refuses(gzipped(t, header.String()), refusal.TooLarge, "limits.unpacked_bytes")
	if reply := w.OK("list_archive", args{"path": "archive"}); !strings.Contains(reply.Fact("note"), "limits.unpacked_bytes") {
		t.Errorf("got %q", reply.Text())
	}
	w.refuses(zipped(t, zip.FileHeader{Name: "zeros", UncompressedSize64: 1<<64 - 1}), refusal.TooLarge, "limits.unpacked_bytes")
	w.refuses(zipped(t, zip.FileHeader{Name: "a", UncompressedSize64: 600}, zip.FileHeader{Name: "b", UncompressedSize64: 401}), refusal.TooLarge, "limits.unpacked_bytes")
	w.refuses(gzipped(t, tarred(t, tar.Header{Name: "a", Size: 600}, tar.Header{Name: "b", Size: 401})), refusal.TooLarge, "limits.unpacked_bytes")
	// A zstd frame that asks for a window of 256 MiB.
	w.refuses("\x28\xb5\x2f\xfd\x00\x90\x09\x00\x00x", refusal.TooLarge, "window")

	var deep []string
	for i := range 100 {
		deep = append(deep, fmt.Sprint(i, strings.Repeat("/fifteen-letters", 250)))
	}
	w.refuses(zipOf(t, deep...), refusal.TooLarge, "MiB of names")
}

func TestAListStopsAtTheLimitOnNames(t *testing.T) {
	w := newWorld(t, nil, nil)
	one := strings.TrimSuffix(tarred(t, tar.Header{Name: strings.Repeat("n", 1_000_000)}), strings.Repeat("\x00", 1024))
	w.Put("a.tgz", strings.Repeat(gzipped(t, one), 40))
	if got := w.Refused(refusal.TooLarge, "list_archive", args{"path": "a.tgz", "offset": 40}).Text(); !strings.Contains(got, "MiB of names") {
		t.Error(got)
	}
}

func TestAHugeCentralDirectoryIsNotLoaded(t *testing.T) {
	w := newWorld(t, nil, nil)
	one := zipOf(t, "a")
	start, end := strings.Index(one, "PK\x01\x02"), strings.Index(one, "PK\x05\x06")
	// Its end record still claims one entry, and counts are compared in 16 bits.
	w.Put("a.zip", one[:start]+strings.Repeat(one[start:end], 1<<20+1)+one[end:])
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	w.Refused(refusal.TooLarge, "list_archive", args{"path": "a.zip"})
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 128<<20 {
		t.Errorf("it allocated %d MiB", (after.TotalAlloc-before.TotalAlloc)>>20)
	}
}

type approver func(ports.Proposal)

func (a approver) Approve(_ context.Context, proposal ports.Proposal) (ports.Verdict, error) {
	a(proposal)
	return ports.Verdict{Decision: ports.AllowedOnce}, nil
}

func asking(t *testing.T, meanwhile func(w world, asked ports.Proposal)) (w world) {
	w.World = testkit.New(t)
	w.Configure(nil, args{"approval": "ask"})
	w.Session = w.Open(hostkeep.Options{Approver: approver(func(asked ports.Proposal) { meanwhile(w, asked) })})
	return w
}

func TestWhatIsExtractedIsWhatTheOwnerWasShown(t *testing.T) {
	original := tarred(t, tar.Header{Name: "a", Size: 3}, tar.Header{Name: "b", Size: 4})
	var shown []string
	next := original
	w := asking(t, func(w world, asked ports.Proposal) {
		shown = append(shown, asked.Diff)
		w.Put("a.tar", next)
	})
	w.Put("a.tar", original)
	w.OK("extract_archive", args{"path": "a.tar", "to": "out"})
	if w.holds("out", map[string]string{"a": "xxx", "b": "xxxx"}); len(shown) != 1 || !strings.Contains(shown[0], "+xxxx") {
		t.Errorf("the owner was shown %q", shown)
	}
	next = strings.Replace(original, "xxxx", "evil", 1)
	w.Refused(refusal.Conflict, "extract_archive", args{"path": "a.tar", "to": "out/again"})
	w.holds("out", map[string]string{"a": "xxx", "b": "xxxx"})
}

func TestAListComesInPagesAndShowsWhatABrokenArchiveHeld(t *testing.T) {
	w := newWorld(t, args{"limits": args{"answer_bytes": 256}}, nil)
	headers, want := []tar.Header{{Name: "forged\nline", Typeflag: tar.TypeSymlink, Linkname: "a"}}, `"forged\nline"@`+"\n"
	for i := range 60 {
		headers, want = append(headers, tar.Header{Name: fmt.Sprint("file", i)}), want+fmt.Sprint("file", i, "\t0\n")
	}
	w.Put("a.tar", strings.TrimSuffix(tarred(t, headers...), strings.Repeat("\x00", 1024)))
	var got string
	var reply testkit.Reply
	for offset := "1"; offset != ""; offset = reply.Fact("next_offset") {
		reply = w.OK("list_archive", args{"path": "a.tar", "offset": offset})
		got += reply.Payload()
	}
	if got != want || !strings.Contains(reply.Fact("note"), "cut short") {
		t.Errorf("got %q, then %q", got, reply.Fact("note"))
	}
}

func BenchmarkExtractSmallFiles(b *testing.B) {
	w := newWorld(b, nil, nil)
	var names []string
	for i := range 5000 {
		names = append(names, fmt.Sprint(i/50, "/", i))
	}
	w.Put("a.zip", zipOf(b, names...))
	for i := 0; b.Loop(); i++ {
		w.OK("extract_archive", args{"path": "a.zip", "to": fmt.Sprint("out", i)})
	}
}

func TestABackupGivesAwayNothingThatTheProjectHides(t *testing.T) {
	w := newWorld(t, nil, args{"hide": []string{"/data/customers/"}})
	backup := tarred(t, tar.Header{Name: "./shop/a.txt", Size: 1}, tar.Header{Name: "./shop/.env", Size: 1}, tar.Header{Name: "./shop/data/customers/acme.txt", Size: 1})
	w.Put("backup.tgz", gzipped(t, backup))
	if got := w.OK("list_archive", args{"path": "backup.tgz"}).Text(); got != "./shop/a.txt\t1\n\nnote: left out: hidden entries (2)" {
		t.Errorf("listed %q", got)
	}
	w.Refused(refusal.NotText, "read_file", args{"path": "backup.tgz", "encoding": "utf-8"})
	said := w.Refused(refusal.Hidden, "extract_archive", args{"path": "backup.tgz", "to": "out", "exclude": []string{".env"}}).Text()
	if !strings.Contains(said, "shop/data/customers") || strings.Contains(said, "acme") {
		t.Errorf("said %q", said)
	}
	w.OK("extract_archive", args{"path": "backup.tgz", "to": "out", "exclude": []string{".env", "customers"}})
}
