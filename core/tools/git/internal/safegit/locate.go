package safegit

import (
	"path"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

func errForeign() error {
	return unusable("its .git file names a folder that does not name this work tree in return " +
		"(git worktree repair mends a moved worktree; a separate git folder needs core.worktree set)")
}

func errMoved() error {
	return refusal.New(refusal.Conflict, "the project's folder or its repository was replaced while git ran; try again")
}

// layout is where the parts of a repository lie.
type layout struct {
	WorkTree Folder
	// Prefix is the project's place in the work tree.
	Prefix project.Path
	// GitDir holds HEAD and the index, and CommonDir the objects and refs. They differ for a linked worktree.
	GitDir, CommonDir Folder

	// unverified is set while a .git file names the repository, and the repository has not named the work tree in return.
	unverified bool
	// identities are those that the folders had when they were found, by path.
	identities map[string]ports.ID
}

func (l *layout) isLinkedWorktree() bool { return l.GitDir.path != l.CommonDir.path }

// locate looks for a repository in the project's folder and then above it, as git would.
func locate(machine hostpath.Machine, in *project.Project) (*layout, error) {
	place, err := in.Locate(project.Top)
	if err != nil {
		return nil, err
	}
	place.Close()
	volume, rest := machine.Split(in.Root())
	root := project.Path(rest)
	for at := root; at == root || at != project.Top && isSafeAncestor(machine, volume+string(at)); at, _ = at.Split() {
		if found, err := layoutAt(machine, volume+string(at), root.Below(at)); found != nil || err != nil {
			return found, err
		}
		if at == project.Top {
			break
		}
	}
	return nil, refusal.New(refusal.Unavailable, "project %s is not in a git repository; the owner can make one with git init", in.Name())
}

// isSafeAncestor is false of a folder in which any user could have planted a repository, such as /tmp.
// The top of a volume is another, and locate stops below it.
func isSafeAncestor(machine hostpath.Machine, path string) bool {
	folder, err := machine.Files.OpenRoot(path)
	if err != nil {
		return false
	}
	defer folder.Close()
	permissions, err := folder.Permissions()
	return err == nil && (machine.Windows || permissions.Mode&0o002 == 0)
}

// layoutAt returns nil if top is not the top of a work tree.
func layoutAt(machine hostpath.Machine, top string, prefix project.Path) (*layout, error) {
	l := &layout{WorkTree: folderAt(machine, top), identities: map[string]ports.ID{}}
	switch kind := l.WorkTree.KindAt(".git"); {
	case kind == ports.Link:
		return nil, unusable("its .git is a link")
	case kind == ports.RegularFile:
		if err := l.followGitFile(); err != nil {
			return nil, err
		}
	case kind == ports.Directory && l.WorkTree.Has(".git/HEAD"):
		l.GitDir = folderAt(machine, l.WorkTree.join(".git"))
		l.CommonDir = l.GitDir
	default:
		return nil, nil
	}
	place, err := l.WorkTree.Locate(prefix)
	if err != nil {
		return nil, errMoved()
	}
	place.Close()
	// Git compares bytes, so it needs the names as the disk spells them.
	l.Prefix = place.Path
	for _, path := range []string{l.WorkTree.join(l.Prefix), l.GitDir.path, l.CommonDir.path} {
		if l.identities[path], err = machine.Identify(path); err != nil {
			return nil, errMoved()
		}
	}
	return l, nil
}

// followGitFile handles a linked worktree and a submodule. Anyone can write a
// .git file, so it counts only if the folder that it names points back.
func (l *layout) followGitFile() error {
	content, err := l.WorkTree.ReadText(".git")
	if err != nil {
		return err
	}
	machine := l.WorkTree.machine
	pointer, found := strings.CutPrefix(content, "gitdir: ")
	named := l.WorkTree.resolve(pointer).path
	if !found || machine.OnOtherShare(l.WorkTree.path, named) {
		return errForeign()
	}
	// Going there from the top of the volume refuses a link on the way, and gives the names as the disk spells them.
	volume, rest := machine.Split(named)
	place, err := folderAt(machine, volume).Locate(project.Path(rest))
	if err != nil {
		return errForeign()
	}
	place.Close()
	l.GitDir = folderAt(machine, volume+string(place.Path))
	if place.Info.Kind != ports.Directory || !l.GitDir.Has("HEAD") {
		return errForeign()
	}
	if path.Base(path.Dir(l.GitDir.path)) != "worktrees" || !l.GitDir.Has("commondir") {
		// This kind points back in its configuration, which is read later.
		l.CommonDir, l.unverified = l.GitDir, true
		return nil
	}
	l.CommonDir = l.GitDir.resolve("../..")
	back, err := l.GitDir.ReadText("gitdir")
	if err != nil {
		return err
	}
	return l.checkPointsBack(strings.TrimSuffix(strings.TrimRight(back, "\r\n"), ".git"))
}

// checkPointsBack checks that the work tree which the repository names is the one that it was found from.
func (l *layout) checkPointsBack(workTree string) error {
	machine, named := l.WorkTree.machine, l.GitDir.resolve(workTree).path
	if workTree == "" || !hostpath.SameName(named, l.WorkTree.path) {
		return errForeign()
	}
	theirs, err := machine.Identify(named)
	ours, _ := machine.Identify(l.WorkTree.path)
	if err != nil || theirs != ours {
		return errForeign()
	}
	return nil
}

// CheckUnmoved fails if a path that git was given now means another folder. Git's output must then be dropped.
func (l *layout) CheckUnmoved() error {
	for path, before := range l.identities {
		if now, err := l.WorkTree.machine.Identify(path); err != nil || now != before {
			return errMoved()
		}
	}
	return nil
}
