package project

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/internal/lib/lookalike"
	"github.com/hostkeep/hostkeep/ports"
)

// Parse checks and tidies a path that a client wrote.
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

// Resolve returns the spelling without links of a path that has some, if each of
// them leads to something visible in the project. It is advice: nothing is reached by it.
func (p *Project) Resolve(path Path) (resolved Path, visible bool) {
	// One name at a time, so that the names after a link that leaves the project are never looked up.
	for _, name := range path.Names() {
		route := p.machine.Follow(hostpath.Join(p.Root(), resolved), name)
		if resolved, visible = p.Contains(route.End); !visible {
			return Top, false
		}
		end := p.machine.Lookup(route.End)
		leadsNowhere := len(route.Links) > 0 && resolved != Top && (end.Kind == ports.Absent || end.Kind == ports.Link)
		if leadsNowhere || p.Hides(resolved, end.Kind) || p.checkIdentity(resolved, end.ID) != nil || slices.ContainsFunc(route.Links, p.hidesLink) {
			return Top, false
		}
	}
	return resolved, visible
}

func (p *Project) hidesLink(onMachine string) bool {
	path, inside := p.Contains(onMachine)
	return inside && p.Hides(path, ports.Link)
}

// RefuseLink is the refusal of a path that is, or goes through, a link. It names the path to use, if there is one.
func (p *Project) RefuseLink(link, path Path) error {
	// What has just stopped being a link resolves to itself.
	if resolved, visible := p.Resolve(path); visible && resolved != path {
		return refusal.New(refusal.LinkRefused, "%s is a link, and no link is followed; use %s", link, resolved)
	}
	return refusal.New(refusal.LinkRefused, "%s is a link, and no link is followed; it leads to nothing that is visible in this project, so ask the owner", link)
}

// hintNames is how many names one call goes through for hints, before it does without.
const hintNames = 100_000

// notFound names the visible entry that a place's first missing name most resembles.
func (p *Project) notFound(pl *Place) error {
	searched := &p.layout.Load().hintNames
	if searched.Load() > hintNames {
		return Explain(pl.path, fs.ErrNotExist)
	}
	entries, _ := pl.holder().List() // without a listing there is just no hint
	searched.Add(int64(len(entries)))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	missing, rest, _ := strings.Cut(string(pl.path.Below(pl.reached)), "/")
	// A hidden name has no part in the choice, or the lack of a hint would give it away.
	alike := lookalike.NearestFunc(missing, names, func(name string) bool {
		return !p.Hides(pl.reached.Join(name), ports.Directory) && !p.Hides(pl.reached.Join(name), ports.RegularFile)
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
