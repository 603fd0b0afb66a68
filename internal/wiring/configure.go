package wiring

import (
	"errors"
	"slices"

	"go.uber.org/zap"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/notify"
	"github.com/hostkeep/hostkeep/ports"
)

// configured is what follows from one reading of the configuration.
type configured struct {
	config   config.Config
	projects []*project.Project
	// tasks are the owner's own, by project name.
	tasks map[string][]*tasks.Task
	// notifier is nil without a notify_url.
	notifier *notify.Notifier
	// notice names the settings that wait for a restart.
	notice string
}

// configure checks a resolved configuration, and starts nothing. Level is called only once tools are listed.
func configure(c config.Config, files ports.FileSystem, level func() ports.Confinement, logger *zap.Logger) (next *configured, err error) {
	next = &configured{config: c}
	if err := checkPacks(c); err != nil {
		return nil, err
	}
	if next.projects, err = openProjects(c, files, level, logger); err != nil {
		return nil, err
	}
	if next.tasks, err = openTasks(c, next.projects); err != nil {
		return nil, err
	}
	if c.NotifyURL != "" {
		next.notifier = notify.New(c.NotifyURL, func(err error) { logger.Warn("a notice was not sent", zap.Error(err)) })
	}
	return next, nil
}

// Close waits for a notice that is under way.
func (c *configured) Close() error {
	if c.notifier == nil {
		return nil
	}
	return c.notifier.Close()
}

// apply puts a configuration in force. After an error the earlier one still is.
func (k *Keeper) apply(next *configured, ownPaths []string) error {
	outside, err := k.outsideTools(next.config.Modules)
	if err != nil {
		return err
	}
	err = k.Reconfigure(core.Configuration{
		Projects: next.projects, Tools: slices.Concat(k.fixedTools, k.moduleTools(next.config), outside, k.options.Tools),
		Limits: coreLimits(next.config), OwnPaths: ownPaths, Notice: next.notice,
	})
	if err != nil {
		return err
	}
	k.current.Store(next)
	for _, in := range next.projects {
		if err := k.PackTrouble(in); err != nil {
			k.logger.Warn("a project goes without some tasks", zap.String("project", in.Name()), zap.Error(err))
		}
	}
	return nil
}

// reconfigure applies a configuration to a running keeper.
func (k *Keeper) reconfigure(given config.Config) error {
	c, err := config.Resolve(given)
	if err != nil {
		return err
	}
	// A state folder that waits for the restart must be out of reach already.
	own := ownPaths(c)
	notice := keepUntilRestart(&c, k.started, k.writeBytes)
	next, err := configure(c, k.files, k.Confinement, k.logger)
	if err != nil {
		return config.Blame(c, err)
	}
	next.notice = notice
	if notice != "" {
		k.logger.Warn(notice)
	}
	earlier := k.current.Load()
	if err := k.apply(next, own); err != nil {
		return config.Blame(c, errors.Join(err, next.Close()))
	}
	return earlier.Close()
}
