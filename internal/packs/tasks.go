package packs

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/system"
)

// Tasks returns what the named packs give a project now, each as ID/NAME. The
// error tells the owner which tasks are left out and why; the others can still be used.
func (l *Library) Tasks(in *project.Project, ids []string) (all []*tasks.Task, skipped error) {
	for _, id := range ids {
		found, err := l.inUse(id)
		if refusal.Is(err, refusal.NotFound) {
			skipped = errors.Join(skipped, errors.New(refusal.From(err).Message))
			continue
		} else if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(found.Pack.Tasks)) {
			task := found.Pack.Tasks[name]
			writes := narrowWrites(in, task.Writes)
			if len(writes) == 0 && len(task.Writes) > 0 {
				continue
			}
			task.Writes = writes
			if bound, err := l.bind(found, in, name, task); err != nil {
				skipped = errors.Join(skipped, err)
			} else {
				all = append(all, bound)
			}
		}
	}
	return all, skipped
}

// narrowWrites narrows a task's writes to the project's write setting. An owner's
// task may go beyond it, but a pack was not written for this project.
func narrowWrites(in *project.Project, writes []string) (narrowed []string) {
	for _, written := range writes {
		asked, err := in.Parse(written)
		for _, granted := range in.Settings().Write {
			if err == nil && asked.Within(granted) {
				narrowed = append(narrowed, written)
			} else if err == nil && granted.Within(asked) {
				narrowed = append(narrowed, string(granted))
			}
		}
	}
	slices.Sort(narrowed)
	return slices.Compact(narrowed)
}

// bind makes a pack's task an ordinary one.
func (l *Library) bind(of Listed, in *project.Project, name string, task tasks.Definition) (*tasks.Task, error) {
	name = of.ID + "/" + name
	definition := task
	// Stored grants hold a hash of the definition's JSON, in which a missing env is null and not {}.
	if task.Env != nil {
		definition.Env = system.EnvFromHome(task.Env)
	}
	definition.Reads = nil
	definition.AlwaysAsk = true
	definition.Origin = fmt.Sprintf("pack %s (installation %s)", of.ID, of.installation)
	definition.Withdrawn = func() bool {
		now, err := l.inUse(of.ID)
		return err != nil || now.installation != of.installation
	}
	for _, written := range task.Reads {
		spellings, err := locateRead(l.options.Keeper, written)
		if err != nil {
			return nil, refusal.New(refusal.Unavailable, "%s cannot read %s: %v", name, written, err)
		}
		definition.Reads = append(definition.Reads, spellings...)
	}
	bound, err := tasks.New(in, name, definition)
	if err != nil {
		return nil, refusal.New(refusal.Unavailable, "%s: %v", name, err)
	}
	return bound, nil
}
