package testkit

import (
	"errors"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/ports"
)

// OpenWithDrafts is Open for a test that needs the first project to have drafts. It skips
// also under CI where there are none, since no package can install a kernel's features.
// The session follows later calls of Configure.
func (w *World) OpenWithDrafts() *Session {
	w.T.Helper()
	s := w.Open(hostkeep.Options{Reload: func() (hostkeep.Config, error) { return hostkeep.LoadConfig(w.ConfigFile) }})
	if err := s.Keeper.Engine().CheckDraft(w.T.Context(), s.Keeper.Projects(s.Client)[0], nil); errors.Is(err, ports.ErrNoDraft) {
		w.T.Skip(err)
	}
	return s
}
