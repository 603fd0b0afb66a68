package process

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/ports"
)

// Where a fully confined command finds its own folders. The names are short, since programs put
// sockets there, and always the same, since package managers note where their stores are.
const (
	sandboxHome = "/hostkeep-home"
	sandboxTemp = "/tmp"
	// spareTemp is for a sandbox that names the machine's /tmp.
	spareTemp = "/hostkeep-temp"
)

const (
	cacheName = ".cache"
	// storeSuffix turns the path of a home into that of its store.
	storeSuffix = "-store"
)

// A mapping is a folder's path on the machine, and the path at which a command finds it.
type mapping struct{ Host, Inside string }

// privateFolders are a command's own. It cannot change the folders above them, so it cannot
// replace one by a link for the next run. The exported fields are sent to the supervisor.
type privateFolders struct {
	Home, Temp, Store mapping
	// Base, when set, is a home that shows through Home. Its store shows through Store.
	Base string
	// Work is the path of the workspace, which has room for the overlays of this run.
	Work string

	workspace *workspace
	// slot, when set, is the lock on the copy of the home that this run uses.
	slot *os.File
}

// create makes the folders that the command asks for. They must be released, also after an error.
func (p *privateFolders) create(in storage, command ports.Command, level ports.Confinement) (err error) {
	if p.workspace, err = in.newWorkspace(); err != nil {
		return err
	}
	p.Work = p.workspace.path
	if command.Private == "" {
		return nil
	}
	p.Home.Host, p.Temp.Host = p.workspace.useHome(command.Private), filepath.Join(p.Work, "tmp")
	if level != ports.ConfinementFull {
		p.Home.Inside, p.Temp.Host = shortPaths(p.Home.Host, p.Temp.Host, p.workspace.id)
		p.Temp.Inside = p.Temp.Host
	} else if err := p.prepareMounts(command); err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(p.Home.Host, 0o700), os.Mkdir(p.Temp.Host, 0o700)); err != nil {
		return err
	}
	_ = os.Mkdir(filepath.Join(p.Home.Host, cacheName), 0o700) // An earlier run may have put anything there.
	return nil
}

// prepareMounts is the part of create for the full level, which alone has a base and a store.
func (p *privateFolders) prepareMounts(command ports.Command) (err error) {
	p.Home.Inside, p.Temp.Inside = sandboxHome, sandboxTemp
	if box := command.Sandbox; slices.Contains(slices.Concat(box.Reads, box.ExactReads, box.Writes, []string{command.Dir}), sandboxTemp) {
		p.Temp.Inside = spareTemp
	}
	if command.PrivateBase != "" {
		p.Base = p.workspace.useHome(command.PrivateBase)
		p.Home.Host, p.slot, err = takeSlot(p.Home.Host)
		if err = errors.Join(err, os.MkdirAll(p.Base, 0o700)); err != nil {
			return err
		}
	}
	if command.PrivateStore == "" {
		return nil
	}
	p.Store = mapping{Host: p.Home.Host + storeSuffix, Inside: command.PrivateStore}
	if p.Base != "" {
		err = os.MkdirAll(p.Base+storeSuffix, 0o700)
	}
	return errors.Join(err, os.MkdirAll(p.Store.Host, 0o700))
}

func (p *privateFolders) release() {
	if p.slot != nil {
		dropLock(p.slot)
	}
	if p.workspace != nil {
		_ = p.workspace.Close() // The next sweep tries again.
	}
}

// A home is removed when no run has used it for unusedFor. The time of the file usedName beside it is that of its last use.
const (
	unusedFor = 30 * 24 * time.Hour
	usedName  = "used"
)

// homeNameBytes is how much of the digest of a home's name makes the name of its folder.
const homeNameBytes = 12

// useHome returns the path of a home, which need not exist, and notes that it is used now.
func (w *workspace) useHome(name string) string {
	digest := sha256.Sum256([]byte(name))
	folder := filepath.Join(filepath.Dir(w.parent.Name()), hex.EncodeToString(digest[:homeNameBytes]))
	markUsed(folder)
	return filepath.Join(folder, "home")
}

func markUsed(folder string) {
	_ = os.WriteFile(filepath.Join(folder, usedName), []byte("\n"), 0o600) // For a new home this fails, and the next sweep does it.
}

func (s storage) sweepHomes() {
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		if digest, err := hex.DecodeString(entry.Name()); err != nil || len(digest) != homeNameBytes {
			continue
		}
		folder := filepath.Join(string(s), entry.Name())
		if mark, err := os.Stat(filepath.Join(folder, usedName)); err != nil {
			markUsed(folder)
		} else if time.Since(mark.ModTime()) > unusedFor {
			s.removeHome(folder)
		}
	}
}

// removeHome first moves it out of the way, so that no run finds half a cache. The next sweep tries again what fails.
func (s storage) removeHome(folder string) {
	if w, err := s.newWorkspace(); err == nil {
		_ = os.Rename(folder, filepath.Join(w.path, "home"))
		_ = w.Close()
	}
}

// takeSlot holds the first of a home's copies that no run is using, because two overlays cannot share an upper folder.
func takeSlot(home string) (folder string, lock *os.File, err error) {
	if err := os.MkdirAll(filepath.Dir(home), 0o700); err != nil {
		return "", nil, err
	}
	parent, err := os.OpenRoot(filepath.Dir(home))
	if err != nil {
		return "", nil, err
	}
	defer parent.Close()
	for slot := 1; ; slot++ {
		folder = fmt.Sprintf("%s-%d", home, slot)
		if lock, err = takeLock(parent, filepath.Base(folder)+lockSuffix, os.O_CREATE); !errors.Is(err, ports.ErrBusy) {
			return folder, lock, err
		}
	}
}

func (p *privateFolders) variables() []string {
	home, temp := p.Home.Inside, p.Temp.Inside
	if home == "" {
		return nil
	}
	cache := filepath.Join(home, cacheName)
	env := []string{"HOME=" + home, "XDG_CACHE_HOME=" + cache, "TMPDIR=" + temp}
	if runtime.GOOS == "windows" {
		env = append(env, "USERPROFILE="+home, "APPDATA="+home, "LOCALAPPDATA="+cache, "TEMP="+temp, "TMP="+temp)
	}
	return env
}
