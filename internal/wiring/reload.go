package wiring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"go.uber.org/zap"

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

// keepUntilRestart puts back the settings that a running process cannot change, and says which of them differ.
func keepUntilRestart(next *config.Config, started config.Config, writeBytes int) (notice string) {
	var keys []string
	keep(&keys, "listen", &next.Listen, started.Listen)
	keep(&keys, "state_dir", &next.StateDir, started.StateDir)
	keep(&keys, "forward", &next.Forward, started.Forward)
	keep(&keys, "limits.undo_bytes", &next.Limits.UndoBytes, started.Limits.UndoBytes)
	keep(&keys, "limits.undo_days", &next.Limits.UndoDays, started.Limits.UndoDays)
	// The transports have sized their messages by it.
	if next.Limits.WriteBytes > writeBytes || next.Limits.WriteBytes == 0 {
		keep(&keys, "limits.write_bytes", &next.Limits.WriteBytes, started.Limits.WriteBytes)
	}
	if len(keys) == 0 {
		return ""
	}
	return fmt.Sprintf("the change to %s in the configuration needs a restart of Hostkeep; the rest of it holds already", strings.Join(keys, " and "))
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
