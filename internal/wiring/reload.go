package wiring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"go.uber.org/zap"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/internal/config"
)

// reload applies a configuration that was read again, unless reading it failed, and logs the outcome.
func (k *Keeper) reload(next config.Config, err error) error {
	if err == nil {
		err = k.reconfigure(next)
	}
	if err != nil {
		k.logger.Error("calls are refused until the configuration is mended", zap.Error(err))
		return err
	}
	k.logger.Info("the configuration was read again")
	k.mcpServer().ToolsChanged()
	return nil
}

// reconfigure puts a configuration in force. After an error the earlier one still is.
func (k *Keeper) reconfigure(given config.Config) error {
	c, err := config.Resolve(given)
	if err != nil {
		return err
	}
	// A state folder that waits for the restart must be out of reach already.
	own := ownPaths(c)
	notice := keepUntilRestart(&c, k.started, k.writeBytes)
	next, err := configure(c, k.options.Files, k.Confinement)
	if err != nil {
		return config.Blame(c, err)
	}
	tools, err := k.tools(next)
	if err == nil {
		err = k.Reconfigure(core.Configuration{Projects: next.projects, Tools: tools, Limits: coreLimits(c), OwnPaths: own, Notice: notice})
	}
	if err != nil {
		return config.Blame(c, err)
	}
	next.notice = notice
	k.current.Store(next)
	if notice != "" {
		k.logger.Warn(notice)
	}
	k.warnAboutProjects()
	return nil
}

// keepUntilRestart puts back the settings that a running process cannot change, and says which of them differ.
func keepUntilRestart(next *config.Config, started config.Config, writeBytes int) (notice string) {
	var keys []string
	keep(&keys, "listen", &next.Listen, started.Listen)
	keep(&keys, "state_dir", &next.StateDir, started.StateDir)
	keep(&keys, "forward", &next.Forward, started.Forward)
	keep(&keys, "limits.undo_bytes", &next.Limits.UndoBytes, started.Limits.UndoBytes)
	keep(&keys, "limits.undo_days", &next.Limits.UndoDays, started.Limits.UndoDays)
	// It can be lowered at once, but the transports have sized their messages by it.
	if next.Limits.WriteBytes > writeBytes || next.Limits.WriteBytes == 0 {
		keep(&keys, "limits.write_bytes", &next.Limits.WriteBytes, started.Limits.WriteBytes)
	}
	if len(keys) == 0 {
		return ""
	}
	changed := strings.Join(keys, " and ")
	return "the change to " + changed + " in the configuration needs a restart of Hostkeep; the rest of it holds already"
}

func keep[T comparable](keys *[]string, key string, next *T, started T) {
	if *next != started {
		*keys, *next = append(*keys, key), started
	}
}

// Trouble says what keeps the configuration's file from being obeyed in full, or returns "".
func (k *Keeper) Trouble(ctx context.Context) string {
	if err := k.watcher.Refresh(ctx); err != nil {
		fault, _ := errors.AsType[config.Fault](err)
		return fmt.Sprintf("Clients are refused until you mend %s: %s", k.watcher.File, cmp.Or(fault.ForOwner, err.Error()))
	}
	if notice := k.current.Load().notice; notice != "" {
		return strings.ToUpper(notice[:1]) + notice[1:] + "."
	}
	return ""
}
