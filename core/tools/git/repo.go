package git

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/gitconfig"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/objects"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/safegit"
)

// repo is one call's use of a repository. Its methods take and return the project's paths, and only visible ones.
type repo struct {
	*safegit.Repository
	*family
	pathMap
	call *core.Call
	// scope is the file or folder that the call is about.
	scope project.Path
	// only, when set, limits the call further, to these files and folders.
	only map[project.Path]bool
	// attributeFiles has the text of the .gitattributes files that were read, by their place in the work tree.
	attributeFiles map[project.Path]string
	// pack has the new objects that git cannot read yet.
	pack *objects.Pack

	notes []string
	// incomplete says that something was left out, so the answer must not say that there was nothing.
	incomplete bool
}

// open opens the repository that holds a path: the project's own, or the innermost submodule above the path.
func (f *family) open(ctx context.Context, call *core.Call, scope project.Path) (*repo, error) {
	opened, err := f.opener.Open(ctx, call)
	if err != nil {
		return nil, err
	}
	r := f.newRepo(call, opened, project.Top, scope)
	above, _ := scope.Split()
	for folder := range above.Descent() {
		if !r.hasRepositoryAt(folder) {
			continue
		}
		files, err := r.indexed(ctx, folder)
		switch {
		case err != nil:
			return nil, err
		case len(files) == 0:
			return nil, refusal.New(refusal.Unavailable,
				"%s is a repository of its own and no submodule; the owner can name it as a project", folder)
		case files[0].path == folder && files[0].mode == modeSubmodule:
			if r, err = r.openSubmodule(ctx, folder, scope); err != nil {
				return nil, err
			}
			r.note("this is in the submodule %s, which has commits of its own", folder)
		}
	}
	return r, nil
}

// openFor is open for a call that is about several paths, and about nothing between them.
func (f *family) openFor(ctx context.Context, call *core.Call, paths []project.Path) (*repo, error) {
	common, only := paths[0], map[project.Path]bool{}
	for _, path := range paths {
		only[path] = true
		for !path.Within(common) {
			common, _ = common.Split()
		}
	}
	r, err := f.open(ctx, call, common)
	if err == nil && !only[project.Top] {
		r.only = only
	}
	return r, err
}

func (r *repo) openSubmodule(ctx context.Context, folder, scope project.Path) (*repo, error) {
	// The project refuses a folder that is hidden or lies behind a link.
	place, err := r.call.Project.Find(folder)
	if err != nil {
		return nil, err
	}
	place.Close()
	opened, err := r.OpenSubmodule(ctx, r.inRepository(folder), folder)
	if err != nil {
		return nil, err
	}
	return r.newRepo(r.call, opened, folder, scope), nil
}

func (f *family) newRepo(call *core.Call, opened *safegit.Repository, mount, scope project.Path) *repo {
	return &repo{
		Repository: opened, family: f, call: call, scope: scope, attributeFiles: map[project.Path]string{},
		pathMap: pathMap{syntax: call.Project.Settings().Syntax, prefix: opened.Prefix, mount: mount},
	}
}

func (r *repo) hasRepositoryAt(folder project.Path) bool {
	return r.WorkTree.Has(r.inRepository(folder).Join(".git"))
}

// isOn reads a setting of the section core.
func (r *repo) isOn(name, byDefault string) bool {
	return gitconfig.IsTrue(cmp.Or(r.Settings.Get("core", name), byDefault))
}

// records splits the output of a command that was given -z.
func records(output string) iter.Seq[string] {
	return strings.FieldsFuncSeq(output, func(r rune) bool { return r == 0 })
}
