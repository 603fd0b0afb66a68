//go:build windows

package ntfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"

	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/ports"
	"github.com/hostkeep/hostkeep/ports/porttest"
)

func TestConformance(t *testing.T) { porttest.FileSystem(t, New()) }

func TestEveryFolderFromTheDriveDownIsPinnedUntilClose(t *testing.T) {
	base := tempDir(t)
	path := filepath.Join(base, "a", "b", "c")
	ok(t, os.MkdirAll(filepath.Join(path, "sub"), 0o700))
	root, err := New().OpenRoot(path)
	ok(t, err)
	sub, err := root.OpenFolder("sub")
	ok(t, err)
	for held := filepath.Join(path, "sub"); held != base; held = filepath.Dir(held) {
		if os.Rename(held, held+"-moved") == nil {
			t.Fatalf("%s was renamed", held)
		}
	}
	if os.Remove(filepath.Join(path, "sub")) == nil {
		t.Fatal("a held folder was deleted")
	}
	ok(t, errors.Join(sub.Close(), root.Close()))
	ok(t, os.Rename(filepath.Join(base, "a"), filepath.Join(base, "z")))
}

func TestAFailedOpenRootLeavesNoPin(t *testing.T) {
	path := filepath.Join(tempDir(t), "a")
	ok(t, os.Mkdir(path, 0o700))
	_, err := New().OpenRoot(filepath.Join(path, "missing"))
	is(t, err, fs.ErrNotExist)
	ok(t, os.Remove(path))
}

func TestAHandleThatLiesElsewhereIsRefused(t *testing.T) {
	dir, root := newRoot(t)
	ok(t, os.Mkdir(filepath.Join(dir, "sub"), 0o700))
	ok(t, os.Mkdir(dir+"-twin", 0o700))
	for name, want := range map[string]error{`\file`: nil, `\sub\file`: ports.ErrLink, `-twin\file`: ports.ErrLink} {
		write(t, dir+name, "")
		handle, err := openPath(dir + name)
		ok(t, err)
		_, err = root.holds(handle)
		is(t, err, want)
		ok(t, windows.CloseHandle(handle))
	}
}

func TestOnlyKnownReparseTagsAreFilesOrFolders(t *testing.T) {
	const reparse, directory = windows.FILE_ATTRIBUTE_REPARSE_POINT, windows.FILE_ATTRIBUTE_DIRECTORY
	for name, c := range map[string]struct {
		attributes, tag uint32
		want            ports.Kind
	}{
		"junction or mount point":  {reparse | directory, 0xA0000003, ports.Link},
		"symbolic link":            {reparse, 0xA000000C, ports.Link},
		"WSL link":                 {reparse, 0xA000001D, ports.Link},
		"unreported tag":           {reparse | directory, 0, ports.Link},
		"cloud folder":             {reparse | directory, 0x9000101A, ports.Directory},
		"deduplicated file":        {reparse, 0x80000013, ports.RegularFile},
		"unknown driver":           {reparse, 0x1234, ports.Special},
		"extended attributes only": {0, nameSurrogate, ports.RegularFile},
		"folder":                   {directory, 0, ports.Directory},
	} {
		if got := kindOf(c.attributes, c.tag); got != c.want {
			t.Errorf("%s is kind %d, want %d", name, got, c.want)
		}
	}
}

func TestAnAliasIsReportedUnderItsLongName(t *testing.T) {
	dir, root := newRoot(t)
	write(t, filepath.Join(dir, ".env.production"), "old")
	ok(t, os.Mkdir(filepath.Join(dir, ".git"), 0o700))
	fileAlias, folderAlias := ShortName(t, dir, ".env.production"), ShortName(t, dir, ".git")

	for _, alias := range []string{fileAlias, ".ENV.Production"} {
		info, err := root.Lookup(alias)
		ok(t, err)
		file, err := root.OpenFile(alias)
		ok(t, err)
		if info.Name != ".env.production" || file.Info().Name != info.Name {
			t.Errorf("%s is reported as %q and %q", alias, info.Name, file.Info().Name)
		}
		ok(t, file.Close())
	}
	folder, err := root.OpenFolder(folderAlias)
	ok(t, err)
	if folder.Name() != ".git" {
		t.Errorf("%s is reported as %q", folderAlias, folder.Name())
	}
	ok(t, folder.Close())

	write(t, filepath.Join(dir, "new"), "new")
	is(t, root.Rename("new", root, fileAlias, false), fs.ErrExist)
	ok(t, root.Rename("new", root, fileAlias, true))
	holds(t, filepath.Join(dir, ".env.production"), "new")
}

func TestAPassingSharingViolationIsWaitedOut(t *testing.T) {
	for name, use := range usesOfFile() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, root := newRoot(t)
			write(t, filepath.Join(dir, "file"), "old")
			holder := HoldAlone(t, filepath.Join(dir, "file"))
			time.AfterFunc(100*time.Millisecond, func() { _ = holder.Close() })
			ok(t, use(root))
		})
	}
}

func TestAFileThatStaysInUseIsBusyAndUnchanged(t *testing.T) {
	for name, use := range usesOfFile() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, root := newRoot(t)
			write(t, filepath.Join(dir, "file"), "old")
			holder := HoldAlone(t, filepath.Join(dir, "file"))
			is(t, use(root), ports.ErrBusy)
			ok(t, holder.Close())
			holds(t, filepath.Join(dir, "file"), "old")
		})
	}
}

func usesOfFile() map[string]func(*folder) error {
	return map[string]func(*folder) error{
		"read":    func(f *folder) error { _, err := read(f, "file"); return err },
		"remove":  func(f *folder) error { return f.Remove("file") },
		"move":    func(f *folder) error { return f.Rename("file", f, "moved", false) },
		"replace": func(f *folder) error { return replace(f, "file", "new", ports.Permissions{Mode: 0o666}) },
	}
}

func TestWhatAnEditorSavesDuringTheWaitIsNotOverwritten(t *testing.T) {
	dir, root := newRoot(t)
	write(t, filepath.Join(dir, "file"), "old")
	write(t, filepath.Join(dir, "new"), "new")
	editor := HoldAlone(t, filepath.Join(dir, "file"))
	m := move{from: root, name: "new", to: root, toName: "file", replace: true}
	is(t, m.try(), ports.ErrBusy)
	_, err := editor.WriteString("saved meanwhile")
	ok(t, errors.Join(err, editor.Close()))
	is(t, m.try(), errChanged)
	holds(t, filepath.Join(dir, "file"), "saved meanwhile")
}

func TestAReplacedFileStaysHidden(t *testing.T) {
	dir, root := newRoot(t)
	path := filepath.Join(dir, "file")
	write(t, path, "old")
	ok(t, windows.SetFileAttributes(wide(path), windows.FILE_ATTRIBUTE_HIDDEN))
	hidden := func() error {
		attributes, err := windows.GetFileAttributes(wide(path))
		if err == nil && attributes&windows.FILE_ATTRIBUTE_HIDDEN == 0 {
			return errors.New("the file is not hidden")
		}
		return err
	}
	fixture.Require(t, "a hidden file", hidden())
	ok(t, replace(root, "file", "new", permissionsOf(t, root, "file")))
	ok(t, hidden())
}

func TestSavedDataOfAnotherKindCreatesNothing(t *testing.T) {
	dir, root := newRoot(t)
	for _, exact := range []string{"\x01\x02", `{"version":2}`, `{"version":1,"sddl":"nonsense"}`} {
		if _, err := root.CreateFile("file", ports.Permissions{Mode: 0o666, Exact: []byte(exact)}); err == nil {
			t.Errorf("the permissions %q were accepted", exact)
		}
	}
	for _, saved := range []string{"", "../target", "f\x13\x00\x00\x80\x00\x00\x00\x00", "d\x03\x00\x00\xa0"} {
		if root.CreateLink("link", []byte(saved)) == nil {
			t.Errorf("the link %q was accepted", saved)
		}
	}
	lists(t, dir)
}

func TestOnlyLocalNTFSHasNoWeakness(t *testing.T) {
	for want, got := range map[string]string{"exFAT": weaknessOf("exFAT", windows.DRIVE_FIXED), "network": weaknessOf("NTFS", windows.DRIVE_REMOTE)} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if weakness, err := Weakness(tempDir(t)); err != nil || weakness != "" {
		t.Errorf("for the temporary folder: %q, %v", weakness, err)
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func wide(text string) *uint16 { return windows.StringToUTF16Ptr(text) }

func tempDir(t *testing.T) string {
	t.Helper()
	dir, err := Resolve(t.TempDir())
	ok(t, err)
	return dir
}

func newRoot(t *testing.T) (string, *folder) {
	t.Helper()
	dir := filepath.Join(tempDir(t), "root")
	ok(t, os.Mkdir(dir, 0o700))
	root, err := New().OpenRoot(dir)
	ok(t, err)
	t.Cleanup(func() { ok(t, root.Close()) })
	return dir, root.(*folder)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	ok(t, os.WriteFile(path, []byte(content), 0o600))
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want || err != nil {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func names(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	var all []string
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return strings.Join(all, " "), err
}

func lists(t *testing.T, dir string, want ...string) {
	t.Helper()
	if got, err := names(dir); got != strings.Join(want, " ") || err != nil {
		t.Errorf("%s holds %q, %v; want %q", dir, got, err, want)
	}
}

// ShortName is the 8.3 alias of an entry.
func ShortName(t *testing.T, dir, name string) string {
	t.Helper()
	var buffer [windows.MAX_PATH]uint16
	_, err := windows.GetShortPathName(wide(filepath.Join(dir, name)), &buffer[0], uint32(len(buffer)))
	alias := filepath.Base(windows.UTF16ToString(buffer[:]))
	if err == nil && strings.EqualFold(alias, name) {
		err = errors.New("the volume makes none")
	}
	fixture.Require(t, "an 8.3 alias", err)
	return alias
}

// HoldAlone opens a file as a program does that shares it with nobody.
func HoldAlone(t *testing.T, path string) *os.File {
	t.Helper()
	handle, err := windows.CreateFile(wide(path), windows.GENERIC_READ|windows.GENERIC_WRITE, 0, nil, windows.OPEN_EXISTING, 0, 0)
	ok(t, err)
	return os.NewFile(uintptr(handle), path)
}

func read(folder ports.Folder, name string) (string, error) {
	file, err := folder.OpenFile(name)
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<20))
	return string(content), errors.Join(err, file.Close())
}

func permissionsOf(t *testing.T, folder ports.Folder, name string) ports.Permissions {
	t.Helper()
	file, err := folder.OpenFile(name)
	ok(t, err)
	permissions, err := file.Permissions()
	ok(t, errors.Join(err, file.Close()))
	return permissions
}

// replace writes the way the core does.
func replace(folder ports.Folder, name, content string, permissions ports.Permissions) error {
	file, err := folder.CreateFile("temporary", permissions)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, content)
	if err = errors.Join(err, file.Close()); err == nil {
		err = folder.Rename("temporary", folder, name, true)
	}
	if err != nil {
		return errors.Join(err, folder.Remove("temporary"))
	}
	return nil
}
