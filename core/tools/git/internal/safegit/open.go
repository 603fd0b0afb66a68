// Package safegit runs the installed git on a repository whose settings and layout are not trusted.
// It is the only code that builds a git command, and it guarantees two things:
//
//   - Git runs no program that the repository names. It never reads the repository's configuration or hooks,
//     but those of a stand-in that Hostkeep writes into a temporary folder.
//   - Git reads and writes no other repository. Hostkeep finds the git folder itself, refuses one that
//     leads elsewhere, and confines git to it where the system can.
//
// Git's output still names hidden files and holds secrets. Filtering it is the caller's job.
//
// Read the files in this order:
//
//  1. open.go: the steps of opening a repository.
//  2. locate.go and check.go: finding the git folder, and refusing one that leads elsewhere.
//  3. config.go and scratch.go: which settings git gets, and the stand-in that holds them.
//  4. command.go: what each kind of run can reach.
//  5. write.go: the only runs that change the repository.
//  6. program.go: finding git itself.
package safegit

import (
	"context"
	"strings"
	"sync/atomic"

	"golang.org/x/text/unicode/norm"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/gitconfig"
	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// linkCacheBytes is enough for the object folders of some thirty repositories.
const linkCacheBytes = 1 << 20

// Opener opens repositories. Several calls may use it at once.
type Opener struct {
	starter *programs.Starter
	files   ports.FileSystem
	// storeFolder holds the scratch folders.
	storeFolder string

	installation atomic.Pointer[installation]
	// linkFree remembers the object folders in which no link was found.
	linkFree *statcache.Cache
}

// NewOpener does no I/O. storeFolder is where the keeper's store keeps each group as a folder.
func NewOpener(starter *programs.Starter, files ports.FileSystem, storeFolder string) *Opener {
	return &Opener{starter: starter, files: files, storeFolder: storeFolder, linkFree: statcache.New(linkCacheBytes)}
}

// Repository has passed the checks, and can be used until its call ends.
type Repository struct {
	layout
	Config
	Scratch *Scratch

	opener  *Opener
	call    *core.Call
	host    ports.Host
	program ports.Program
}

// Open opens the repository that holds the call's project.
func (o *Opener) Open(ctx context.Context, call *core.Call) (*Repository, error) {
	machine := hostpath.Machine{Files: o.files, Windows: call.Project.Settings().Syntax == project.Windows}
	found, err := locate(machine, call.Project)
	if err != nil {
		return nil, err
	}
	return o.open(ctx, call, found)
}

// OpenSubmodule opens the repository at a folder of the work tree, with the same checks as Open.
// Its messages call the folder name.
func (r *Repository) OpenSubmodule(ctx context.Context, folder, name project.Path) (*Repository, error) {
	found, err := layoutAt(r.WorkTree.machine, r.WorkTree.join(folder), project.Top)
	if err != nil {
		return nil, err
	}
	// A linked worktree could show the outer repository's files under names that no rule hides.
	if found == nil || found.isLinkedWorktree() {
		return nil, unusable("the submodule " + name.String() + " has no git folder of its own")
	}
	return r.opener.open(ctx, r.call, found)
}

func (o *Opener) open(ctx context.Context, call *core.Call, found *layout) (_ *Repository, err error) {
	r := &Repository{layout: *found, opener: o, call: call, host: o.starter.Host()}
	if r.Scratch, err = newScratch(r.WorkTree.machine, o.storeFolder, call.ScratchGroup()); err != nil {
		return nil, err
	}
	git, err := r.findGit(ctx)
	if err != nil {
		return nil, err
	}
	r.program = git.program
	if err := r.checkSelfContained(ctx, o.starter.Projects(), o.linkFree); err != nil {
		return nil, err
	}
	if err := r.readConfig(git.systemFiles); err != nil {
		return nil, err
	}
	if r.host.System == "darwin" && gitconfig.IsTrue(r.Settings.Get("core", "precomposeunicode")) {
		// Git has the composed form of a name, whichever form the folder lists.
		r.Prefix = project.Path(norm.NFC.String(string(r.Prefix)))
	}
	return r, r.writeStandIn()
}

// Getenv reads Hostkeep's own environment.
func (r *Repository) Getenv(name string) string {
	for _, variable := range r.host.Env {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

func unusable(why string) error {
	return refusal.New(refusal.Unavailable, "the git tools do not use this repository, because %s; tell the owner, or use the file tools", why)
}
