//go:build amd64 || arm64

package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/internal/lib/disk"
	"github.com/hostkeep/hostkeep/ports"
)

// retryAfter is how long it is remembered that a folder cannot have a draft.
const retryAfter = time.Minute

var _ ports.Drafter = (*processes)(nil)

// A draft is the upper folder of an overlay, in a workspace.
type draft struct {
	*workspace
	// root is the folder that it is a draft of, until it has been run.
	root string
}

// draftCheck is the result of trying out a draft of a folder.
type draftCheck struct {
	err error
	at  time.Time
}

func (p *processes) CheckDraft(root string) error {
	if known, ok := p.draftChecks.Load(root); ok {
		if v, _ := known.(draftCheck); v.err == nil || time.Since(v.at) < retryAfter {
			return v.err
		}
	}
	err := p.tryDraft(root)
	p.draftChecks.Store(root, draftCheck{err, time.Now()})
	return err
}

func noDraft(reason string, details ...any) error {
	return fmt.Errorf("%w: "+reason, append([]any{ports.ErrNoDraft}, details...)...)
}

// tryDraft mounts an overlay of root in a trial run, and if that fails looks for a reason that the owner can act on.
func (p *processes) tryDraft(root string) error {
	var top unix.Stat_t
	if err := unix.Stat(root, &top); err != nil {
		return noDraft("the folder cannot be opened (%w)", err)
	}
	if int(top.Uid) != os.Geteuid() || int(top.Gid) != os.Getegid() {
		return noDraft("the folder belongs to another user or group than the one that runs Hostkeep")
	}
	d, err := p.NewDraft(root)
	if errors.Is(err, ports.ErrNoDraft) {
		return err
	} else if err != nil {
		return noDraft("%w", err)
	}
	defer d.Close()
	overlay, _ := takeDraft(d) // It is a new one of ours.
	// Without user attributes an overlay mounts all the same, and fails later.
	if err := unix.Setxattr(overlay.Host, "user.hostkeep", nil, 0); err != nil {
		return noDraft("the state folder's disk takes no user attributes (%w); set state_dir to a folder on a local disk", err)
	}
	err = trial(overlay)
	if err == nil {
		return nil
	}
	if mounted, found := mountInside(root); found {
		return noDraft("another filesystem is mounted inside the folder, at %q; unmount it, or serve a folder beside it", mounted)
	}
	var volume unix.Statfs_t
	if unix.Statfs(overlay.Host, &volume) == nil && volume.Type == unix.OVERLAYFS_SUPER_MAGIC {
		return noDraft("the state folder lies on an overlay itself, as in a container; set state_dir to a folder on a volume")
	}
	cause := err.Error()[strings.LastIndexByte(err.Error(), ':')+1:]
	return noDraft("the system refuses an overlay of this folder with its changes in the state folder (%s)", strings.TrimSpace(cause))
}

// mountInside returns a mount point below root, as a path from there.
func mountInside(root string) (string, bool) {
	table, _ := os.ReadFile("/proc/self/mounts")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(line, " "); len(fields) > 1 {
			if below, found := strings.CutPrefix(unescape.Replace(fields[1]), root+"/"); found {
				return below, true
			}
		}
	}
	return "", false
}

func (p *processes) NewDraft(root string) (ports.FolderDraft, error) {
	if p.level() != ports.ConfinementFull {
		return nil, noDraft("drafts need the level of confinement full, and this system gives %s", p.level())
	}
	w, err := p.storage.newWorkspace()
	if err != nil {
		return nil, fmt.Errorf("making a draft: %w", disk.State.Explain(withoutPath(err)))
	}
	return &draft{w, root}, nil
}

func (p *processes) OpenDraft(id string) (ports.FolderDraft, error) {
	if !state.IsID(id) {
		return nil, fs.ErrNotExist
	}
	w, err := p.storage.holdWorkspace(id, 0)
	if err != nil {
		return nil, withoutPath(err)
	}
	if !isKept(w.lock) {
		_ = w.Close()
		return nil, fs.ErrNotExist
	}
	return &draft{workspace: w}, nil
}

// takeDraft says where a draft is to be mounted. It does that only once, since an overlay that is never synced cannot be mounted twice.
func takeDraft(given ports.FolderDraft) (mapping, error) {
	d, ours := given.(*draft)
	if !ours || d.root == "" {
		return mapping{}, fmt.Errorf("%w: the draft is not a new one of this adapter", ports.ErrCannotConfine)
	}
	at := mapping{Host: d.path, Inside: d.root}
	d.root = ""
	return at, nil
}

func (d *draft) Changes() (ports.DraftFolder, error) {
	// The command may have closed the top folder.
	if err := d.parent.Chmod(filepath.Join(d.id, upperName), 0o700); err != nil {
		return nil, withoutPath(err)
	}
	return openDraftTop(filepath.Join(d.path, upperName))
}
