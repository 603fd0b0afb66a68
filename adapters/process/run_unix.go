//go:build linux || darwin

package process

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/hostkeep/hostkeep/ports"
)

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func run(ctx context.Context, command ports.Command, level ports.Confinement, own privateFolders, dog *watchdog) (int, error) {
	s, err := newSpec(command, level, own)
	if err != nil {
		return 0, err
	}
	return runSupervised(ctx, s, command, dog)
}

// runSupervised has a supervisor run the spec with the command's input and output.
func runSupervised(ctx context.Context, s *spec, command ports.Command, dog *watchdog) (int, error) {
	self, err := ownBinary()
	if err != nil {
		return 0, err
	}
	// The spec goes through the control pipe. The supervisor ends the tree when that pipe closes, as it also does if Hostkeep dies.
	theirControl, control, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer closeAll(theirControl, control)
	reports, theirReports, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer closeAll(reports, theirReports)

	var theirGateway, notifier *os.File
	if s.Gateway != nil {
		var stop func()
		if theirGateway, stop, err = openGateway(ctx, s.Gateway); err != nil {
			return 0, err
		}
		defer stop()
	}
	if s.Level == ports.ConfinementFull && s.Opened != nil {
		notifier = newNotifier()
		s.HasNotifier = notifier != nil
		defer func() { go notifier.Close() }()
	}

	cmd := exec.CommandContext(ctx, self)
	cmd.Args, cmd.Env, cmd.Dir = []string{supervisorName}, []string{}, "/"
	cmd.Stdin, cmd.Stdout, cmd.Stderr = command.Stdin, command.Stdout, command.Stderr
	cmd.ExtraFiles = []*os.File{theirControl, theirReports, theirGateway, notifier}
	cmd.Cancel, cmd.WaitDelay = control.Close, killTimeout
	// In a session of its own the tree has no terminal to read or to type into.
	cmd.SysProcAttr = detached()
	unshareNamespaces(cmd.SysProcAttr, s)
	err = cmd.Start()
	closeAll(theirControl, theirReports, theirGateway)
	if err != nil {
		return 0, fmt.Errorf("starting the supervisor: %w", withoutPath(err))
	}
	_ = gob.NewEncoder(control).Encode(s) // If this fails, the reports say so or lack a result.
	pid := cmd.Process.Pid
	stopWatching := dog.watch(func(limit int64) usage { return treeUsage(pid, limit) }, func() int64 { return unlinkedBytes(pid) })
	waitErr := cmd.Wait()
	stopWatching()
	// Neither a process out of our reach that holds the pipes, nor a cancellation that came too late, spoils a result.
	if errors.Is(waitErr, exec.ErrWaitDelay) || errors.Is(waitErr, ctx.Err()) {
		waitErr = nil
	}
	text, _ := io.ReadAll(reports)
	code, err := readReports(ctx, string(text), s, command.Program)
	if errors.Is(err, errNoResult) {
		return 0, fmt.Errorf("the program's supervisor ended early (%s), so it may have done part of its work", cmd.ProcessState)
	}
	return code, cmp.Or(err, waitErr)
}

// closeAll takes files that are nil or closed already, too.
func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

var errNoResult = errors.New("no result")

// readReports gives the result of a run from what its supervisor wrote.
func readReports(ctx context.Context, text string, s *spec, program ports.Program) (int, error) {
	group := 0
	for line := range strings.Lines(text) {
		word, detail, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		number, _ := strconv.Atoi(detail)
		switch word {
		case reportStarted:
			group = number
		case reportOpened:
			s.Opened(s.Hidden[number])
		case reportExited:
			return number, nil
		case reportEnded:
			if ctx.Err() != nil {
				return 0, ctx.Err()
			}
			return 128 + int(syscall.SIGTERM), nil
		case reportNotStarted:
			return 0, notStarted(program, syscall.Errno(number))
		case reportNotConfined:
			return 0, fmt.Errorf("%w: %s", ports.ErrCannotConfine, detail)
		case reportNoDraft:
			return 0, fmt.Errorf("%w: %w: %s", ports.ErrCannotConfine, ports.ErrNoDraft, detail)
		}
	}
	// The supervisor was killed. At the full level that has ended the tree, and the group's number is from another namespace.
	if group > 1 && s.Level != ports.ConfinementFull {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
	return 0, cmp.Or(ctx.Err(), errNoResult)
}

// notStarted adds advice to the errors that mislead when the program is a script.
func notStarted(program ports.Program, cause syscall.Errno) error {
	err := startError(program, cause)
	switch {
	case cause == syscall.ENOEXEC:
		return fmt.Errorf("%w; a script must begin with #!, with no byte order mark before it", err)
	case (cause == syscall.ENOENT || cause == syscall.EACCES) && executable(program.Path):
		interpreter := interpreterOf(program.Path)
		if strings.HasSuffix(interpreter, "\r") {
			return fmt.Errorf("%w; its #! line ends in CRLF, and must end in LF", err)
		}
		err = fmt.Errorf("%w; what it links to, or names in its #! line, cannot be run", err)
		return ports.InterpreterError{Err: err, Interpreter: interpreter}
	}
	return err
}

func interpreterOf(script string) string {
	file, err := os.OpenFile(script, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256))
	line, _, _ := strings.Cut(string(head), "\n")
	line, isScript := strings.CutPrefix(line, "#!")
	if !isScript {
		return ""
	}
	interpreter, _, _ := strings.Cut(strings.TrimLeft(line, " \t"), " ")
	return interpreter
}
