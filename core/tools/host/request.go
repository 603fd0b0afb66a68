package host

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/internal/lib/lazy"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// mostBytes is more than a person will read, and less than a command line on Windows can hold.
	mostBytes   = 16 << 10
	mostSeconds = int(runner.LongestTimeout / time.Second)
	// elevators are the programs that run another with more rights.
	elevators = "sudo sudoedit sudo-rs su doas pkexec run0 runas gsudo"
)

// A request is what a client asked to have run.
type request struct {
	// name goes into the journal, so it is never the client's text.
	name string
	// programs are tried in order.
	programs, arguments []string
	input               string
	common
}

func (r request) check(call *core.Call) error {
	words := strings.Join(slices.Concat(r.programs, r.arguments, []string{r.Directory}), " ")
	switch {
	case r.RequestID == "":
		return runner.ErrNoRequestID
	case len(words)+len(r.input) > mostBytes:
		return refusal.New(refusal.TooLarge,
			"the command and its input are over %d bytes, too much for the owner to read; ask for less at once", mostBytes)
	case strings.ContainsRune(words, 0):
		return refusal.New(refusal.InvalidArgument, "a command cannot hold NUL; remove it")
	case asksToElevate().MatchString(words + " " + r.input):
		return errElevation
	case r.TimeoutSeconds < 0 || r.TimeoutSeconds > mostSeconds:
		return refusal.New(refusal.InvalidArgument, "timeout_seconds is not between 1 and %d", mostSeconds)
	case r.Background && !runner.CanFollow(call):
		return refusal.New(refusal.Unavailable, "background needs modules.jobs, the scope jobs and a server that stays; leave it out")
	}
	return nil
}

// command settles exactly what would run. It has no effect.
func (r request) command(starter *programs.Starter) (ports.Command, error) {
	host := starter.Host()
	dir := cmp.Or(r.Directory, host.Home)
	if !isLocal(host, dir) {
		return ports.Command{}, refusal.New(refusal.InvalidPath, "directory must be an absolute path, on Windows with a drive letter")
	}
	program, err := r.find(starter)
	switch {
	case err != nil:
		return ports.Command{}, err
	case elevates(program.Path) || elevates(program.Target):
		return ports.Command{}, errElevation
	case program.Batch && len(r.arguments) > 0:
		return ports.Command{}, refusal.New(refusal.InvalidArgument,
			"cmd.exe could run a batch file's arguments as commands; name the program that the batch file starts, or run cmd itself")
	}
	command := ports.Command{Program: program, Arguments: r.arguments, Dir: dir, Env: starter.OwnerEnvironment(), NoElevation: true}
	if r.input != "" {
		command.Stdin = strings.NewReader(r.input)
	}
	return command, nil
}

// asksToElevate matches the option by which PowerShell's Start-Process asks for an administrator's rights.
var asksToElevate = lazy.Regexp(`(?i)-verb\W+runas`)

var errElevation = refusal.New(refusal.Denied, "Hostkeep never elevates; tell the owner what to run, and let them do it")

// find returns the first of the request's programs that is installed.
func (r request) find(starter *programs.Starter) (ports.Program, error) {
	for _, name := range r.programs {
		if elevates(name) {
			return ports.Program{}, errElevation
		}
		if name == "" || strings.ContainsAny(name, `/\:`) && !isLocal(starter.Host(), name) {
			return ports.Program{}, refusal.New(refusal.InvalidPath,
				"program must be a bare name or an absolute path, on Windows with a drive letter")
		}
		if program, err := starter.Program(name); !errors.Is(err, ports.ErrNoProgram) {
			return program, err
		}
	}
	return ports.Program{}, refusal.New(refusal.NotFound,
		"%s is not installed, not on Hostkeep's PATH or not executable; ask the owner where it is", hostpath.Base(r.programs[0]))
}

var driveLetter = lazy.Regexp(`^[A-Za-z]:[\\/]`)

// isLocal reports whether a path is absolute and not like \\server\share. Merely looking there, which
// happens before the owner is asked, would have Windows sign in to that server as them.
func isLocal(host ports.Host, path string) bool {
	if host.System == "windows" {
		return driveLetter().MatchString(path)
	}
	return strings.HasPrefix(path, "/")
}

func elevates(path string) bool {
	return slices.Contains(strings.Fields(elevators), strings.TrimSuffix(strings.ToLower(hostpath.Base(path)), ".exe"))
}
