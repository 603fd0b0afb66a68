//go:build unix

package statedir

import (
	"fmt"
	"os"
	"syscall"
)

func makePrivate(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(folder)
	if err != nil {
		return err
	}
	if stat, known := info.Sys().(*syscall.Stat_t); known && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user; run Hostkeep as that user, or set HOSTKEEP_STATE_DIR to a folder of your own",
			folder)
	}
	if info.Mode().Perm()&0o077 == 0 {
		return nil
	}
	if err := checkOurs(folder); err != nil {
		return err
	}
	return os.Chmod(folder, 0o700)
}
