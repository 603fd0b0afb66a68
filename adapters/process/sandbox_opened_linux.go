//go:build amd64 || arm64

package process

import (
	"encoding/binary"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// The supervisor learns which hidden files a command opens by watching their masks with inotify.
// That only serves to explain a failure, so on a system that has no watch to spare it goes without.

// newNotifier is called by Hostkeep, which also closes it. The last close waits for the
// kernel for many milliseconds, and in the supervisor that would delay every run.
func newNotifier() *os.File {
	fd, _ := unix.InotifyInit1(unix.IN_CLOEXEC)
	return os.NewFile(uintptr(fd), "notifier")
}

// add needs the machine's /proc as the working folder.
func (w openWatch) add(mask, index int) {
	if w == nil {
		return
	}
	if watch, err := unix.InotifyAddWatch(notifierFD, "self/fd/"+strconv.Itoa(mask), unix.IN_OPEN|unix.IN_ONESHOT); err == nil {
		w[uint32(watch)] = index
	}
}

func (w openWatch) opened() (indexes []int) {
	const mostReported = 64
	if w == nil || unix.SetNonblock(notifierFD, true) != nil {
		return nil
	}
	// Each opening gives two events: itself, and the end of its watch.
	events := make([]byte, 2*mostReported*unix.SizeofInotifyEvent)
	size, _ := unix.Read(notifierFD, events)
	for at := 0; at+unix.SizeofInotifyEvent <= size; at += unix.SizeofInotifyEvent {
		index, known := w[binary.NativeEndian.Uint32(events[at:])]
		if known && binary.NativeEndian.Uint32(events[at+4:])&unix.IN_OPEN != 0 {
			indexes = append(indexes, index)
		}
	}
	return indexes
}
