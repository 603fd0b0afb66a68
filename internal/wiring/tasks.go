package wiring

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hostkeep/hostkeep/adapters/process"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/core/tools/run"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/ports"
)

func newProcesses(c config.Config) ports.Processes {
	folder := filepath.Join(c.StateDir, "tasks", "private")
	process.Sweep(folder)
	return process.New(process.Options{Folder: folder})
}

// openEngine joins what starts programs and runs tasks.
func (k *Keeper) openEngine() (err error) {
	starter := programs.NewStarter(k.processes, k.Keeper)
	k.engine, err = tasks.NewEngine(k.Keeper, tasks.Options{Starter: starter, Files: k.files, Web: k.web, Tasks: k.tasksOf})
	return err
}

// tasksOf follows the configuration in force. The owner's tasks come first, so that no pack can take the place of one.
func (k *Keeper) tasksOf(in *project.Project) []*tasks.Task {
	ofPacks, _ := k.packTasks(in) // the owner is told at each start
	return slices.Concat(k.current.Load().tasks[in.Name()], ofPacks)
}

// Engine runs tasks.
func (k *Keeper) Engine() *tasks.Engine { return k.engine }

// Starter has the rules for starting a program.
func (k *Keeper) Starter() *programs.Starter { return k.engine.Runner().Starter }

// taskTools returns run_task and, if they are switched on, run_command and the tools for jobs.
func (k *Keeper) taskTools(c config.Config) []core.Tool {
	return run.Tools(k.engine, run.Options{
		Jobs: c.Modules.Jobs, Commands: c.Modules.Commands.Enabled(), CommandHosts: c.Modules.Commands.Hosts,
		CommandDefaults: func(in *project.Project) tasks.Defaults {
			defaults, _ := openDefaults(c, in.Name()) // They were checked with the tasks.
			return defaults
		},
	})
}

// tasksWrite reports whether one of a project's tasks can change its files. The level is asked for only if that depends on it.
func tasksWrite(given config.Project, level func() ports.Confinement) bool {
	writes := func(task tasks.Definition) bool { return len(task.Writes) > 0 || bool(task.Unconfined) }
	return slices.ContainsFunc(slices.Collect(maps.Values(given.Tasks)), writes) || len(given.Tasks) > 0 && level() == ports.ConfinementNone
}

// openTasks returns the owner's tasks by project name.
func openTasks(c config.Config, projects []*project.Project) (map[string][]*tasks.Task, error) {
	all := map[string][]*tasks.Task{}
	for _, p := range projects {
		defaults, err := openDefaults(c, p.Name())
		if err == nil && !defaults.IsZero() {
			_, err = openTask(c, p, "defaults", tasks.Definition{Run: []string{"true"}}, defaults, projects)
		}
		if err != nil {
			return nil, fmt.Errorf("projects.%s.task_defaults.%w", p.Name(), err)
		}
		given := c.Projects[p.Name()].Tasks
		for _, name := range slices.Sorted(maps.Keys(given)) {
			task, err := openTask(c, p, name, given[name], defaults, projects)
			if err != nil {
				return nil, fmt.Errorf("projects.%s.tasks.%s.%w", p.Name(), quote.Name(name), err)
			}
			all[p.Name()] = append(all[p.Name()], task)
		}
	}
	return all, nil
}

// openTask starts each error with the key that is wrong.
func openTask(c config.Config, in *project.Project, name string, definition tasks.Definition, defaults tasks.Defaults, projects []*project.Project) (_ *tasks.Task, err error) {
	definition.Run, definition.Env, definition.Defaults = slices.Clone(definition.Run), fromHome(definition.Env), defaults
	if len(definition.Run) > 0 {
		definition.Run[0] = system.FromHome(definition.Run[0])
	}
	if definition.Reads, err = locateReads(c, definition.Reads); err != nil {
		return nil, err
	}
	task, err := tasks.New(in, name, definition)
	if err != nil {
		return nil, err
	}
	const taken = "%s: port %d is Hostkeep's own; choose another, or change the listen setting"
	if slices.Contains(definition.Ports, int(c.Port())) {
		return nil, fmt.Errorf(taken, "ports", c.Port())
	}
	if local, _ := tasks.LocalPorts(definition.Hosts); slices.Contains(local, c.Port()) {
		return nil, fmt.Errorf(taken, "network", c.Port())
	}
	return task, task.CheckReads(projects...)
}

func openDefaults(c config.Config, name string) (defaults tasks.Defaults, err error) {
	defaults = c.Projects[name].TaskDefaults
	defaults.Env = fromHome(defaults.Env)
	defaults.Reads, err = locateReads(c, defaults.Reads)
	return defaults, err
}

func fromHome(given map[string]string) map[string]string {
	env := map[string]string{}
	for variable, value := range given {
		env[variable] = system.FromHome(value)
	}
	return env
}

func locateReads(c config.Config, given []string) (reads []string, err error) {
	for _, written := range given {
		path, err := system.Absolute(c.File, written)
		if err != nil || written == "" {
			return nil, fmt.Errorf("reads: %q is not a path", written)
		}
		// The sandbox needs the spelling that the task uses, and the check for other projects' secrets needs the real one.
		reads = append(reads, slices.Compact([]string{path, system.RealPath(path)})...)
	}
	return reads, nil
}
