package tasks_test

import (
	"context"
	"encoding/json"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/adapters/journal"
	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/adapters/statedir"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/core/tools/run"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

// byHand is a keeper that is wired without the root package, with the task t.
type byHand struct {
	*core.Keeper
	engine  *tasks.Engine
	machine *stand
}

func wireByHand(t *testing.T, w *testkit.World, definition tasks.Definition, wrap func(ports.Store) ports.Store) byHand {
	store, err := statedir.Open(w.State)
	testkit.Must(t, err)
	days, err := journal.Open(filepath.Join(w.State, "journal"))
	testkit.Must(t, err)
	in, err := project.New(localfs.New(), project.Settings{Name: "demo", Root: w.Root})
	testkit.Must(t, err)
	machine := newStand(ports.ConfinementFull)
	keeper, err := core.New(t.Context(), core.Options{
		Files: localfs.New(), Store: wrap(store), Journal: days, Approver: machine,
		Projects: []*project.Project{in}, OwnPaths: []string{w.ConfigFile},
	})
	testkit.Must(t, err)
	t.Cleanup(func() { _, _, _ = keeper.Close(), days.Close(), store.Close() })
	task, err := tasks.New(in, "t", definition)
	testkit.Must(t, err)
	engine, err := tasks.NewEngine(keeper, tasks.Options{
		Starter: programs.NewStarter(machine, keeper), Files: localfs.New(),
		Tasks: func(*project.Project) []*tasks.Task { return []*tasks.Task{task} },
	})
	testkit.Must(t, err)
	testkit.Must(t, keeper.SetTools(run.Tools(engine, run.Options{})))
	return byHand{keeper, engine, machine}
}

func plainStore(store ports.Store) ports.Store { return store }

func (h byHand) run(t *testing.T) core.Result {
	return h.Call(t.Context(), core.Unrestricted("one"), "run_task", json.RawMessage(`{"task": "t"}`))
}

func TestADefinitionFromElsewhereIsAlwaysAskedFor(t *testing.T) {
	sameOnAllSystems(t)
	w := testkit.New(t)
	h := wireByHand(t, w, tasks.Definition{Run: []string{"x"}, AlwaysAsk: true, Origin: "a kit"}, plainStore)
	in, err := project.New(localfs.New(), project.Settings{Name: "demo", Root: w.Root, Approval: project.Auto})
	testkit.Must(t, err)
	testkit.Must(t, h.Reconfigure(core.Configuration{Projects: []*project.Project{in}, Tools: run.Tools(h.engine, run.Options{})}))
	testkit.Must(t, h.run(t).Err())
	asked := h.machine.asked
	if len(asked) != 1 || !strings.HasPrefix(asked[0].Subject, "task t ") || !slices.Contains(asked[0].Details, "Defined by: a kit") {
		t.Errorf("asked %+v", asked)
	}
}

func TestTheWallsOfATaskHoldWhenItIsWiredByHand(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a sandbox has Unix paths")
	}
	w := testkit.New(t)
	h := wireByHand(t, w, tasks.Definition{Run: []string{"x"}, Reads: []string{w.Base}}, plainStore)
	later := filepath.Join(w.Base, "config.yaml.1.bak")
	testkit.Must(t, h.Reconfigure(core.Configuration{
		Projects: h.Projects(core.Client{}), Tools: run.Tools(h.engine, run.Options{}), OwnPaths: []string{later},
	}))
	testkit.Must(t, h.run(t).Err())
	for _, own := range []string{w.State, w.ConfigFile, later} {
		if !slices.Contains(h.machine.commands[0].Sandbox.Hidden, own) {
			t.Errorf("%s is not hidden", own)
		}
	}
	inside := wireByHand(t, w, tasks.Definition{Run: []string{"x"}, Reads: []string{w.Path("link")}}, plainStore)
	if result := inside.run(t); result.Refusal != refusal.Unavailable {
		t.Errorf("reads inside the project gave %v", result.Err())
	}
}

// handingOver calls next as soon as a port's lock is free, as a process that waits for it would take it.
type handingOver struct {
	ports.Store
	next func()
}

func (h handingOver) Lock(ctx context.Context, key string, mode ports.LockMode) (func(), error) {
	unlock, err := h.Store.Lock(ctx, key, mode)
	if err != nil || !strings.HasPrefix(key, "tasks/ports/") {
		return unlock, err
	}
	return func() {
		unlock()
		h.next()
	}, nil
}

func TestAPortStaysReservedWhenAnotherProcessTakesItOver(t *testing.T) {
	sameOnAllSystems(t)
	const port = 7421
	w, server := testkit.New(t), tasks.Definition{Run: []string{"x"}, Ports: []int{port}}
	second := wireByHand(t, w, server, plainStore)
	var releaseSecond func()
	first := wireByHand(t, w, server, func(store ports.Store) ports.Store {
		return handingOver{store, func() { releaseSecond, _ = second.engine.ReservePort(t.Context(), port) }}
	})
	release, err := first.engine.ReservePort(t.Context(), port)
	testkit.Must(t, err)
	release()
	if result := second.run(t); result.Refusal != refusal.Unavailable {
		t.Errorf("a task on the reserved port gave %v", result.Err())
	}
	releaseSecond()
	testkit.Must(t, second.run(t).Err())
}
