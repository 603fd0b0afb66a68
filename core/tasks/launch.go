package tasks

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/internal/egress"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// mostThreads is several times what a parallel build needs on a large machine.
const mostThreads = 8192

// A launch is one run of a task or command, from the checked call to the clearing up.
type launch struct {
	*Task
	engine *Engine
	tool   string
	// ownFolder is for a folder that is no project, where nothing is drafted or kept for undo.
	ownFolder bool
	// keep is for a command whose draft is to wait for the owner's approval.
	keep bool
	// installed are the programs whose installations the run may read, and programFiles those of which it reads only the file.
	installed    []ports.Program
	programFiles []string

	// These are set by plan.
	client core.Client
	// currentProject finds the project again when a draft lands, and mostLanded bounds the bytes that land.
	currentProject func(context.Context) (*project.Project, error)
	mostLanded     int64
	command        ports.Command
	level          ports.Confinement
	// in is the project with the run's writable folders in place of its own.
	in     *project.Project
	survey *survey
	// drafter is nil for a run on the real files, and noDraft then says why, unless the owner chose that.
	drafter ports.Drafter
	noDraft error
	// asked is set if the owner is asked.
	asked bool

	// These are set as the run starts: draft if it has one, lease if it can write real files, and box if it is confined.
	draft ports.FolderDraft
	lease *history.Lease
	box   *ports.Sandbox
	// missingFiles are the files among the task's writes that are not there yet.
	missingFiles []project.Path
	// connector knows which hosts the run was kept from, and opened has the hidden files that it tried to read.
	connector *egress.Connector
	opened    []string
}

// plan settles the exact command, and how it will run. It has no effect.
func (l *launch) plan(ctx context.Context, call *core.Call, program ports.Program, arguments []string) (err error) {
	in, starter := call.Project, l.engine.starter
	l.client, l.currentProject, l.mostLanded = call.Client, call.Later(), call.Limits.UnpackedBytes
	// The machine's level takes a probe to find out, which an unconfined task is spared.
	l.level = ports.ConfinementNone
	if !l.definition.Unconfined {
		l.level = starter.Confinement()
	}
	const memoryIfUnknown = 8 << 30
	memory := cmp.Or(call.Limits.TaskMemoryBytes, starter.Host().MemoryBytes/2, memoryIfUnknown)
	l.command = ports.Command{
		Program: program, Arguments: arguments, Dir: in.Root(), Env: starter.Environment(l.variables()...),
		Limits: &ports.Limits{MemoryBytes: memory, DiskBytes: call.Limits.TaskDiskBytes, Threads: mostThreads},
	}
	l.command.Private, l.command.PrivateBase = l.home(in)
	if l.level == ports.ConfinementFull {
		l.providePnpmStore(in)
	}
	writes := l.writes
	if l.keep {
		writes = in.Settings().Write
	} else if l.level == ports.ConfinementNone && in.CheckOutsideHome(project.Top) == nil {
		// It may write anything, but no undo is to reach the files at the top of the home folder.
		writes = []project.Path{project.Top}
	}
	l.in = in.ForRun(l.engine.files, writes)
	if l.survey, err = l.engine.takeSurvey(ctx, l.in, l.reveal); err != nil {
		return err
	}
	if l.definition.Live || bool(l.definition.Unconfined) || l.ownFolder {
		return nil
	}
	l.noDraft = l.survey.checkDraft()
	if l.noDraft == nil || l.level != ports.ConfinementFull {
		l.drafter, l.noDraft = l.engine.drafter(in)
	}
	return nil
}

// action is what the dispatcher is to do: ask the owner if need be, and then run.
func (l *launch) action(call *core.Call, order runner.Order, ask *ports.Proposal) core.Action {
	// An owner who chose "auto" counted on the sandbox, so they are asked if the machine gives less of it than the task is to have.
	weaker := l.level == ports.ConfinementNone && !bool(l.definition.Unconfined) || l.level == ports.ConfinementPartial && l.needsGateway()
	return core.Action{
		Ask: ask, AlwaysAsk: l.definition.AlwaysAsk || weaker,
		Complete: func(context.Context) error { return l.addChanges(ask) },
		Run: func(ctx context.Context) (core.Answer, error) {
			writes, err := l.makeFolders(ctx)
			if err != nil {
				return core.Answer{}, err
			}
			order.Prepare = func(run string) (ports.Command, error) { return l.prepare(ctx, run, writes) }
			order.OnDraft, order.Finish = l.drafter != nil, l.finish
			return l.engine.runner.Run(ctx, call, order)
		},
	}
}

// makeFolders makes the missing folders of the task's writes, and returns the writes as the folders spell them. The
// owner named them, so the project's write setting does not apply.
func (l *launch) makeFolders(ctx context.Context) (writes []project.Path, err error) {
	tree, made := dirtree.New(l.engine.files, l.in.Root()), false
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
	madeScratch := l.makeScratch(tree, writes)
	if made || madeScratch {
		l.survey, err = l.engine.takeSurvey(ctx, l.in, l.reveal)
	}
	return writes, err
}

// makeScratch makes the missing scratch folders of a live task, which may keep caches there, and reports whether it made any.
func (l *launch) makeScratch(tree dirtree.Tree, writes []project.Path) (made bool) {
	if !l.definition.Live || l.level != ports.ConfinementFull {
		return false
	}
	for _, written := range l.in.Settings().Scratch {
		path, err := l.in.Parse(written)
		wanted := err == nil && !strings.ContainsAny(written, "*?[") && !within(path, writes)
		if wanted && l.in.CheckWalls(path, ports.Directory) == nil && tree.KindAt(path) == ports.Absent {
			err = tree.MakeFolders(path)
			made = made || err == nil
		}
	}
	return made
}

// namesFile guesses whether a missing path is meant as a file: go.sum is, and build, .cache and shop.egg-info/ are not.
func namesFile(written string) bool { return strings.LastIndexByte(hostpath.Base(written), '.') > 0 }

// prepare does what is left once the run is sure to start.
func (l *launch) prepare(ctx context.Context, run string, writes []project.Path) (command ports.Command, err error) {
	if l.asked {
		if err := l.engine.keeper.Store().Put(snapshotKey(l.in, l.name), l.survey.files.Encode()); err != nil {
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
func (l *launch) finish(ctx context.Context, record *runner.Record) {
	if l.lease != nil {
		settlement{l.engine, l.in, l.lease, record}.run()
	}
	if l.level == ports.ConfinementFull && l.noDraft != nil && record.Change != "" {
		record.Note(l.noDraft.Error())
	}
	if l.draft != nil {
		l.finishDraft(ctx, record)
	}
	record.Note(l.obstacles(*record)...)
}
