package tasks

import (
	"context"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// mostGuarded bounds the mounts or rules that one sandbox needs.
const mostGuarded = 20_000

// sandbox is all that a confined run can reach, but for its draft. InPlace are the real folders that it changes.
func (l *launch) sandbox(ctx context.Context, inPlace []project.Path) (*ports.Sandbox, error) {
	box := l.engine.starter.Sandbox(l.installed...)
	if err := l.connect(box); err != nil {
		return nil, err
	}
	box.Reads = append(box.Reads, l.programFiles...)
	box.Writes = allOnMachine(l.in, inPlace)
	if err := l.addReads(ctx, box); err != nil {
		return nil, err
	}
	changeable := []project.Path{project.Top}
	if l.drafter == nil {
		// Servers and test runners keep caches there.
		throwaway := only(l.survey.scratch, func(path project.Path) bool {
			return l.level == ports.ConfinementFull && !within(path, inPlace) && !above(path, inPlace)
		})
		box.Throwaway, changeable = allOnMachine(l.in, throwaway), slices.Concat(inPlace, throwaway)
	}
	protected := only(l.survey.protected, func(path project.Path) bool { return within(path, changeable) })
	if len(l.survey.hidden)+len(protected) > mostGuarded {
		return nil, refusal.New(refusal.TooLarge, "the project has more than %d hidden or protected entries to keep from a program; "+
			"the owner can hide their folder as a whole, or name it in the project's scratch setting", mostGuarded)
	}
	box.Hidden = append(box.Hidden, allOnMachine(l.in, l.survey.hidden)...)
	box.Protected = allOnMachine(l.in, protected)
	if len(l.survey.hidden) > 0 {
		box.Opened = func(hidden string) { l.opened = append(l.opened, hidden) }
	}
	l.box = box
	return box, nil
}

func allOnMachine(in *project.Project, paths []project.Path) []string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = hostpath.Join(in.Root(), path)
	}
	return names
}

// addReads keeps Hostkeep's own files and the projects' secrets hidden in what the task may read, under whichever name it reads that.
func (l *launch) addReads(ctx context.Context, box *ports.Sandbox) error {
	machine := hostpath.Machine{Files: l.engine.files}
	for _, read := range l.Reads() {
		// A client could point a link in a project at anything.
		for _, place := range machine.Resolve(read).Places() {
			for _, other := range l.engine.starter.Projects() {
				if strings.HasPrefix(place, other.Root()+"/") {
					return refusal.New(refusal.Unavailable, "the reads setting of task %s names something inside a project, or reached through a link in one; "+
						"the owner must name that project's whole folder, or where the link leads", l.name)
				}
			}
		}
		for _, hidden := range slices.Clone(box.Hidden) {
			if below, inside := machine.Inside(read, hidden); inside && hostpath.Join(read, below) != hidden {
				box.Hidden = append(box.Hidden, hostpath.Join(read, below))
			}
		}
	}
	box.Reads = append(box.Reads, l.Reads()...)
	for _, other := range l.engine.starter.Projects() {
		var roots []string
		for _, read := range box.Reads {
			below, inside := strings.CutPrefix(other.Root()+"/", read+"/")
			if !inside && slices.Contains(l.Reads(), read) {
				below, inside = machine.Inside(read, other.Root())
			}
			if root := hostpath.Join(read, strings.TrimSuffix(below, "/")); inside && root != l.in.Root() && !slices.Contains(roots, root) {
				roots = append(roots, root)
			}
		}
		if len(roots) == 0 {
			continue
		}
		other.Refresh()
		found, err := l.engine.takeSurvey(ctx, other, nil)
		if refusal.Is(err, refusal.Unavailable) {
			found = &survey{hidden: []project.Path{project.Top}}
		} else if err != nil {
			return err
		}
		for _, root := range roots {
			for _, path := range found.hidden {
				box.Hidden = append(box.Hidden, hostpath.Join(root, path))
			}
		}
	}
	return nil
}
