package wiring

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/hostkeep/hostkeep/adapters/journal"
	"github.com/hostkeep/hostkeep/adapters/statedir"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/ports"
)

// State is the state folder and the journal.
type State struct {
	Store   ports.Store
	Journal ports.Journal

	config config.Config
	closers
}

// OpenState is for reading the journal. Unlike [Open], it adds no record and recovers nothing.
func OpenState(given config.Config) (*State, error) {
	c, err := config.Resolve(given)
	if err != nil {
		return nil, err
	}
	return openState(c, nil)
}

// openState opens the journal in the state folder, unless it is given another.
func openState(c config.Config, other ports.Journal) (*State, error) {
	store, err := statedir.Open(c.StateDir)
	if err != nil {
		return nil, err
	}
	if other != nil {
		return &State{store, other, c, closers{store.Close}}, nil
	}
	days, err := journal.Open(filepath.Join(c.StateDir, "journal"))
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return &State{store, days, c, closers{store.Close, days.Close}}, nil
}

// closers release what has been opened.
type closers []func() error

func (c *closers) onClose(release func() error) { *c = append(*c, release) }

// Close releases everything once, the last to be opened first.
func (c *closers) Close() (err error) {
	for _, release := range slices.Backward(*c) {
		err = errors.Join(err, release())
	}
	*c = nil
	return err
}
