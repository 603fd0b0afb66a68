//go:build linux || darwin

package process

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/hostkeep/hostkeep/adapters/internal/tree"
)

// shortFolder returns a folder with a short and plain path that only the owner can use, or "" if there is none.
// Unlike /tmp, /var/tmp is on a disk. Its sticky bit keeps others from replacing the folder once it is ours.
func shortFolder(create bool) string {
	shared, err := filepath.EvalSymlinks("/var/tmp")
	if err != nil {
		return ""
	}
	folder := filepath.Join(shared, "hostkeep-"+strconv.Itoa(os.Geteuid()))
	if create {
		_ = os.Mkdir(folder, 0o700) // Whether it is there, and whose, is looked at next.
	}
	info, err := os.Lstat(folder)
	if err != nil || info.Mode()&(fs.ModeType|fs.ModePerm) != fs.ModeDir|0o700 {
		return ""
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != os.Geteuid() {
		return ""
	}
	return folder
}

// shortPaths is for a command that sees the machine's own paths. The state folder's is too long for
// a socket, and on macOS holds a space. It returns another path for the home, and where to make the temporary folder.
func shortPaths(home, temp, id string) (string, string) {
	short := shortFolder(true)
	if short == "" {
		return home, temp
	}
	if strings.Contains(home, " ") {
		digest := sha256.Sum256([]byte(home))
		link := filepath.Join(short, "home-"+hex.EncodeToString(digest[:6]))
		_ = os.Symlink(home, link) // It is there from the second run on.
		if target, _ := os.Readlink(link); target == home {
			home = link
		}
	}
	return home, filepath.Join(short, id)
}

func removeShortTemp(id string) error {
	short := shortFolder(false)
	if short == "" {
		return nil
	}
	parent, err := os.OpenRoot(short)
	if err != nil {
		return err
	}
	defer parent.Close()
	return tree.Remove(parent, id)
}
