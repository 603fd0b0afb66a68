package apply

import (
	"cmp"
	"errors"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/history/handles"
	"github.com/hostkeep/hostkeep/ports"
)

// errNoTrash says that a deletion has to be done by copying after all.
var errNoTrash = errors.New("the entry cannot be renamed into the store")

// canTrash reports whether the project and the store lie on one mount, and no task
// runs in the project. A task's right to write a folder would follow that into the store.
func (a *applier) canTrash() bool {
	leases, err := a.history.Leases()
	if err != nil || slices.ContainsFunc(leases, func(lease *history.Lease) bool { return history.Overlap(lease.Root, a.Root) }) {
		return false
	}
	trash, err := a.reader.Trash()
	if err != nil {
		return false
	}
	root, err := a.disk.Root()
	return err == nil && sharesMount(root, trash)
}

func sharesMount(folder ports.Folder, trash *handles.Folders) bool {
	store, err := trash.Root()
	if err != nil {
		return false
	}
	first, firstErr := folder.ID()
	second, secondErr := store.ID()
	if firstErr != nil || secondErr != nil || first.Volume != second.Volume {
		return false
	}
	// Linux refuses a rename between two mounts of one volume before it looks for the name.
	absent := project.StagingName("absent")
	return !errors.Is(folder.Rename(absent, store, absent, false), ports.ErrOtherVolume)
}

// trash renames first and checks the contents second, when nothing can reach them by their paths any more.
func (a *applier) trash(o delta.Operation) error {
	trash, err := a.reader.Trash()
	if err != nil || a.disk.Rename(o.From, trash, o.To, false) != nil {
		// An overlay cannot rename a folder of its lower layer, nor Windows one in which anything is open.
		return errNoTrash
	}
	a.Done++
	changed, err := a.firstChanged(trash, o, (*delta.State).Describes, func(folder ports.Folder) error {
		if !sharesMount(folder, trash) {
			// What is mounted there would be emptied when the copy expires.
			return errNoTrash
		}
		return nil
	})
	if changed != project.Top {
		return delta.Conflict(o.From.Join(string(changed.Below(o.To))))
	}
	return err
}

// firstChanged compares what an operation has put on a disk with its steps, and returns a path that
// differs or a folder that has gained an entry, if there is one. Each folder must also pass check.
func (c openChange) firstChanged(
	disk *handles.Folders, o delta.Operation, same func(*delta.State, ports.Info) bool, check func(ports.Folder) error,
) (project.Path, error) {
	// unknown counts each folder's entries, less those that the operation has steps for.
	unknown := map[project.Path]int{}
	for entry := range o.Entries(c.Steps, o.To) {
		info, err := disk.Lookup(entry.Path)
		if err != nil {
			return project.Top, err
		} else if !same(entry.State, info) {
			return entry.Path, nil
		}
		if above, _ := entry.Path.Split(); entry.Path != o.To {
			unknown[above]--
		}
		if entry.Kind != ports.Directory {
			continue
		}
		folder, err := disk.Folder(entry.Path)
		if err != nil {
			return project.Top, err
		}
		listed, err := folder.List()
		if err = cmp.Or(project.Explain(entry.Path, err), check(folder)); err != nil {
			return project.Top, err
		}
		unknown[entry.Path] = len(listed)
	}
	for folder, count := range unknown {
		if count != 0 {
			return folder, nil
		}
	}
	return project.Top, nil
}
