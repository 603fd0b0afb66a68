package tasks

import (
	"context"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// mostGuarded bounds the mounts or rules that one sandbox needs.
const mostGuarded = 20_000

// sandbox is all that a confined run can reach, apart from its draft. InPlace are the real folders that it may change.
func (l *launch) sandbox(ctx context.Context, inPlace []project.Path) (*ports.Sandbox, error) {
	box := l.engine.starter.Sandbox(l.installed...)
	if err := l.connect(box); err != nil {
		return nil, err
	}
	box.Reads = append(box.Reads, l.programFiles...)
	box.Writes = allOnMachine(l.in.Root(), inPlace)
	if err := l.addReads(box); err != nil {
		return nil, err
	}
	if err := l.hideInOtherProjects(ctx, box); err != nil {
		return nil, err
	}
	changeable := []project.Path{project.Top}
	if l.drafter == nil {
		// Servers and test runners keep caches in scratch folders, so they may write those for the length of the run.
		throwaway := only(l.survey.scratch, func(path project.Path) bool {
			return l.level == ports.ConfinementFull && !within(path, inPlace) && !above(path, inPlace)
		})
		box.Throwaway, changeable = allOnMachine(l.in.Root(), throwaway), slices.Concat(inPlace, throwaway)
	}
	protected := only(l.survey.protected, func(path project.Path) bool { return within(path, changeable) })
	if len(l.survey.hidden)+len(protected) > mostGuarded {
		return nil, refusal.New(refusal.TooLarge, "the project has more than %d hidden or protected entries to keep from a program; "+
			"the owner can hide their folder as a whole, or name it in the project's scratch setting", mostGuarded)
	}
	box.Hidden = append(box.Hidden, allOnMachine(l.in.Root(), l.survey.hidden)...)
	box.Protected = allOnMachine(l.in.Root(), protected)
	if len(l.survey.hidden) > 0 {
		box.Opened = func(hidden string) { l.opened = append(l.opened, hidden) }
	}
	l.box = box
	return box, nil
}

func allOnMachine(root string, paths []project.Path) []string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = hostpath.Join(root, path)
	}
	return names
}

// addReads lets the run read what its definition names, but for the places that the sandbox hides already.
func (l *launch) addReads(box *ports.Sandbox) error {
	machine := hostpath.Machine{Files: l.engine.files}
	belowAProject := func(place string) bool {
		return slices.ContainsFunc(l.engine.starter.Projects(), func(p *project.Project) bool { return strings.HasPrefix(place, p.Root()+"/") })
	}
	for _, read := range l.Reads() {
		// A client could point a link in a project at anything.
		if slices.ContainsFunc(machine.Resolve(read).Places(), belowAProject) {
			return refusal.New(refusal.Unavailable, "the reads setting of task %s names something inside a project, or reached through a link "+
				"in one; the owner must name that project's whole folder, or where the link leads", l.name)
		}
		// Through a link or a mount, the read may give a hidden place a second name.
		for _, hidden := range slices.Clone(box.Hidden) {
			if below, inside := machine.Inside(read, hidden); inside && hostpath.Join(read, below) != hidden {
				box.Hidden = append(box.Hidden, hostpath.Join(read, below))
			}
		}
		box.Reads = append(box.Reads, read)
	}
	return nil
}

// hideInOtherProjects keeps a project's hidden files from a run that can read its folder, under whichever name it reads that.
func (l *launch) hideInOtherProjects(ctx context.Context, box *ports.Sandbox) error {
	for _, other := range l.engine.starter.Projects() {
		roots := l.readableAs(box, other.Root())
		if len(roots) == 0 {
			continue
		}
		hidden, err := l.engine.hiddenIn(ctx, other)
		if err != nil {
			return err
		}
		for _, root := range roots {
			box.Hidden = append(box.Hidden, allOnMachine(root, hidden)...)
		}
	}
	return nil
}

// readableAs returns the paths under which the sandbox shows a folder, apart from the run's own project.
func (l *launch) readableAs(box *ports.Sandbox, folder string) (paths []string) {
	for _, read := range box.Reads {
		below, inside := strings.CutPrefix(folder+"/", read+"/")
		// Only what the owner named is worth a look at the disk, for links and mounts.
		if !inside && slices.Contains(l.Reads(), read) {
			below, inside = hostpath.Machine{Files: l.engine.files}.Inside(read, folder)
		}
		path := hostpath.Join(read, strings.TrimSuffix(below, "/"))
		if inside && path != l.in.Root() && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// hiddenIn lists the hidden entries of a project that is not the run's. One that cannot be surveyed is hidden as a whole.
func (e *Engine) hiddenIn(ctx context.Context, other *project.Project) ([]project.Path, error) {
	other.Refresh()
	found, err := e.takeSurvey(ctx, other.ForRun(e.files, nil), nil)
	if refusal.Is(err, refusal.Unavailable) {
		return []project.Path{project.Top}, nil
	} else if err != nil {
		return nil, err
	}
	// Scratch folders hide less from a run, but only from one of their own project.
	var inScratch []project.Path
	for _, entry := range found.files {
		if other.InScratch(entry.Path, entry.Kind) && !inLast(inScratch, entry.Path) && other.CheckVisible(entry.Path, entry.Kind) != nil {
			inScratch = append(inScratch, entry.Path)
		}
	}
	return append(found.hidden, inScratch...), nil
}
