package tasks

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/fetch"
	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// A launch is one run of a task or command, from the checked call to the clearing up.
type launch struct {
	*Task
	engine *Engine
	client core.Client
	tool   string
	// current and source find the project and the task again when a draft lands.
	current func(context.Context) (*project.Project, error)
	source  Source
	// unrecorded is for a folder that is no project, where nothing is drafted or kept for undo.
	unrecorded bool
	// keep, when set, takes the draft in place of its landing. WhyDiscarded is for [Notes].
	keep         func(*programs.Record, change.Draft) error
	whyDiscarded string
	landedBytes  int64

	command ports.Command
	// installed are the programs whose installations the run may read, and programFiles those that it reads alone.
	installed    []ports.Program
	programFiles []string
	level        ports.Confinement
	// in is the project as it stands for the run.
	in     *project.Project
	survey *survey
	// drafter is nil for a run on the real files, and noDraft then says why, unless the owner chose that.
	drafter ports.Drafter
	noDraft error

	// asked is set when the owner is, draft once there is one, and lease when real files can be written.
	asked bool
	draft ports.FolderDraft
	lease *change.Lease
	// missingFiles are the files among the task's writes that are not there yet.
	missingFiles []project.Path
	// box is set once a confined run starts. The other two learn what it met there.
	box       *ports.Sandbox
	connector *fetch.Connector
	opened    []string
}

// plan settles the exact command, and how it will run. It has no effect.
func (l *launch) plan(ctx context.Context, call *core.Call, program ports.Program, values map[string][]string) error {
	in, starter := call.Project, l.engine.Runner.Starter()
	l.current = call.Later()
	l.client, l.landedBytes, l.level = call.Client, call.Limits.UnpackedBytes, ports.ConfinementNone
	if !l.definition.Unconfined {
		l.level = starter.Confinement()
	}
	l.command = ports.Command{
		Program: program, Arguments: l.arguments(values), Dir: in.Root(), Env: starter.Environment(l.variables()...),
		Limits: starter.Limits(call.Limits),
	}
	l.command.Private, l.command.PrivateBase = l.home(in)
	if l.level == ports.ConfinementFull {
		l.providePnpmStore(in)
	}
	writes := l.writes
	if l.keep != nil {
		writes = in.Settings().Write
	} else if l.level == ports.ConfinementNone && in.CheckOutsideHome(project.Top) == nil {
		// It may write anything, but no undo is to reach the files at the top of the home folder.
		writes = []project.Path{project.Top}
	}
	l.in = in.ForRun(l.engine.Files, writes)
	if err := l.takeSurvey(ctx); err != nil {
		return err
	}
	if l.definition.Live || bool(l.definition.Unconfined) || l.unrecorded {
		return nil
	}
	l.noDraft = l.survey.checkDraft()
	if l.noDraft == nil || l.level != ports.ConfinementFull {
		l.drafter, l.noDraft = l.engine.Drafter(in)
	}
	return nil
}

func (l *launch) takeSurvey(ctx context.Context) (err error) {
	l.survey, err = l.engine.takeSurvey(ctx, l.in, l.reveal)
	return err
}

func (t *Task) variables() (variables []string) {
	env := t.environment()
	for _, name := range slices.Sorted(maps.Keys(env)) {
		variables = append(variables, name+"="+env[name])
	}
	return variables
}

// action completes what the owner is asked with the run itself.
func (l *launch) action(call *core.Call, order programs.Order, ask *ports.Proposal) core.Action {
	// Whoever chose "auto" counted on the sandbox, unless they turned it off themselves.
	always := l.definition.AlwaysAsk || (l.level == ports.ConfinementNone) != bool(l.definition.Unconfined)
	always = always || l.level == ports.ConfinementPartial && l.needsGateway()
	return core.Action{
		Ask: ask, AlwaysAsk: always, Complete: func(context.Context) error { return l.addChanges(ask) },
		Run: func(ctx context.Context) (core.Answer, error) {
			writes, err := l.provide(ctx)
			if err != nil {
				return core.Answer{}, err
			}
			order.Prepare = func(run string) (ports.Command, error) { return l.prepare(ctx, run, writes) }
			order.OnDraft, order.Finish = l.drafter != nil, l.finish
			return l.engine.Runner.Run(ctx, call, order)
		},
	}
}

// provide makes the missing folders of the task's writes, and returns the writes as the folders spell them. The
// owner named them, so the project's write setting is not asked. A live task gets its scratch folders too.
func (l *launch) provide(ctx context.Context) (writes []project.Path, err error) {
	tree, made := dirtree.New(l.engine.Files, l.in.Root()), false
	for i, path := range l.writes {
		place, err := l.in.Locate(path)
		if err != nil {
			return nil, err
		}
		place.Close()
		switch place.Info.Kind {
		case ports.Link:
			err = project.Explain(path, ports.ErrLink)
		case ports.Absent:
			folder := place.Path
			if namesFile(l.definition.Writes[i]) && !l.in.InScratch(path, ports.Directory) {
				folder, _ = folder.Split()
				l.missingFiles = append(l.missingFiles, place.Path)
			}
			if tree.KindAt(folder) == ports.Absent {
				made, err = true, tree.MakeFolders(folder)
			}
		}
		if err != nil {
			return nil, err
		}
		writes = append(writes, place.Path)
	}
	for _, written := range l.in.Settings().Scratch {
		path, err := l.in.Parse(written)
		if err != nil || strings.ContainsAny(written, "*?[") {
			continue
		}
		caches := l.definition.Live && l.level == ports.ConfinementFull && !within(path, writes)
		if caches && l.in.CheckWalls(path, ports.Directory) == nil && tree.KindAt(path) == ports.Absent && tree.MakeFolders(path) == nil {
			made = true
		}
	}
	if made {
		err = l.takeSurvey(ctx)
	}
	return writes, err
}

// namesFile tells go.sum from build, .cache and shop.egg-info/.
func namesFile(written string) bool {
	return strings.LastIndexByte(written[strings.LastIndexAny(written, `/\`)+1:], '.') > 0
}

// prepare does what is left once the run is sure to start.
func (l *launch) prepare(ctx context.Context, run string, writes []project.Path) (command ports.Command, err error) {
	if l.asked {
		if err := l.engine.Store.Put(snapshotKey(l.in, l.name), l.survey.files.Encode()); err != nil {
			return command, err
		}
	}
	command = l.command
	if l.level == ports.ConfinementNone {
		return command, l.takeLease(ctx, run, nil)
	}
	inPlace := only(writes, func(path project.Path) bool { return l.drafter == nil || l.in.InScratch(path, ports.Directory) })
	if command.Sandbox, err = l.sandbox(ctx, inPlace); err != nil {
		return command, err
	}
	if l.drafter != nil {
		if l.draft, err = l.drafter.NewDraft(l.in.Root()); err != nil {
			return command, err
		}
		command.Sandbox.Draft = l.draft
	}
	if err = l.takeLease(ctx, run, inPlace); err != nil && l.draft != nil {
		err = errors.Join(err, l.draft.Close())
	}
	return command, err
}

// finish settles what the run wrote, however it ended.
func (l *launch) finish(ctx context.Context, record *programs.Record) {
	if l.lease != nil {
		l.engine.settle(l.in, l.lease, record)
	}
	if l.level == ports.ConfinementFull && l.noDraft != nil && record.Change != "" {
		record.Notes = append(record.Notes, l.noDraft.Error())
	}
	if l.draft != nil {
		l.finishDraft(ctx, record)
	}
	record.Notes = append(record.Notes, l.obstacles(*record)...)
}

// Program finds what the task starts, or refuses with the reason.
func (t *Task) Program(starter *programs.Starter, in *project.Project) (ports.Program, error) {
	name := t.definition.Run[0]
	path, inside, _ := programInProject(in, name)
	if inside {
		name = hostpath.Join(in.Root(), path)
	}
	program, err := starter.Program(name)
	if errors.Is(err, ports.ErrNoProgram) && inside {
		return program, refusal.New(refusal.Unavailable, "task %s runs %s, which is missing from the project or not executable; tell the owner", t.name, path)
	} else if errors.Is(err, ports.ErrNoProgram) {
		return program, refusal.New(refusal.Unavailable, "task %s needs the program %s, which is not installed, not on Hostkeep's PATH or not executable; "+
			"the owner can install it or give its full path in run", t.name, hostpath.Base(t.definition.Run[0]))
	} else if err != nil {
		return program, err
	}
	if program.Batch && len(t.params) > 0 {
		return program, refusal.New(refusal.Unavailable, "task %s would pass parameters to a batch file, and cmd.exe could run them as commands; "+
			"the owner must name the program that the batch file starts", t.name)
	}
	return program, nil
}
