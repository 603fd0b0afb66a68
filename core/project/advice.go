package project

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/lookalike"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

const privacyAdvice = "the owner can let it in under System Settings, Privacy & Security, Files & Folders, and then restart it"

// Explain turns what a [ports.Folder] or a [ports.File] reported about path into a refusal. Nil stays nil.
func Explain(path Path, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ports.ErrLink):
		return refusal.New(refusal.LinkRefused,
			"%s is a link, and no link is followed; file_info gives its target, if that is in the project", path)
	case errors.Is(err, ports.ErrNotFolder):
		return refusal.New(refusal.InvalidPath, "%s is not a folder, so nothing lies inside it; check the path", path)
	case errors.Is(err, ports.ErrNotFile):
		return refusal.New(refusal.NotAFile, "%s is not a regular file; name one, or list it if it is a folder", path)
	case errors.Is(err, ports.ErrNotEmpty):
		return refusal.New(refusal.Conflict, "%s has gained entries meanwhile; list it and try again", path)
	case errors.Is(err, ports.ErrBadName):
		return refusal.New(refusal.InvalidPath, "%s is not a name that this filesystem takes; choose a shorter or plainer one", path)
	case errors.Is(err, ports.ErrBusy):
		return refusal.New(refusal.Busy, "%s is in use by another program; try again shortly", path)
	case errors.Is(err, ports.ErrOtherVolume):
		return refusal.New(refusal.Failed, "%s is on another volume; copy it there and delete the original", path)
	case errors.Is(err, ports.ErrOffline):
		return refusal.New(refusal.Unavailable,
			"%s is in the cloud and not downloaded to this machine; the owner can download it, or keep its folder on the device", path)
	case errors.Is(err, ports.ErrPrivacy):
		return refusal.New(refusal.Denied, "macOS keeps the app that started Hostkeep out of %s; %s", path, privacyAdvice)
	case errors.Is(err, fs.ErrNotExist):
		return refusal.New(refusal.NotFound, "%s does not exist; check the name in a listing of its folder", path)
	case errors.Is(err, fs.ErrExist):
		return refusal.New(refusal.Exists, "%s already exists; choose another name", path)
	case errors.Is(err, fs.ErrPermission):
		return refusal.New(refusal.Failed, "the system denies Hostkeep access to %s; ask the owner to check its permissions", path)
	}
	return err
}

// explainMissing is Explain for the project's own folder.
func (p *Project) explainMissing(cause error) error {
	switch {
	case errors.Is(cause, ports.ErrPrivacy):
		return refusal.New(refusal.Unavailable,
			"macOS keeps the app that started Hostkeep out of the folder of project %s; %s", p.Name(), privacyAdvice)
	case errors.Is(cause, fs.ErrPermission):
		return refusal.New(refusal.Unavailable,
			"the system denies Hostkeep access to the folder of project %s; ask the owner to check its permissions", p.Name())
	case errors.Is(cause, ports.ErrTooManyOpen):
		return cause
	}
	return refusal.New(refusal.Unavailable,
		"the folder of project %s is missing or cannot be opened; ask the owner to check its path setting", p.Name())
}

// Parse is [Syntax.Parse] in the project's syntax. For an absolute path into the project, the refusal gives the relative one.
func (p *Project) Parse(written string) (Path, error) {
	if path, inside := p.relative(written); inside {
		return Top, refusal.New(refusal.InvalidPath, "the path is absolute; give it relative to the project's folder, as %s", path)
	}
	return p.settings.Syntax.Parse(written)
}

// relative respells an absolute path into the project, as a stack trace gives it.
// It goes by the spelling alone: a client must not make Hostkeep look elsewhere on the machine.
func (p *Project) relative(written string) (Path, bool) {
	written = strings.TrimPrefix(written, "file://")
	if p.machine.Windows && strings.HasPrefix(written[min(len(written), 2):], ":") {
		written = strings.TrimPrefix(written, "/")
	}
	if volume, _ := p.machine.Split(written); volume == "" || p.Root() == "" {
		return Top, false
	}
	root, whole := strings.TrimSuffix(p.machine.Clean(p.Root()), "/")+"/", p.machine.Clean(written)+"/"
	start := whole[:min(len(root), len(whole))]
	if start != root && (!p.machine.Windows || !strings.EqualFold(start, root)) {
		return Top, false
	}
	path, err := p.settings.Syntax.Parse(whole[len(root):])
	return path, err == nil
}

// Resolve returns the spelling without links of a path that has some, and what is there, if each
// of the links leads to something visible in the project. It is for advice: nothing is reached by it.
func (p *Project) Resolve(path Path) (resolved Path, kind ports.Kind, visible bool) {
	// One name at a time, so that the names after a link that leaves the project are never looked up.
	for _, name := range path.Names() {
		m := p.machine.Cached()
		route := m.Follow(hostpath.Join(p.Root(), resolved), name)
		resolved, visible = p.Contains(route.End)
		if !visible {
			return Top, ports.Absent, false
		}
		end := m.Lookup(route.End)
		kind = end.Kind
		if resolved == Top {
			kind = ports.Directory // also if the folder above the project cannot be read
		}
		leadsNowhere := len(route.Links) > 0 && (kind == ports.Absent || kind == ports.Link)
		isHidden := p.hidden().Holds(string(resolved), kind) || guard{project: p}.checkIdentity(resolved, end.ID) != nil
		if leadsNowhere || isHidden || slices.ContainsFunc(route.Links, p.hidesLink) {
			return Top, ports.Absent, false
		}
	}
	return resolved, kind, visible
}

func (p *Project) hidesLink(onMachine string) bool {
	path, inside := p.Contains(onMachine)
	return inside && p.hidden().Holds(string(path), ports.Link)
}

// RefuseLink is the refusal of a path that is, or goes through, a link. It names the path to use, if there is one.
func (p *Project) RefuseLink(link, path Path) error {
	// What has just stopped being a link resolves to itself.
	if resolved, _, visible := p.Resolve(path); visible && resolved != path {
		return refusal.New(refusal.LinkRefused, "%s is a link, and no link is followed; use %s", link, resolved)
	}
	return refusal.New(refusal.LinkRefused,
		"%s is a link, and no link is followed; it leads to nothing that is visible in this project, so ask the owner", link)
}

func (g guard) refuseLink(link, path Path) error {
	if g.project == nil {
		return Explain(link, ports.ErrLink)
	}
	return g.project.RefuseLink(link, path)
}

// maxHinted is how many names one call goes through for hints, before it does without.
const maxHinted = 100_000

// notFound is the refusal of a missing path. It names the visible entry that the first missing name most resembles.
func (pl *Place) notFound() error {
	if pl.project == nil || pl.project.hinted.Load() > maxHinted {
		return Explain(pl.path, fs.ErrNotExist)
	}
	entries, _ := pl.holder().List() // without a listing there is just no hint
	pl.project.hinted.Add(int64(len(entries)))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	missing, rest, _ := strings.Cut(string(pl.path.Below(pl.reached)), "/")
	// A hidden name has no part in the choice, or the lack of a hint would give it away.
	alike := lookalike.NearestFunc(missing, names, func(name string) bool {
		path := string(pl.reached.Join(name))
		return !pl.hidden.Holds(path, ports.Directory) && !pl.hidden.Holds(path, ports.RegularFile)
	})
	if alike == "" {
		return Explain(pl.path, fs.ErrNotExist)
	}
	refused := refusal.New(refusal.NotFound, "%s does not exist; did you mean %s?", pl.path, pl.reached.Join(alike).Join(rest))
	if contrast := lookalike.Contrast(alike, missing); contrast != "" {
		refused.Message += " In code points, it has " + contrast
	}
	return refused
}
