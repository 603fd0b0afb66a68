package porttest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/hostkeep/hostkeep/ports"
)

var draftCases = []func(*harness){
	takesEveryChange, keepsGuardedPaths, writesInADraftAreInPlace, opensWhatWasClosed, hasNoForgedMarks, takesOddEntriesAndDeepTrees,
	lastsOnlyWhileHeldOrKept, isClearedAfterACrash, throwawayFoldersKeepNothing, baseHomeIsReadButNotWritten, missingFolderHasNoDraft,
}

// drafter skips the case where there are no drafts.
func (h *harness) drafter() ports.Drafter {
	drafter, ok := h.processes.(ports.Drafter)
	if !ok {
		h.Skip("the adapter has no drafts")
	}
	err := drafter.CheckDraft(h.dir)
	if errors.Is(err, ports.ErrNoDraft) {
		h.Skip(err)
	}
	h.must(err)
	return drafter
}

// draft has the harness's next command work on a draft, and nowhere in place.
func (h *harness) draft() ports.FolderDraft {
	draft, err := h.drafter().NewDraft(h.dir)
	h.must(err)
	h.box.Draft, h.box.Writes = draft, nil
	return draft
}

// expectDraft compares what a draft holds with a description of each path.
func (h *harness) expectDraft(draft ports.FolderDraft, want map[string]string) {
	h.Helper()
	top, err := draft.Changes()
	h.must(err)
	got := map[string]string{}
	h.describe(top, "", got)
	if !maps.Equal(got, want) {
		h.Errorf("the draft holds\n%q, want\n%q", got, want)
	}
}

func (h *harness) describe(folder ports.DraftFolder, path string, into map[string]string) {
	defer folder.Close()
	entries, err := folder.List()
	h.must(err)
	for _, entry := range entries {
		name := path + entry.Name
		if info, err := folder.Lookup(entry.Name); err != nil || info.Kind != entry.Kind {
			h.Errorf("%s is listed as %d, and looked up as %d, %v", name, entry.Kind, info.Kind, err)
		}
		switch entry.Kind {
		case ports.Absent:
			into[name] = "removed"
		case ports.Special:
			into[name] = "special"
		case ports.Link:
			target, err := folder.ReadLink(entry.Name)
			h.must(err)
			into[name] = "link to " + string(target)
		case ports.RegularFile:
			file, err := folder.OpenFile(entry.Name)
			h.must(err)
			content, err := io.ReadAll(io.NewSectionReader(file, 0, file.Info().Size))
			h.must(errors.Join(err, file.Close()))
			into[name] = fmt.Sprintf("%o %s", file.Info().Mode, content)
		case ports.Directory:
			below, err := folder.OpenChanges(entry.Name)
			h.must(err)
			// A folder that is new may say either.
			if _, err := os.Stat(filepath.Join(h.dir, name)); err == nil && below.Replaces() {
				into[name] = "replaced"
			}
			h.describe(below, name+"/", into)
		}
	}
}

func (h *harness) expectUnchanged(paths ...string) {
	h.Helper()
	for _, path := range paths {
		if content, err := os.ReadFile(path); string(content) != "content" {
			h.Errorf("the real %s holds %q, %v", path, content, err)
		}
	}
}

// expectNoLeftovers looks for what only a draft or a temporary folder would hold.
func (h *harness) expectNoLeftovers(name string) {
	h.Helper()
	h.must(filepath.WalkDir(h.outside, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == name {
			return fmt.Errorf("%s was left behind", path)
		}
		return err
	}))
}

func takesEveryChange(h *harness) {
	files := h.put("a", "same", "gone", "old", "sub/b", "sub/kept", "emptied/c", "remade/d", "remade/deep/e", "became")
	draft := h.draft()
	defer draft.Close()
	h.expect("a", "+write|a", "+remove|gone", "+rename|old|sub/new", "+chmod|sub/b", "+clear|emptied", "+clear|remade",
		"+mkdir|remade/deep", "+write|remade/deep/f", "+remove|became", "+symlink|../outside|became",
		"+read|same", "-read|gone", "-read|remade/d", "-write|../outside/new")
	h.expectDraft(draft, map[string]string{
		"a": "600 written", "gone": "removed", "old": "removed", "sub/new": "600 content", "sub/b": "700 content", "emptied": "removed",
		"remade": "replaced", "remade/deep": "replaced", "remade/deep/f": "600 written", "became": "link to ../outside",
	})
	h.expectUnchanged(files...)

	below := h.draft()
	defer below.Close()
	command := h.command("try", "write|new")
	command.Dir = filepath.Join(h.dir, "sub")
	h.output(command)
	h.expectDraft(below, map[string]string{"sub/new": "600 written"})
}

func keepsGuardedPaths(h *harness) {
	h.put("a", "control/hook", "vault/key")
	h.link("pointer", "a")
	h.box.Protected = append(h.put("up/settings"), h.dir+"/control", h.dir+"/pointer")
	h.box.Hidden = append(h.put("above/key"), h.dir+"/vault")
	draft := h.draft()
	defer draft.Close()
	h.expect("a", "+read|control/hook", "+read|up/settings", "-read|above/key", "-list|vault", "+rename|a|above/a",
		"-write|control/hook", "-write|control/new", "-clear|control", "-rename|control|moved", "-remove|pointer",
		"-write|up/settings", "-remove|up/settings", "-link|up/settings|alias", "-link|above/key|alias", "-write|vault/new",
		"-rename|up|moved", "-rename|above|moved", "-rename|above/key|moved", "-write|above/key", "-clear|up")
	h.expectDraft(draft, map[string]string{"a": "removed", "above/a": "600 content"})
}

func writesInADraftAreInPlace(h *harness) {
	h.put("web/out/a")
	draft := h.draft()
	defer draft.Close()
	h.box.Writes, h.box.Hidden = []string{h.dir + "/web/out"}, h.put("web/out/up/key")
	h.expect("a", "+write|web/out/new", "+write|web/new", "-read|web/out/up/key", "-rename|web/out/up|web/out/moved", "-rename|web|moved")
	h.expectDraft(draft, map[string]string{"web/new": "600 written"})
	h.expectAbsent(h.dir + "/web/new")
	if sizeOf(h.dir+"/web/out/new") == 0 {
		h.Error("a file in Writes did not reach the real folder")
	}
}

func opensWhatWasClosed(h *harness) {
	h.put("old/a", "fixed/b")
	h.must(errors.Join(os.Chmod(h.dir+"/fixed/b", 0o400), os.Chmod(h.dir+"/fixed", 0o500)))
	defer os.Chmod(h.dir+"/fixed", 0o700) //nolint:errcheck // So that it can be removed.
	draft := h.draft()
	h.expect("a", "-write|fixed/b", "+chmod|fixed/b", "+mkdir|shut/in", "+write|shut/in/leftover", "+close|shut/in/leftover",
		"+close|shut/in", "+close|shut", "+close|old/a", "+mkdir|$TMPDIR/shut/leftover", "+close|$TMPDIR/shut", "+close|.")
	for range 2 {
		h.expectDraft(draft, map[string]string{"shut/in/leftover": "400 written", "old/a": "400 content", "fixed/b": "700 content"})
	}
	h.must(draft.Close())

	unread := h.draft()
	h.expect("a", "+mkdir|shut/leftover", "+close|shut", "+close|.")
	h.must(unread.Close())
	h.expectNoLeftovers("leftover")
}

func hasNoForgedMarks(h *harness) {
	h.put("sub/a", "sub/b", "c")
	draft := h.draft()
	defer draft.Close()
	// Whether the system takes these differs, and must make no difference.
	h.output(h.command("try", "write|sub/a", "mark|sub|user.overlay.opaque|y", "truncate|c", "mark|c|user.overlay.whiteout|y",
		"mark|c|user.overlay.metacopy|", "mark|c|user.overlay.redirect|/sub/b", "mark|sub|trusted.overlay.opaque|y", "device|d"))
	h.expectDraft(draft, map[string]string{"sub/a": "600 written", "c": "600 "})
}

func takesOddEntriesAndDeepTrees(h *harness) {
	draft := h.draft()
	h.expect("a", "+pipe|pipe", "+serve|unix|socket", "+write|\xff\n", "+link|\xff\n|twin")
	h.expectDraft(draft, map[string]string{"pipe": "special", "socket": "special", "\xff\n": "600 written", "twin": "600 written"})
	h.must(draft.Close())

	draft = h.draft()
	h.expect("a", "+nest|leftover|"+strconv.Itoa(2*ports.DraftDepth))
	folder, err := draft.Changes()
	depth := -1
	for ; err == nil; depth++ {
		defer folder.Close()
		folder, err = folder.OpenChanges("leftover")
	}
	if depth != ports.DraftDepth || !errors.Is(err, ports.ErrBadName) {
		h.Errorf("reading stopped at depth %d with %v", depth, err)
	}
	h.must(draft.Close())
	h.expectNoLeftovers("leftover")
}

func lastsOnlyWhileHeldOrKept(h *harness) {
	other, _ := h.open(h.folder()).(ports.Drafter)
	draft := h.draft()
	h.expect("a", "+write|leftover")
	h.must(draft.Keep(time.Now().Add(time.Hour)))
	_, err := other.OpenDraft(draft.ID())
	wantError(h.T, "a draft that is held", err, ports.ErrBusy)
	h.must(draft.Close())
	h.box.Draft = nil
	h.expect("a", "-read|leftover")

	again, err := other.OpenDraft(draft.ID())
	h.must(err)
	h.expectDraft(again, map[string]string{"leftover": "600 written"})
	h.must(errors.Join(again.Keep(time.Time{}), again.Close()))
	h.expectNoLeftovers("leftover")

	brief := h.draft()
	h.expect("a", "+write|leftover")
	until := time.Now().Add(50 * time.Millisecond)
	h.must(errors.Join(brief.Keep(until), brief.Close()))
	time.Sleep(time.Until(until))
	for _, id := range []string{draft.ID(), brief.ID(), "", "../" + brief.ID()} {
		_, err := other.OpenDraft(id)
		wantError(h.T, "draft "+id, err, fs.ErrNotExist)
	}
	h.expectNoLeftovers("leftover")
}

func isClearedAfterACrash(h *harness) {
	h.drafter()
	if out, _ := h.caller("call-and-crash", h.folder(), h.dir).CombinedOutput(); string(out) != "<nil>\n<nil>\n" {
		h.Fatalf("the caller that dies said %s", out)
	}
	h.expect("a", "-read|leftover")
	h.expectNoLeftovers("leftover")
}

func throwawayFoldersKeepNothing(h *harness) {
	h.drafter()
	files := h.put("a", "cache/b", "cache/control/c", "../outside/d")
	h.link("door", h.outside)
	h.box.Writes = nil
	h.box.Throwaway = []string{h.dir + "/cache", h.dir + "/absent", h.dir + "/door", h.dir + "/a", h.outside}
	h.box.Protected, h.box.Hidden = []string{h.dir + "/cache/control"}, h.put("cache/key")
	h.expect("", "+read|cache/b", "+write|cache/b", "+write|cache/leftover", "-write|cache/control/c", "-read|cache/key",
		"-write|a", "-write|new", "-read|door/d", "-read|../outside/d")
	h.expect("a", "-read|cache/leftover")
	h.expectUnchanged(files...)
	h.expectNoLeftovers("leftover")
}

func baseHomeIsReadButNotWritten(h *harness) {
	h.drafter()
	h.expect("base", "+write|$XDG_CACHE_HOME/a", "+write|$HOME/b")
	h.base = "base"
	h.expect("own", "+read|$XDG_CACHE_HOME/a", "+remove|$HOME/b", "+write|$HOME/c")
	h.base = ""
	h.expect("base", "+read|$HOME/b", "-read|$HOME/c", "+write|$HOME/d")
	h.base = "base"
	h.expect("own", "+read|$HOME/c", "+read|$HOME/d", "-read|$HOME/b")
	h.expect("other", "-read|$HOME/c", "+read|$HOME/b")

	// A second run, while the first is still going, has a copy of its own.
	first := h.command("flood")
	first.Private, first.PrivateBase = "own", "base"
	first.Stdout = writerFunc(func([]byte) (int, error) {
		h.expect("own", "-read|$HOME/c", "+read|$HOME/d")
		return 0, io.ErrShortWrite
	})
	h.fails(first, io.ErrShortWrite)
}

func missingFolderHasNoDraft(h *harness) {
	wantError(h.T, "a missing folder", h.drafter().CheckDraft(h.dir+"/absent"), ports.ErrNoDraft)
}
