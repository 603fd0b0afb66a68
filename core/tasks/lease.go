package tasks

import (
	"context"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core/internal/apply"
	"github.com/hostkeep/hostkeep/core/internal/baseline"
	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/ports"
)

// takeLease stores what is needed to settle a run that writes real files, even after a crash. Folders are those that a confined
// run may write, in which the protected paths are noted. If the run has no draft, the earlier state of its files is kept too.
func (l *launch) takeLease(ctx context.Context, run string, folders []project.Path) error {
	lease := &history.Lease{
		ID: run, Process: l.engine.keeper.Process().ID, Client: l.client.Name, Task: l.name, Tool: l.tool,
		Root: l.in.Root(), Folders: folders,
		Placeholders: only(l.missingFiles, func(path project.Path) bool { return slices.Contains(folders, path) }),
	}
	outsideScratch := func(path project.Path) bool { return !l.in.InScratch(path, ports.Directory) }
	if writes := l.in.Settings().Write; l.drafter == nil && !l.ownFolder && slices.ContainsFunc(writes, outsideScratch) {
		lease.Writes, lease.Since = writes, l.survey.began
		return baseline.Keep(ctx, l.engine.history, l.in, l.survey.files, func(key string) error {
			lease.Baseline = key
			return l.storeLease(ctx, lease)
		})
	}
	if len(folders) == 0 {
		return nil
	}
	return l.storeLease(ctx, lease)
}

// storeLease completes the lease and stores it, under the project's lock.
func (l *launch) storeLease(ctx context.Context, lease *history.Lease) error {
	unlock, err := apply.Lock(ctx, l.engine.history, lease.Root)
	if err != nil {
		return err
	}
	defer unlock()
	lease.Until = l.engine.keeper.Now().Add(l.definition.Timeout + time.Minute)
	// What another task made may have been set aside since the survey, and must not be made again unnoticed.
	tree := dirtree.New(l.engine.files, lease.Root)
	lease.Known = only(slices.Concat(l.survey.hidden, l.survey.protected), func(path project.Path) bool {
		return within(path, lease.Folders) && tree.KindAt(path) != ports.Absent
	})
	if err := l.engine.history.AddLease(lease); err != nil {
		return err
	}
	l.lease = lease
	addPlaceholders(tree, lease.Placeholders)
	return nil
}

// addPlaceholders makes empty files for those that a task may write and that are missing, since the
// kernel gives rights only to what exists. They come after the baseline, so that the change has them as new.
func addPlaceholders(tree dirtree.Tree, paths []project.Path) {
	for _, path := range paths {
		above, name := path.Split()
		// If this fails, the task cannot write the file, and says so.
		_ = tree.In(above, func(folder ports.Folder) error {
			file, err := folder.CreateFile(name, ports.Permissions{Mode: 0o666})
			if err != nil {
				return err
			}
			return file.Close()
		})
	}
}

// removePlaceholders takes away those that the task has left empty.
func removePlaceholders(tree dirtree.Tree, paths []project.Path) {
	for _, path := range paths {
		above, name := path.Split()
		// One that stays is part of the task's change.
		_ = tree.In(above, func(folder ports.Folder) error {
			if info, err := folder.Lookup(name); err != nil || info.Kind != ports.RegularFile || info.Size > 0 {
				return err
			}
			return folder.Remove(name)
		})
	}
}
