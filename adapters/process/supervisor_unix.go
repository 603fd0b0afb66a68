//go:build linux || darwin

package process

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/hostkeep/hostkeep/ports"
)

const (
	supervisorName = "hostkeep-supervisor"
	// The descriptors that the supervisor is started with, after the standard three.
	controlFD, reportFD, gatewayFD, notifierFD = 3, 4, 5, 6
	// niceness leaves a command about a quarter of a processor that the owner's programs want too.
	niceness = 5
	// grace lets a program that is told to end remove its lock files.
	grace = 500 * time.Millisecond
)

// The first words of a supervisor's report lines.
const (
	reportStarted     = "started"
	reportOpened      = "opened"
	reportExited      = "exited"
	reportEnded       = "ended"
	reportNotStarted  = "not-started"
	reportNotConfined = "not-confined"
	reportNoDraft     = "no-draft"
)

// This is an initializer, and not a function for main to call, because a
// program that forgot the call would run its own main, or its whole test suite,
// in the place of every command.
func init() { //nolint:gochecknoinits // See above.
	if len(os.Args) == 1 && os.Args[0] == supervisorName {
		supervise()
		syscall.Exit(0)
	}
}

// overlayError is why the overlay of a draft could not be mounted.
type overlayError struct{ error }

func report(word string, detail any) {
	_, _ = syscall.Write(reportFD, []byte(word+" "+strings.ReplaceAll(fmt.Sprint(detail), "\n", " ")+"\n"))
}

// openWatch has, for each inotify watch, the place in the spec's Hidden of the file that it watches. A nil one watches nothing.
type openWatch map[uint32]int

// supervise runs one spec, and ends the program's tree when the program exits or the control pipe closes.
func supervise() {
	syscall.CloseOnExec(controlFD)
	syscall.CloseOnExec(reportFD)
	control := bufio.NewReader(os.NewFile(controlFD, "control"))
	s := new(spec)
	err := gob.NewDecoder(control).Decode(s)
	if s.Limits != nil {
		lowerPriority(s)
	}
	if err == nil {
		err = prepareSupervisor()
	}
	if err != nil {
		report(reportNotConfined, err)
		return
	}
	stop := make(chan os.Signal, 2)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	var watch openWatch
	if s.HasNotifier {
		watch = openWatch{}
	}
	// Confinement applies to one thread and to what it starts. That thread ends with
	// its goroutine, so the supervisor itself stays out of the program's reach.
	started := make(chan int)
	go func() {
		runtime.LockOSThread()
		started <- startConfined(s, watch)
	}()
	pid := <-started
	if pid == 0 {
		return
	}
	go func() {
		_, _ = control.ReadByte()
		stop <- syscall.SIGHUP
	}()
	exited := make(chan int, 1)
	go func() { exited <- waitFor(pid) }()

	select {
	case code := <-exited:
		endTree(pid, s.Level)
		for _, index := range watch.opened() {
			report(reportOpened, index)
		}
		report(reportExited, code)
	case <-stop:
		killTree := snapshotTree()
		_ = syscall.Kill(-pid, syscall.SIGTERM)
		select {
		case <-exited:
		case <-time.After(grace):
			_ = syscall.Kill(pid, syscall.SIGKILL)
			<-exited
		}
		killTree()
		endTree(pid, s.Level)
		report(reportEnded, "")
	}
}

// startConfined confines the calling thread and starts the program from it. It reports
// how that went, and returns the program's process id, or zero if none was started.
func startConfined(s *spec, watch openWatch) int {
	var err error
	if s.Level != ports.ConfinementNone {
		err = confine(s, watch)
	} else if s.NoElevation {
		err = forbidElevation()
	}
	switch _, noDraft := errors.AsType[overlayError](err); {
	case noDraft:
		report(reportNoDraft, err)
		return 0
	case err != nil:
		report(reportNotConfined, err)
		return 0
	case len(s.Argv) == 0:
		report(reportExited, 0)
		return 0
	}
	if s.Limits != nil {
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, 0, niceness) // It fails if the priority is lower already.
	}
	// In a group of its own, the program's "kill 0" spares the supervisor.
	attributes := &syscall.ProcAttr{Dir: s.Dir, Env: s.Env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: true}}
	pid, err := syscall.ForkExec(s.Argv[0], s.Argv, attributes)
	if err != nil {
		errno, _ := errors.AsType[syscall.Errno](err)
		report(reportNotStarted, int(errno))
		return 0
	}
	report(reportStarted, pid)
	return pid
}

// waitFor collects adopted orphans until the program itself ends.
func waitFor(pid int) (exitCode int) {
	for {
		var status syscall.WaitStatus
		switch ended, err := syscall.Wait4(-1, &status, 0, nil); {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return -1
		case ended != pid:
		case status.Signaled():
			return 128 + int(status.Signal())
		default:
			return status.ExitStatus()
		}
	}
}
