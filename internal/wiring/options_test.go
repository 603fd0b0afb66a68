package wiring_test

import (
	"io/fs"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/internal/wiring"
	"github.com/hostkeep/hostkeep/ports"
)

// closable is a filesystem that can be taken away.
type closable struct {
	ports.FileSystem
	closed bool
}

func (c *closable) OpenRoot(path string) (ports.Folder, error) {
	if c.closed {
		return nil, fs.ErrPermission
	}
	return c.FileSystem.OpenRoot(path)
}

func TestTheOwnersUndoLooksThroughTheEmbeddersFiles(t *testing.T) {
	w := testkit.New(t)
	w.Put("a", "old")
	disk := &closable{FileSystem: localfs.New()}
	s := w.Open(hostkeep.Options{Files: disk})
	id := s.OK("write_file", testkit.Map{"path": "a", "content": "new"}).Fact("change")
	// Planning on the machine's own filesystem would find this conflict.
	w.Put("a", "the owner's")
	disk.closed = true
	if result := s.Keeper.Undo(t.Context(), change.Undo{Change: id}, true); result.Refusal != refusal.Unavailable {
		t.Errorf("got %v", result.Err())
	}
}

func TestCheckFindsABadCollectorButNeedsNoCertificate(t *testing.T) {
	for forward, bad := range map[config.Forward]bool{
		{To: "logs.example.com"}:                             true,
		{To: "tcp://logs.example.com:514", CAFile: "ca.pem"}: true,
		// A restored configuration may come before the files that it names.
		{To: "tls://logs.example.com:6514", CAFile: "ca.pem"}: false,
	} {
		if _, err := wiring.Check(config.Config{StateDir: t.TempDir(), Forward: forward}); (err != nil) != bad {
			t.Errorf("%+v gave %v", forward, err)
		}
	}
}
