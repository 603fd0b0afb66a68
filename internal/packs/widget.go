package packs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/system"
)

// DataProjectPrefix and a pack's id name its data folder in requests, grants and the journal.
const DataProjectPrefix = "pack:"

// DataFolder makes a pack's own folder if need be, and says where it lies on the machine.
func (l *Library) DataFolder(id string) (string, error) {
	if _, err := l.Find(id); err != nil {
		return "", err
	}
	// A store has no empty groups.
	marker, err := l.options.Store.Create(dataGroup + "/" + id + "/.keep")
	if err == nil {
		err = marker.Close()
	} else if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	return filepath.Join(l.options.StoreFolder, dataGroup, id), err
}

// Data returns a pack's data folder, with the walls of a project.
func (l *Library) Data(id string) (*project.Project, error) {
	root, err := l.DataFolder(id)
	if err != nil {
		return nil, err
	}
	return project.New(localfs.New(), project.Settings{Name: DataProjectPrefix + id, Root: root, Syntax: system.Syntax})
}

// Commands are those of one widget.
type Commands struct {
	// In is the data folder, in which they run.
	In    *project.Project
	Tasks []*tasks.Task
	// unavailable says, by name, why the others cannot run on this machine.
	unavailable map[string]error
}

// Commands returns the commands of an enabled pack's widget.
func (l *Library) Commands(id string) (Commands, error) {
	found, err := l.inUse(id)
	if err != nil {
		return Commands{}, err
	}
	in, err := l.Data(id)
	if err != nil {
		return Commands{}, err
	}
	commands, defined := Commands{In: in, unavailable: map[string]error{}}, found.Pack.commands()
	for _, name := range slices.Sorted(maps.Keys(defined)) {
		definition := defined[name]
		definition.Folder = dataFolderName
		if bound, err := l.bind(found, in, name, definition); err == nil {
			commands.Tasks = append(commands.Tasks, bound)
		} else {
			commands.unavailable[name] = err
		}
	}
	return commands, nil
}

type commandArgs struct {
	Params map[string]json.RawMessage `arg:"params"`
}

// RunCommand runs one of a widget's own commands in its pack's data folder. It is
// a call like any task's: the client asks the owner, and is recorded.
func (l *Library) RunCommand(ctx context.Context, client core.Client, id, name string, params json.RawMessage) core.Result {
	spec := core.Spec{Name: "pack_command", NoProject: true}
	tool := core.Actor(spec, func(ctx context.Context, call *core.Call, args commandArgs) (core.Action, error) {
		commands, err := l.Commands(id)
		if err = cmp.Or(err, commands.unavailable[name]); err != nil {
			return core.Action{}, err
		}
		call.Project = commands.In
		return l.options.Engine.PrepareInOwnFolder(ctx, call, commands.Tasks, tasks.Request{Task: id + "/" + name, Params: args.Params})
	})
	if len(params) == 0 {
		params = json.RawMessage("null")
	}
	args, err := json.Marshal(map[string]json.RawMessage{"params": params})
	if err != nil {
		args = params // The dispatcher refuses and records what is not JSON.
	}
	return l.options.Keeper.Perform(ctx, client, tool, args)
}
