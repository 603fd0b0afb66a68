//go:build darwin || (linux && !amd64 && !arm64)

package process

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/hostkeep/hostkeep/ports"
)

func detectLevel(ports.Confinement) ports.Confinement { return ports.ConfinementNone }

func unshareNamespaces(*syscall.SysProcAttr, *spec) {}

func confine(*spec, openWatch) error { return errors.ErrUnsupported }

func openGateway(context.Context, *ports.Gateway) (*os.File, func(), error) {
	return nil, nil, errors.ErrUnsupported
}

func newNotifier() *os.File { return nil }

func (openWatch) opened() []int { return nil }

func takeDraft(ports.FolderDraft) (mapping, error) { return mapping{}, ports.ErrNoDraft }
