package git

import (
	"path"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// repository is where a project's history lies.
type repository struct {
	machine
	// top is the work tree, and prefix is the project's place in it.
	top    string
	prefix project.Path
	// mount is a submodule's place in the project.
	mount project.Path
	// own holds HEAD and the index, and common the objects and refs. They differ for a linked worktree.
	own, common string
	// unclaimed is set while nothing in the repository has named top as its work tree.
	unclaimed bool
	// identities are those of the folders that git is given by path.
	identities map[string]ports.ID
}

func unusable(why string) error {
	return refusal.New(refusal.Unavailable, "the git tools do not use this repository, because %s; tell the owner, or use the file tools", why)
}

func errForeign() error {
	return unusable("its .git file names a folder that does not name this work tree in return " +
		"(git worktree repair mends a moved worktree; a separate git folder needs core.worktree set)")
}

// findRepository looks in the project's folder and then above it, as git would.
func findRepository(m machine, in *project.Project) (*repository, error) {
	place, err := in.Locate(project.Top)
	if err != nil {
		return nil, err
	}
	place.Close()
	volume, rest := m.Split(in.Root())
	root := project.Path(rest)
	for at := root; at == root || m.mayHoldRepository(volume, at); at, _ = at.Split() {
		if r, err := repositoryAt(m, volume+string(at), root.Below(at)); r != nil || err != nil {
			return r, err
		}
		if at == project.Top {
			break
		}
	}
	return nil, refusal.New(refusal.Unavailable, "project %s is not in a git repository; the owner can make one with git init", in.Name())
}

// repositoryAt returns nil if top is not the top of a work tree.
func repositoryAt(m machine, top string, prefix project.Path) (*repository, error) {
	r := &repository{machine: m, top: top, identities: map[string]ports.ID{}}
	tree := m.tree(top)
	switch kind := tree.KindAt(".git"); {
	case kind == ports.Link:
		return nil, unusable("its .git is a link")
	case kind == ports.RegularFile:
		if err := r.followGitFile(tree); err != nil {
			return nil, err
		}
	case kind == ports.Directory && tree.KindAt(".git/HEAD") != ports.Absent:
		r.own, r.common = hostpath.Join(top, ".git"), hostpath.Join(top, ".git")
	default:
		return nil, nil
	}
	return r, r.settle(tree, prefix)
}

// mayHoldRepository passes over folders in which any user could have planted one, such as /tmp and C:\.
func (m machine) mayHoldRepository(volume string, at project.Path) bool {
	folder, err := m.Files.OpenRoot(volume + string(at))
	if err != nil {
		return false
	}
	defer folder.Close()
	permissions, err := folder.Permissions()
	return err == nil && at != project.Top && (m.syntax == project.Windows || permissions.Mode&0o002 == 0)
}

// followGitFile handles a linked worktree and a submodule. Anyone can write a
// .git file, so it counts only if the folder that it names points back.
func (r *repository) followGitFile(top dirtree.Tree) error {
	content, err := readSmall(top, ".git")
	if err != nil {
		return err
	}
	pointer, found := strings.CutPrefix(content, "gitdir: ")
	named := r.follow(r.top, pointer)
	if !found || r.OnOtherShare(r.top, named) {
		return errForeign()
	}
	if r.own, found = r.spelling(named); !found || r.tree(r.own).KindAt("HEAD") == ports.Absent {
		return errForeign()
	}
	r.common, r.unclaimed = r.own, true
	if path.Base(path.Dir(r.own)) != "worktrees" || r.tree(r.own).KindAt("commondir") == ports.Absent {
		return nil
	}
	r.common = r.follow(r.own, "../..")
	back, err := readSmall(r.tree(r.own), "gitdir")
	if err != nil {
		return err
	}
	return r.claim(strings.TrimSuffix(strings.TrimRight(back, "\r\n"), ".git"))
}

// claim accepts the repository if workTree, which it wrote itself, is the one that it was found from.
func (r *repository) claim(workTree string) error {
	named := r.follow(r.own, workTree)
	if workTree == "" || hostpath.Fold(named) != hostpath.Fold(r.top) {
		return errForeign()
	}
	theirs, err := r.Identify(named)
	if ours, _ := r.Identify(r.top); err != nil || theirs != ours {
		return errForeign()
	}
	r.unclaimed = false
	return nil
}

// settle spells the prefix as git has it, and notes which folders the paths mean now.
func (r *repository) settle(top dirtree.Tree, prefix project.Path) error {
	place, err := top.Find(prefix)
	if err != nil {
		return errMoved()
	}
	place.Close()
	r.prefix = place.Path
	for _, folder := range []string{hostpath.Join(r.top, r.prefix), r.own, r.common} {
		if r.identities[folder], err = r.Identify(folder); err != nil {
			return errMoved()
		}
	}
	return nil
}

func errMoved() error {
	return refusal.New(refusal.Conflict, "the project's folder or its repository was replaced while git ran; try again")
}

// checkUnmoved voids what git has said if its paths have come to mean other folders.
func (r *repository) checkUnmoved() error {
	for folder, before := range r.identities {
		if now, err := r.Identify(folder); err != nil || now != before {
			return errMoved()
		}
	}
	return nil
}

// inProject turns a path that git printed into the project's own, if it is one that a client could name.
func (r *repository) inProject(printed string) (project.Path, bool) {
	full, err := r.syntax.Parse(printed)
	if err != nil || string(full) != printed || full == r.prefix || !full.Within(r.prefix) {
		return project.Top, false
	}
	return r.mount.Join(string(full.Below(r.prefix))), true
}

// inRepository is the reverse of inProject.
func (r *repository) inRepository(path project.Path) project.Path {
	return r.prefix.Join(string(path.Below(r.mount)))
}
