// Package conformance holds the cases that a filesystem adapter must pass. Package porttest runs
// them as tests, and hostkeep doctor --walls on an owner's machine, so they do without package testing.
package conformance

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/ports"
)

// Case is one promise of [ports.FileSystem].
type Case func(*harness)

// Name says what the promise is. Hostkeep doctor shows it to the owner.
func (c Case) Name() string { return fixture.NameOf(c) }

// Run tries the case on an adapter, in a real temporary folder.
func (c Case) Run(t fixture.T, fsys ports.FileSystem) { c(newHarness(t, fsys)) }

// Cases lists them all.
var Cases = []Case{
	openRootNeedsAFolder, listsEveryEntryWithItsKind, describesEntries, identityFollowsTheEntry, readsAtAnyOffset,
	readsAFileThatIsBeingWritten, tellsMissingFromWrongKind, refusesAllButOneName, createsOnlyWhatIsNew, keepsUnusualNames,
	reachesDeepPaths, copiesPermissions, setsTimes, closesWhatABatchSyncs, renamesWithinAndAcrossFolders, replacesOnlyWhenAsked,
	replacingSparesOtherHardLinks, removesFilesAndEmptyFolders, servesSeveralGoroutines, heldFolderCannotBeExchanged,
	followsNoFolderLink, followsNoFileLink, createsNothingThroughADanglingLink, putsARemovedLinkBack, neverWaitsOnAPipe,
	staysInsideWhileAFolderIsSwappedForALink,
}

func openRootNeedsAFolder(h *harness) {
	h.write("file", "")
	_, err := h.fsys.OpenRoot(h.path("missing"))
	h.refused("OpenRoot of nothing", err, fs.ErrNotExist)
	_, err = h.fsys.OpenRoot(h.path("file"))
	h.refused("OpenRoot of a file", err, ports.ErrNotFolder)
}

func listsEveryEntryWithItsKind(h *harness) {
	want := map[string]ports.Kind{"sub": ports.Directory, ".dot": ports.RegularFile}
	h.mkdir("sub")
	h.write(".dot", "")
	// More than one system call's worth.
	for i := range 400 {
		name := strings.Repeat("n", 100) + strconv.Itoa(i)
		h.write(name, "")
		want[name] = ports.RegularFile
	}
	for range 2 {
		if got := h.list(h.root); !maps.Equal(got, want) {
			h.Fatalf("List gave %d entries that differ from the %d made", len(got), len(want))
		}
	}
	h.lists(h.open(h.root, "sub"), 0)
}

func describesEntries(h *harness) {
	h.write("File.txt", "12345")
	h.mkdir("Sub")
	modified := time.Date(2020, 2, 3, 4, 5, 6, 0, time.UTC)
	h.must(os.Chtimes(h.path("File.txt"), modified, modified))
	stat, err := os.Stat(h.path("File.txt"))
	h.must(err)

	file := h.openFile("File.txt")
	timer, able := h.root.(ports.ChangeTimer)
	timesChanges := able && timer.TimesEveryChange()
	for _, got := range []ports.Info{h.lookup("File.txt"), file.Info()} {
		if got.Name != "File.txt" || got.Kind != ports.RegularFile || got.Size != 5 || got.Mode != stat.Mode().Perm() ||
			got.HardLinks != 1 || !got.Modified.Equal(modified) || timesChanges && got.Touched.Equal(modified) {
			h.Errorf("the file is described as %+v", got)
		}
	}
	if got := h.lookup("Sub"); got.Name != "Sub" || got.Kind != ports.Directory {
		h.Errorf("the folder is described as %+v", got)
	}
	if got := h.open(h.root, "Sub").Name(); got != "Sub" {
		h.Errorf("the folder is named %q", got)
	}
}

func identityFollowsTheEntry(h *harness) {
	h.write("a", "")
	h.write("b", "")
	h.mkdir("sub")
	before := h.lookup("a").ID
	h.must(os.Rename(h.path("a"), h.path("c")))
	if before != h.lookup("c").ID || before == h.lookup("b").ID {
		h.Error("an ID must survive a rename and differ between files")
	}
	held, err := h.open(h.root, "sub").ID()
	h.must(err)
	top, err := h.root.ID()
	h.must(err)
	if held != h.lookup("sub").ID || held == top {
		h.Error("a held folder's ID must be its entry's, and not its parent's")
	}
}

func readsAtAnyOffset(h *harness) {
	h.write("file", "0123456789")
	file := h.openFile("file")
	for _, c := range []struct {
		offset int64
		want   string
		err    error
	}{{4, "4567", nil}, {0, "0123", nil}, {8, "89", io.EOF}, {20, "", io.EOF}} {
		buffer := make([]byte, 4)
		n, err := file.ReadAt(buffer, c.offset)
		if string(buffer[:n]) != c.want || !errors.Is(err, c.err) {
			h.Errorf("ReadAt(%d) = %q, %v; want %q, %v", c.offset, buffer[:n], err, c.want, c.err)
		}
	}
}

func readsAFileThatIsBeingWritten(h *harness) {
	log, err := os.Create(h.path("app.log"))
	h.must(err)
	defer h.close(log)
	_, err = log.WriteString("started\n")
	h.must(err)
	h.reads(h.root, "app.log", "started\n")
}

func tellsMissingFromWrongKind(h *harness) {
	h.write("file", "")
	h.mkdir("sub")
	for method, err := range h.onExisting("missing") {
		h.refused(method+" of nothing", err, fs.ErrNotExist)
	}
	_, err := h.root.OpenFile("sub")
	h.refused("OpenFile of a folder", err, ports.ErrNotFile)
	_, err = h.root.OpenFolder("file")
	h.refused("OpenFolder of a file", err, ports.ErrNotFolder)
	if _, err := h.root.ReadLink("file"); err == nil {
		h.Error("ReadLink of a file succeeded")
	}
}

func refusesAllButOneName(h *harness) {
	h.mkdir("sub")
	h.write("sub/file", "kept")
	h.write("source", "kept")
	names := []string{"", ".", "..", "sub/file", "sub/", "/", "../outside", "source\x00x"}
	if runtime.GOOS == "windows" {
		names = append(names, `sub\file`, `\`, "C:", "source:stream", "source::$DATA", "sub::$INDEX_ALLOCATION",
			"source.", "source ", "NUL", "con", "nul.txt", "aux .tar.gz", "COM1", "LPT¹", "CONOUT$",
			"s*", "sourc?", "s<", "s>", `s"`, "a|b", "a\tb")
	}
	for _, name := range names {
		results := h.onExisting(name)
		maps.Copy(results, h.onNew(name, "source"))
		results["CreateLink"] = h.root.CreateLink(name, []byte("source"))
		for method, err := range results {
			h.refused(method+" of "+strconv.Quote(name), err, ports.ErrBadName)
		}
	}
	h.lists(h.root, 2)
	h.holds("sub/file", "kept")
}

func createsOnlyWhatIsNew(h *harness) {
	h.must(h.root.CreateFolder("sub", plainFolder))
	sub := h.open(h.root, "sub")
	h.must(createFile(sub, "file", "a\r\nb\x00", plainFile))
	h.must(sub.Sync())
	h.holds("sub/file", "a\r\nb\x00")

	h.write("taken", "kept")
	h.write("source", "")
	for _, name := range []string{"taken", "sub"} {
		for method, err := range h.onNew(name, "source") {
			h.refused(method+" over "+name, err, fs.ErrExist)
		}
	}
	h.holds("taken", "kept")
}

func keepsUnusualNames(h *harness) {
	for _, name := range []string{"with space", " leading", "-dash", "..dots", "a~1", "console", "日本語😀", strings.Repeat("x", 255)} {
		h.must(createFile(h.root, "new", name, plainFile))
		h.must(h.root.Rename("new", h.root, name, false))
		h.reads(h.root, name, name)
		if h.list(h.root)[name] != ports.RegularFile || h.lookup(name).Name != name {
			h.Errorf("%q is not listed under its name", name)
		}
	}
}

func reachesDeepPaths(h *harness) {
	name := strings.Repeat("d", 60)
	folder := h.root
	for range 8 {
		h.must(folder.CreateFolder(name, plainFolder))
		folder = h.open(folder, name)
	}
	h.must(createFile(folder, "new", "deep", plainFile))
	h.must(folder.Rename("new", folder, "file", true))
	h.reads(folder, "file", "deep")
	h.must(folder.Remove("file"))
}

func copiesPermissions(h *harness) {
	// 0o666 and 0o777 are wider than the usual umask lets a new entry be.
	for _, mode := range []fs.FileMode{0o600, 0o755, 0o666, 0o444} {
		name := mode.String()
		h.write(name, "")
		h.must(os.Chmod(h.path(name), mode))
		file, err := h.root.OpenFile(name)
		h.must(err)
		permissions, err := file.Permissions()
		h.must(errors.Join(err, file.Close()))
		h.must(createFile(h.root, name+"copy", "text", permissions))
		h.holds(name+"copy", "text")
		h.sameMode(name, name+"copy", permissions.Mode)
	}
	for _, mode := range []fs.FileMode{0o700, 0o777} {
		name := "d" + mode.String()
		h.mkdir(name)
		h.must(os.Chmod(h.path(name), mode))
		permissions, err := h.open(h.root, name).Permissions()
		h.must(err)
		h.must(h.root.CreateFolder(name+"copy", permissions))
		h.sameMode(name, name+"copy", permissions.Mode)
	}
}

func setsTimes(h *harness) {
	setter, able := h.root.(ports.TimeSetter)
	if !able {
		h.Skipf("the adapter sets no times")
	}
	h.write("file", "")
	h.must(os.Chmod(h.path("file"), 0o444))
	h.mkdir("sub")
	modified := time.Date(2001, 2, 3, 4, 5, 6, 700, time.UTC)
	// FAT keeps no fractions of a second.
	h.write("control", "")
	h.must(os.Chtimes(h.path("control"), modified, modified))
	kept := h.lookup("control").Modified
	for _, name := range []string{"file", "sub"} {
		h.must(setter.SetModified(name, modified))
		if got := h.lookup(name).Modified; !got.Equal(kept) {
			h.Errorf("%s was modified at %v", name, got)
		}
	}
	h.refused("SetModified outside", setter.SetModified("../outside", modified), ports.ErrBadName)
}

func closesWhatABatchSyncs(h *harness) {
	batcher, able := h.fsys.(ports.Batcher)
	if !able {
		h.Skipf("the adapter has no batches")
	}
	batch := batcher.NewBatch()
	for _, count := range []int{1, 100} {
		name := strconv.Itoa(count)
		h.mkdir(name)
		folder, err := h.root.OpenFolder(name)
		h.must(err)
		added := []ports.Syncer{folder}
		for i := range count {
			file, err := folder.CreateFile(strconv.Itoa(i), plainFile)
			h.must(err)
			_, err = io.WriteString(file, "text")
			h.must(err)
			batch.Add(file)
			added = append(added, file)
		}
		batch.Add(folder)
		h.must(batch.Sync())
		h.holds(name+"/0", "text")
		for _, entry := range added {
			h.refused("Close after the batch", entry.Close(), fs.ErrClosed)
		}
	}
}

func renamesWithinAndAcrossFolders(h *harness) {
	h.write("a", "text")
	h.mkdir("from")
	h.mkdir("to")
	h.write("from/inner", "inner")
	to := h.open(h.root, "to")
	h.must(h.root.Rename("a", h.root, "b", false))
	h.must(h.root.Rename("b", to, "c", false))
	h.must(h.root.Rename("from", to, "moved", false))
	h.holds("to/c", "text")
	h.holds("to/moved/inner", "inner")
	h.lists(h.root, 1)
}

func replacesOnlyWhenAsked(h *harness) {
	h.write("new", "new")
	h.write("old", "old")
	h.refused("Rename", h.root.Rename("new", h.root, "old", false), fs.ErrExist)
	h.holds("old", "old")
	h.must(h.root.Rename("new", h.root, "old", true))
	h.holds("old", "new")
	_, err := h.root.Lookup("new")
	h.refused("Lookup of the old name", err, fs.ErrNotExist)
}

func replacingSparesOtherHardLinks(h *harness) {
	fixture.Require(h, "a hard link", os.Link(h.path("../outside/secret"), h.path("alias")))
	if got := h.lookup("alias"); got.HardLinks != 2 || got.Name != "alias" {
		h.Errorf("a file with two names is described as %+v", got)
	}
	h.write("new", "new")
	h.must(h.root.Rename("new", h.root, "alias", true))
	h.holds("alias", "new")
}

func removesFilesAndEmptyFolders(h *harness) {
	h.mkdir("sub")
	h.write("sub/file", "")
	h.must(os.Chmod(h.path("sub/file"), 0o444))
	h.refused("Remove of a full folder", h.root.Remove("sub"), ports.ErrNotEmpty)
	sub, err := h.root.OpenFolder("sub")
	h.must(err)
	h.must(errors.Join(sub.Remove("file"), sub.Close()))
	h.must(h.root.Remove("sub"))
	h.lists(h.root, 0)
}

func servesSeveralGoroutines(h *harness) {
	const entries = 50
	for i := range entries {
		h.write(strconv.Itoa(i), "")
	}
	h.write("0", "0123456789")
	file := h.openFile("0")
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			for range 10 {
				if got, err := h.root.List(); len(got) != entries || err != nil {
					h.Errorf("List gave %d entries, %v", len(got), err)
				}
				got := make([]byte, 1)
				if _, err := file.ReadAt(got, int64(i)); !bytes.Equal(got, []byte(strconv.Itoa(i))) || err != nil {
					h.Errorf("ReadAt(%d) = %q, %v", i, got, err)
				}
			}
		})
	}
	group.Wait()
}
