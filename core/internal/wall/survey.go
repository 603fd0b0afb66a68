package wall

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/gitconfig"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// survey looks at the project's links and git's settings, and adds to one wall the paths that they lead to.
type survey struct {
	hostpath.Machine
	layout *Layout
	wall   *Wall
}

func (l *Layout) survey(w *Wall) *survey {
	s := &survey{l.Machine.Cached(), l, w}
	s.Failed = func(name string, err error) {
		if s.matters(name, err) {
			s.fail(err)
		}
	}
	return s
}

// matters reports whether a failure to look at a path leaves the wall in doubt. A link to a dead mount, or a
// folder that is closed to the owner's other programs too, does not: it stays as it is, and must not stop all work.
func (s *survey) matters(name string, err error) bool {
	root := strings.TrimSuffix(s.Clean(s.layout.Root), "/")
	switch {
	case errors.Is(err, ports.ErrTooManyOpen), errors.Is(err, ports.ErrBusy):
		return true
	case !strings.HasPrefix(s.Clean(name)+"/", root+"/"):
		return false
	case errors.Is(err, fs.ErrPermission), errors.Is(err, ports.ErrPrivacy):
		return strings.HasSuffix(name, "/.git/config")
	}
	return true
}

func (s *survey) fail(cause error) {
	s.wall.Fault = refusal.New(refusal.Unavailable,
		"the links or git settings of project %s could not be read, and they decide what is hidden and protected: %s",
		s.layout.Name, refusal.From(cause).Message)
}

// topEntries is [Layout.listTop]. It opens the project's top if that is nil.
func (s *survey) topEntries(top ports.Folder) []ports.Entry {
	if top == nil {
		opened, err := s.Files.OpenRoot(s.layout.Root)
		if err != nil {
			s.Report(s.layout.Root, err)
			return nil
		}
		defer opened.Close()
		top = opened
	}
	entries, err := s.layout.listTop(top)
	if err != nil {
		s.fail(err)
	}
	return entries
}

// links gives the target of each link in a folder the rules of the link's name.
func (s *survey) links(folder string, entries []ports.Entry) {
	for _, entry := range entries {
		link := join(folder, entry.Name)
		if entry.Kind != ports.Link || !s.wall.patterns.concerns(link) {
			continue
		}
		route := s.Follow(s.layout.Root, link)
		if s.wall.patterns.names(link) {
			s.add(route)
		} else if target, inside := s.Inside(s.layout.Root, route.End); inside {
			s.wall.aliases = append(s.wall.aliases, alias{folder: hostpath.Fold(target), link: hostpath.Fold(link)})
		}
	}
}

// repository protects what programs run in a folder that they open as a project.
func (s *survey) repository(top string, entries []ports.Entry) {
	s.links(top, entries)
	for _, entry := range entries {
		path := join(top, entry.Name)
		if entry.Kind == ports.RegularFile || entry.Name == ".git" || !s.wall.patterns.concerns(path) {
			continue
		}
		// These are links such as .husky/pre-commit or .github/workflows.
		isProtected := func(name string) bool { return s.wall.Holds(join(path, name), ports.Directory) }
		s.addLinksIn(s.Follow(s.layout.Root, path).End, isProtected)
	}
	places := gitconfig.FindHooks(s.Machine, hostpath.Join(s.layout.Root, top), s.layout.Owner)
	for _, route := range places.Settings {
		s.add(route)
	}
	for _, route := range places.Hooks {
		s.addLinksIn(route.End, func(string) bool { return true })
		// If the hooks' folder is the work tree or holds it, only the hooks' own names are protected.
		if folder, inside := s.Inside(s.layout.Root, route.End); inside && within(top, folder) {
			route.End = ""
			for _, hook := range gitconfig.HookNames {
				s.wall.exact = append(s.wall.exact, NewExact(join(folder, hook), ByLayout))
			}
		}
		s.add(route)
	}
}

func (s *survey) addLinksIn(folder string, counts func(name string) bool) {
	for _, entry := range s.List(folder) {
		if entry.Kind == ports.Link && counts(entry.Name) {
			s.add(s.Follow(folder, entry.Name))
		}
	}
}

// add puts a route's end inside the wall, and the links on its way too: removing one of those would free the end.
func (s *survey) add(route hostpath.Route) {
	for _, place := range route.Places() {
		if path, inside := s.Inside(s.layout.Root, place); inside && path != "" {
			s.wall.exact = append(s.wall.exact, NewExact(path, ByLayout))
		}
	}
}
