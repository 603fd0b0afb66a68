//go:build linux || darwin

package posixfs

import (
	"errors"
	"io"
	"io/fs"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/internal/lib/disk"
	"github.com/hostkeep/hostkeep/ports"
)

// descriptor is used bare: an os.File costs several more system calls for each
// file, which a search of thousands would feel.
type descriptor struct{ fd int }

func openAt(in int, name string, flags int, mode uint32) (fd int, err error) {
	err = call(func() (err error) {
		fd, err = unix.Openat(in, name, flags, mode)
		return err
	})
	return fd, explainOpen(runtime.GOOS, flags, err)
}

// explainOpen recognises the privacy controls of macOS: they refuse a read with EPERM, where permissions give EACCES.
func explainOpen(system string, flags int, err error) error {
	if system == "darwin" && flags&unix.O_ACCMODE == unix.O_RDONLY && errors.Is(err, unix.EPERM) {
		return ports.ErrPrivacy
	}
	return err
}

// call repeats an interrupted system call, and puts its error in the port's terms.
func call(syscall func() error) error {
	for {
		//nolint:errorlint // system calls return bare numbers
		switch err := syscall(); err {
		case unix.EINTR:
		case unix.ELOOP:
			return ports.ErrLink
		case unix.ENOTDIR:
			return ports.ErrNotFolder
		case unix.EISDIR, unix.ENXIO, unix.ENODEV:
			return ports.ErrNotFile
		case unix.ENOTEMPTY:
			return ports.ErrNotEmpty
		case unix.ENAMETOOLONG, unix.EILSEQ:
			return ports.ErrBadName
		case unix.EBUSY, unix.ETXTBSY, unix.EWOULDBLOCK:
			return ports.ErrBusy
		case unix.EDEADLK:
			// This is how macOS refuses to download a file for a process that may not.
			return ports.ErrOffline
		case unix.EMFILE, unix.ENFILE:
			return ports.ErrTooManyOpen
		case unix.EXDEV:
			return ports.ErrOtherVolume
		default:
			return disk.Project.Explain(err)
		}
	}
}

func (d *descriptor) stat() (stat unix.Stat_t, err error) {
	err = call(func() error { return unix.Fstat(d.fd, &stat) })
	return stat, err
}

func (d *descriptor) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		err = call(func() error {
			n, err := unix.Write(d.fd, data[written:])
			written += max(n, 0)
			return err
		})
	}
	return written, err
}

func (d *descriptor) Sync() error { return call(func() error { return syncToDisk(d.fd) }) }

func (d *descriptor) Close() error {
	fd := d.fd
	if fd < 0 {
		return fs.ErrClosed
	}
	// The number is given out again at once, and must not be used by mistake.
	d.fd = -1
	return unix.Close(fd)
}

type file struct {
	descriptor
	info ports.Info
}

func (f *file) Info() ports.Info { return f.info }

func (f *file) ReadAt(into []byte, offset int64) (read int, err error) {
	for read < len(into) && err == nil {
		err = call(func() error {
			n, err := unix.Pread(f.fd, into[read:], offset+int64(read))
			read += max(n, 0)
			if n == 0 && err == nil {
				return io.EOF
			}
			return err
		})
	}
	return read, err
}
