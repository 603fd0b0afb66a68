package statedir

import (
	"errors"
	"io/fs"
	"runtime"
	"syscall"
	"time"
)

// retryWhileShared repeats a call for two seconds while Windows refuses it because a
// virus scanner, or another Hostkeep that reads the value, has the file open.
func retryWhileShared(try func() error) error {
	const sharingViolation = syscall.Errno(32)
	err := try()
	for waited := time.Duration(0); runtime.GOOS == "windows" && waited < 2*time.Second; {
		if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, sharingViolation) {
			break
		}
		pause := min(waited+time.Millisecond, 50*time.Millisecond)
		time.Sleep(pause)
		waited += pause
		err = try()
	}
	return err
}
