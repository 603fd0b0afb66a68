package core

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// Configuration is the part of [Options] that can be replaced while a keeper runs.
type Configuration struct {
	Projects []*project.Project
	Tools    []Tool
	// Limits replace the keeper's, but for UndoBytes and UndoFor, which stay as they were at the start.
	Limits Limits
	// OwnPaths are hidden beside those of the options.
	OwnPaths []string
	// Notice, when set, is a note on the first answer under this configuration.
	Notice string
}

// configuration is a Configuration that has been checked.
type configuration struct {
	Configuration
	noticeGiven atomic.Bool
	resolveOwn  sync.Once
	ownPlaces   []string
}

// Reconfigure makes every later call obey c, and also each call that has yet to take effect,
// such as one that waits for the owner. Running programs go on. After an error nothing has changed.
func (k *Keeper) Reconfigure(c Configuration) (err error) {
	if err := k.options.isolate(c.Projects, c.OwnPaths); err != nil {
		return err
	}
	if c.Tools, err = k.checkTools(c.Tools); err != nil {
		return err
	}
	c.Limits = c.Limits.withDefaults()
	c.Limits.UndoBytes, c.Limits.UndoFor = k.options.Limits.UndoBytes, k.options.Limits.UndoFor
	k.current.Store(&configuration{Configuration: c})
	return nil
}

// SetTools replaces [Options.Tools], for tools whose constructors need the keeper's log or history.
func (k *Keeper) SetTools(tools []Tool) (err error) {
	c := k.current.Load().Configuration
	if c.Tools, err = k.checkTools(tools); err == nil {
		k.current.Store(&configuration{Configuration: c})
	}
	return err
}

func (k *Keeper) checkTools(tools []Tool) ([]Tool, error) {
	tools = slices.Clone(tools)
	for i, tool := range tools {
		if tool.withHistory != nil {
			tool = tool.withHistory(k.history)
			tools[i] = tool
		}
		if tool.run == nil || tool.Name == "" {
			return nil, fmt.Errorf("tool %q needs a name, and must be made by Reader, Changer or Actor", tool.Name)
		}
		if tool.fault != nil {
			return nil, fmt.Errorf("tool %s: %w", tool.Name, tool.fault)
		}
		if slices.ContainsFunc(tools[:i], func(other Tool) bool { return other.Name == tool.Name }) {
			return nil, fmt.Errorf("two tools are called %s", tool.Name)
		}
	}
	return tools, nil
}

// isolate keeps the projects apart from each other, from the home folder and from the keeper's own files.
func (o Options) isolate(projects []*project.Project, alsoOwn []string) error {
	for i, p := range projects {
		if slices.ContainsFunc(projects[:i], func(other *project.Project) bool { return other.Name() == p.Name() }) {
			return fmt.Errorf("two projects are called %s", p.Name())
		}
	}
	return project.Isolate(projects, o.allOwnPaths(alsoOwn))
}

func (o Options) allOwnPaths(alsoOwn []string) []string {
	own := slices.Concat(o.OwnPaths, alsoOwn)
	for _, adapter := range []any{o.Store, o.Journal} {
		if located, able := adapter.(ports.Located); able {
			own = append(own, located.Locations()...)
		}
	}
	return own
}

// OwnPlaces returns where the keeper's own paths lead, and the links on their way. No confined program may read them.
func (k *Keeper) OwnPlaces() []string {
	now := k.current.Load()
	now.resolveOwn.Do(func() {
		machine := hostpath.Machine{Files: k.options.Files}.Cached()
		for _, path := range k.options.allOwnPaths(now.OwnPaths) {
			now.ownPlaces = append(now.ownPlaces, machine.Resolve(path).Places()...)
		}
		now.ownPlaces = slices.Compact(slices.Sorted(slices.Values(now.ownPlaces)))
	})
	return slices.Clone(now.ownPlaces)
}

// currentConfiguration runs [Options.Refresh] first. If that fails, it returns the last good configuration beside the refusal.
func (k *Keeper) currentConfiguration(ctx context.Context, client Client) (*configuration, error) {
	var err error
	if k.options.Refresh != nil {
		err = k.options.Refresh(ctx)
	}
	const unusable = "the configuration cannot be used until the owner mends it, which needs no restart"
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = ctx.Err()
	case client.Projects != nil:
		// The fault may name a project that this client is not to know of.
		err = refusal.New(refusal.Unavailable, "%s; `hostkeep doctor` shows them the fault", unusable)
	default:
		err = refusal.New(refusal.Unavailable, "%s: %v", unusable, err)
	}
	return k.current.Load(), err
}

// projectsOf returns a list of the caller's own, since a tool may sort or filter it.
func (c *configuration) projectsOf(client Client) []*project.Project {
	return slices.DeleteFunc(slices.Clone(c.Projects), func(p *project.Project) bool {
		return client.Projects != nil && !slices.Contains(client.Projects, p.Name())
	})
}

func (c *configuration) tool(name string) *Tool {
	if at := slices.IndexFunc(c.Tools, func(tool Tool) bool { return tool.Name == name }); at >= 0 {
		return &c.Tools[at]
	}
	return nil
}

// reauthorize checks a call that began under an earlier configuration against this one, and returns its project's new form.
func (c *configuration) reauthorize(client Client, name string, earlier *project.Project) (*project.Project, error) {
	projects, tool := c.projectsOf(client), c.tool(name)
	if tool == nil {
		return nil, refusal.New(refusal.Unavailable, "the owner has switched %s off; use a listed tool", name)
	}
	if err := tool.check(client, projects); err != nil || earlier == nil {
		return nil, err
	}
	for _, p := range projects {
		if p.Name() == earlier.Name() && p.Root() == earlier.Root() {
			p.Refresh()
			return p, nil
		}
	}
	return nil, refusal.New(refusal.UnknownProject, "the owner has removed or moved project %s; look at list_projects", earlier.Name())
}

// Later is for an effect that may come after the call has ended. It returns a function that gives
// the call's project as it is configured by then, or the refusal that the call would then meet.
func (c *Call) Later() func(context.Context) (*project.Project, error) {
	// The function must not read the call, which will have ended.
	keeper, client, tool, earlier, unlisted := c.keeper, c.Client, c.tool.Name, c.Project, c.unlisted
	return func(ctx context.Context) (*project.Project, error) {
		if unlisted != nil {
			return earlier, nil
		}
		now, err := keeper.currentConfiguration(ctx, client)
		if err != nil {
			return nil, err
		}
		return now.reauthorize(client, tool, earlier)
	}
}

func (c *Call) useConfiguration(now *configuration) {
	c.configuration = now
	c.Projects = now.projectsOf(c.Client)
	c.Limits = now.Limits
	c.Limits.AnswerBytes = payloadBytes(c.Limits.AnswerBytes)
}

// errReconfigured makes the dispatcher start a call again. No client sees it.
var errReconfigured = refusal.New(refusal.Conflict, "the configuration has changed; send the call again")

// followConfiguration runs before each attempt at an effect. If the configuration has changed, a call
// that has had no effect yet is started again, since its tool was built from the old settings.
func (c *Call) followConfiguration(ctx context.Context) error {
	if c.unlisted != nil {
		return nil
	}
	now, err := c.keeper.currentConfiguration(ctx, c.Client)
	if err != nil || now == c.configuration {
		return err
	}
	in, err := now.reauthorize(c.Client, c.tool.Name, c.Project)
	if err != nil {
		return err
	}
	c.useConfiguration(now)
	c.Project = in
	if c.record.Intent == "" {
		return errReconfigured
	}
	return nil
}
