package project

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hostkeep/hostkeep/core/internal/gitconfig"
	"github.com/hostkeep/hostkeep/core/internal/wall"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

// identity is one of Hostkeep's own files, the home folder, another project, or a folder above one of those.
// A project may hold it under its own path, but not under a second name, which a mount or a hard link gives.
type identity struct {
	onMachine string
	// inProject is folded, and Top if it lies outside.
	inProject Path
}

// Isolate keeps projects apart from each other and from the rest of the machine; core.New
// calls it. It refuses projects that overlap, lie in one of Hostkeep's own paths (its state
// and configuration) or could write the home folder. In the others it hides those
// paths and the links on their way, and protects the running program. It only ever
// adds to a wall. Each error starts with the setting that is wrong.
func Isolate(projects []*Project, ownPaths []string) error {
	for i, p := range projects {
		err := p.isolate(slices.Delete(slices.Clone(projects), i, i+1), ownPaths)
		for _, other := range projects[:i] {
			if err == nil && p.machine.Overlap(p.Root(), other.Root()) {
				err = fmt.Errorf("path: it overlaps project %s, whose walls it would get around; name the outer folder alone", other.Name())
			}
		}
		if err != nil {
			return fmt.Errorf("projects.%s.%w", quote.Name(p.Name()), err)
		}
	}
	return nil
}

func (p *Project) isolate(others []*Project, ownPaths []string) error {
	for _, folder := range p.settings.Write {
		if err := p.CheckOutsideHome(folder); err != nil {
			return fmt.Errorf("write: %w", err)
		}
	}
	m, r := p.machine.Cached(), *p.rules.Load()
	r.identities = maps.Clone(r.identities)
	if paths, able := m.Files.(ports.KnownPaths); able && r.Owner.Home == "" {
		r.Owner = gitconfig.Owner{Home: m.Resolve(paths.Home()).End, Settings: paths.GitSettings()}
		r.AlwaysProtect = p.withRoute(r.AlwaysProtect, m, m.Resolve(paths.Executable()))
	}
	guarded := []string{r.Owner.Home}
	for _, path := range ownPaths {
		route := m.Resolve(path)
		if _, inside := m.Inside(route.End, p.Root()); inside {
			return errors.New("path: it lies in Hostkeep's state folder; name another")
		}
		r.AlwaysHide = p.withRoute(r.AlwaysHide, m, route)
		guarded = append(guarded, route.End)
	}
	for _, other := range others {
		guarded = append(guarded, other.Root())
	}
	p.identify(m, r.identities, guarded)
	p.setRules(r)
	return nil
}

// withRoute returns the paths together with those of a route's places that lie in the project.
func (p *Project) withRoute(paths []wall.Exact, m hostpath.Machine, route hostpath.Route) []wall.Exact {
	for _, place := range route.Places() {
		if path, inside := m.Inside(p.Root(), place); inside {
			paths = append(slices.Clip(paths), wall.NewExact(path, wall.Always))
		}
	}
	return paths
}

// identify notes the identities of these paths and of the folders above them.
func (p *Project) identify(m hostpath.Machine, identities map[ports.ID]identity, paths []string) {
	seen := map[string]bool{"": true}
	for _, path := range paths {
		inside, _ := m.Inside(p.Root(), path)
		below := Path(hostpath.Fold(inside))
		for place := range m.Ancestry(path) {
			if seen[place] {
				break
			}
			seen[place] = true
			if id := m.Lookup(place).ID; hostpath.Usable(id) {
				identities[id] = identity{place, below}
			}
			below, _ = below.Split()
		}
	}
}

// checkIdentity refuses a second name for an [identity].
func (g guard) checkIdentity(path Path, id ports.ID) error {
	if g.project == nil {
		return nil
	}
	known, found := g.project.rules.Load().identities[id]
	// The last test is for a number that has passed to another file since.
	if !found || known.inProject == Path(hostpath.Fold(string(path))) || g.project.machine.Lookup(known.onMachine).ID != id {
		return nil
	}
	return refusal.New(refusal.Hidden,
		"%s is hidden: through a mount or hard link it leads to Hostkeep's own files, the home folder or another project", path)
}

// Contains returns where in the project an absolute path of the machine lies, under whichever name of the project's folder.
func (p *Project) Contains(onMachine string) (Path, bool) {
	if p.machine.Files == nil {
		return Top, false
	}
	below, inside := p.machine.Inside(p.Root(), onMachine)
	return Path(below), inside
}

// CheckOutsideHome refuses a folder that is, or holds, the owner's home folder. No such folder may be writable.
func (p *Project) CheckOutsideHome(folder Path) error {
	paths, able := p.machine.Files.(ports.KnownPaths)
	if !able || paths.Home() == "" {
		return nil
	}
	if _, holds := p.machine.Inside(hostpath.Join(p.Root(), folder), p.machine.Resolve(paths.Home()).End); holds {
		return errors.New("a writable folder may not hold the home folder, whose start-up files run as you; name a folder inside it")
	}
	return nil
}
