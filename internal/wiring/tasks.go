package wiring

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/ports"
)

// tasksWrite reports whether one of a project's tasks can change its files. The level is asked for only if that depends on it.
func tasksWrite(given config.Project, level func() ports.Confinement) bool {
	writes := func(task tasks.Definition) bool { return len(task.Writes) > 0 || bool(task.Unconfined) }
	all := slices.Collect(maps.Values(given.Tasks))
	return slices.ContainsFunc(all, writes) || len(all) > 0 && level() == ports.ConfinementNone
}

// addTasks checks a project's packs, task_defaults and tasks. It starts each error with the key that is wrong.
func (c *configured) addTasks(in *project.Project) (err error) {
	given := c.config.Projects[in.Name()]
	for _, id := range given.Packs {
		if err := packs.CheckID(id); err != nil {
			return fmt.Errorf("packs: %w", err)
		}
	}
	defaults := given.TaskDefaults
	defaults.Env = system.EnvFromHome(defaults.Env)
	defaults.Reads, err = locateReads(c.config, defaults.Reads)
	c.defaults[in.Name()] = defaults
	if err == nil && !defaults.IsZero() {
		err = c.checkDefaults(in)
	}
	if err != nil {
		return fmt.Errorf("task_defaults.%w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(given.Tasks)) {
		task, err := c.newTask(in, name, given.Tasks[name])
		if err != nil {
			return fmt.Errorf("tasks.%s.%w", quote.Name(name), err)
		}
		c.tasks[in.Name()] = append(c.tasks[in.Name()], task)
	}
	return nil
}

// newTask expands the paths in a definition, and checks it. The engine enforces the rules on ports and reads at
// each run; they are checked here so that the owner hears of a fault at once.
func (c *configured) newTask(in *project.Project, name string, definition tasks.Definition) (_ *tasks.Task, err error) {
	definition.Run, definition.Env = slices.Clone(definition.Run), system.EnvFromHome(definition.Env)
	definition.Defaults = c.defaults[in.Name()]
	if len(definition.Run) > 0 {
		definition.Run[0] = system.FromHome(definition.Run[0])
	}
	if definition.Reads, err = locateReads(c.config, definition.Reads); err != nil {
		return nil, err
	}
	task, err := tasks.New(in, name, definition)
	if err != nil {
		return nil, err
	}
	port := c.config.Port()
	const taken = "%s: port %d is Hostkeep's own; choose another, or change the listen setting"
	if slices.Contains(definition.Ports, int(port)) {
		return nil, fmt.Errorf(taken, "ports", port)
	}
	if local, _ := tasks.LocalPorts(definition.Hosts); slices.Contains(local, port) {
		return nil, fmt.Errorf(taken, "network", port)
	}
	if len(definition.Reads) == 0 {
		return task, nil // the reads of the defaults are checked once, since that is slow
	}
	return task, task.CheckReads(c.projects...)
}

// checkDefaults finds the faults in a project's task_defaults, by way of a task that has nothing else.
func (c *configured) checkDefaults(in *project.Project) error {
	task, err := c.newTask(in, "defaults", tasks.Definition{Run: []string{"true"}})
	if err != nil {
		return err
	}
	return task.CheckReads(c.projects...)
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

// tasksOf follows the configuration in force. The owner's tasks come first, so that no pack can take the place of one.
func (k *Keeper) tasksOf(in *project.Project) []*tasks.Task {
	ofPacks, _ := k.PackTasks(in) // warnAboutProjects has logged it
	return slices.Concat(k.current.Load().tasks[in.Name()], ofPacks)
}

// PackTasks returns the tasks of the packs that a project names. The error says why some are missing.
func (k *Keeper) PackTasks(in *project.Project) ([]*tasks.Task, error) {
	return k.packs.Tasks(in, k.Config().Projects[in.Name()].Packs)
}
