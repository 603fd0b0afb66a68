//go:build unix

package run_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/hostkeep/hostkeep/adapters/journal"
	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/adapters/process"
	"github.com/hostkeep/hostkeep/adapters/statedir"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/files"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/core/tools/git"
	"github.com/hostkeep/hostkeep/core/tools/run"
	"github.com/hostkeep/hostkeep/ports"
)

// allowAll is the example's owner. A real approver shows the proposal to a person.
type allowAll struct{}

func (allowAll) Approve(_ context.Context, proposal ports.Proposal) (ports.Verdict, error) {
	fmt.Println("asked about", proposal.Concerns)
	return ports.Verdict{Decision: ports.AllowedOnce}, nil
}

// The families that start programs need the keeper, so they are made after it.
func Example_wiredByHand() {
	base := must(filepath.EvalSymlinks(must(os.MkdirTemp("", "hostkeep-example"))))
	defer os.RemoveAll(base)
	folder, state := must(os.MkdirTemp(base, "notes")), filepath.Join(base, "state")

	store := must(statedir.Open(state))
	defer store.Close()
	days := must(journal.Open(filepath.Join(state, "journal")))
	defer days.Close()
	notes := must(project.New(localfs.New(), project.Settings{Name: "notes", Root: folder}))
	ctx := context.Background()
	keeper := must(core.New(ctx, core.Options{
		Files: localfs.New(), Store: store, Journal: days, Approver: allowAll{}, Projects: []*project.Project{notes},
	}))
	defer keeper.Close()

	processes := process.New(process.Options{Folder: filepath.Join(state, "private")})
	starter := programs.NewStarter(processes, keeper)
	greet := must(tasks.New(notes, "greet", tasks.Definition{Run: []string{"echo", "hello"}}))
	engine := must(tasks.NewEngine(keeper, tasks.Options{
		Starter: starter, Files: localfs.New(),
		Tasks: func(*project.Project) []*tasks.Task { return []*tasks.Task{greet} },
	}))
	tools := slices.Concat(
		files.Tools(engine.Describe),
		git.Tools(git.Options{Starter: starter, Files: localfs.New(), StoreFolder: state}),
		run.Tools(engine, run.Options{}),
	)
	if err := keeper.SetTools(tools); err != nil {
		log.Fatal(err)
	}

	result := keeper.Call(ctx, core.Unrestricted("me"), "run_task", json.RawMessage(`{"task": "greet"}`))
	fmt.Print(result.Blocks[0].Text)
	// Output:
	// asked about greet
	// hello
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
