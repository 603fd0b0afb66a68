package ports

import (
	"context"
	"errors"
	"io"
	"slices"
)

// Errors that [Processes] reports. Match them with [errors.Is].
var (
	// ErrNoProgram means that no program of that name may be started.
	ErrNoProgram = errors.New("no such program")
	// ErrBatchArgument means that cmd.exe would read an argument of a batch file as more than text.
	ErrBatchArgument = errors.New("a batch file cannot take this argument safely")
	// ErrCannotConfine means that a command has a sandbox that could not be set up. It did not run.
	ErrCannotConfine = errors.New("cannot confine the program")

	// These mean that a command was ended for passing one of its [Limits], or for filling the disk before that.
	ErrMemoryLimit = errors.New("too much memory")
	ErrThreadLimit = errors.New("too many processes and threads")
	ErrDiskLimit   = errors.New("too much written")
	ErrDiskFull    = errors.New("the disk is nearly full")
)

// Processes is the only way in which Hostkeep starts another program. No shell
// is ever involved. Methods may be called from several goroutines.
type Processes interface {
	// Confinement is what a [Sandbox] gets on this machine. The first call may
	// start a process to find out, so it does not belong in start-up.
	Confinement() Confinement
	// Host describes the surroundings of Hostkeep's own process.
	Host() Host
	// SearchPath lists the folders of Hostkeep's PATH that are absolute and that
	// lie, links resolved, in none of the avoided folders.
	SearchPath(avoid []string) []string
	// Find looks a bare name up in SearchPath(avoid), and passes over a link
	// that leads into an avoided folder. An absolute path is taken as it is.
	Find(name string, avoid []string) (Program, error)

	// Run starts a command and waits for it. When it returns, every process that
	// the command started has ended and all output has been written; they also
	// end when Hostkeep dies. A program ended by signal n gives 128+n. When ctx
	// is done first, the error is ctx's.
	Run(ctx context.Context, command Command) (exitCode int, err error)
	// Launch starts a program and leaves it running, with no input or output.
	// The environment is exactly env.
	Launch(program Program, arguments, env []string) error
}

// Host describes where Hostkeep runs.
type Host struct {
	// System is "linux", "darwin" or "windows".
	System string
	// Home is the owner's home folder, links resolved. It may be empty.
	Home string
	// Env is Hostkeep's whole environment, secrets included, as NAME=value.
	Env []string
	// MemoryBytes is how much memory the machine has, or zero if that is not known.
	MemoryBytes int64
}

// Program is something that [Processes.Find] found.
type Program struct {
	// Path is the absolute path to start, and Target is the same with links resolved.
	Path, Target string
	// Leading are arguments that go before the command's own. On Windows, npm
	// is found as node.exe with npm's script here, which keeps cmd.exe out.
	Leading []string
	// Batch marks a Windows batch file, whose arguments cmd.exe interprets.
	Batch bool
}

// Argv is the whole argument list that starts the program with these arguments.
func (p Program) Argv(arguments []string) []string {
	return slices.Concat([]string{p.Path}, p.Leading, arguments)
}

// Command is one run of a program.
type Command struct {
	Program   Program
	Arguments []string
	// Dir is the absolute working folder.
	Dir string
	// Env is the whole environment, as NAME=value. Of two with one name, the later holds.
	Env []string
	// Private, when set, gives the command a home with a cache folder, which is
	// kept under this name between runs, and a temporary folder for this run.
	// The system's usual variables point to them, unless Env sets those.
	Private string
	// PrivateBase names another home, which is laid under this one as a read-only layer. The command's changes go
	// to its own home, and runs at the same time get separate copies of that. It needs a system that has drafts.
	PrivateBase string
	// PrivateStore is a path at which one more private folder is mounted, which is kept like the home. It is
	// for a package store whose path a tool writes into the project, such as pnpm's. It needs the full level.
	PrivateStore string

	// Stdin may be nil for no input. Reading it must not block, unless it is a pipe of package os, which the program is given itself.
	Stdin io.Reader
	// Stdout and Stderr get the output as it comes; nil drops it. If they are
	// the same writer, the order between the two is kept. After a failed write
	// the program sees a closed pipe, and Run returns the writer's error.
	Stdout, Stderr io.Writer

	// Sandbox is nil for full access. Where the level is [ConfinementNone], a
	// command that has one is [ErrCannotConfine].
	Sandbox *Sandbox
	// NoElevation keeps set-user-ID programs, such as sudo, from giving the
	// command more rights. Only Linux enforces it, and a Sandbox implies it.
	NoElevation bool
	// Limits, when set, also give the command a low priority, and make the system end it first when memory is short.
	Limits *Limits
}

// Limits bound a command with all that it starts. They are checked several times a second.
type Limits struct {
	// MemoryBytes leaves out files that are mapped or cached. macOS does not enforce it.
	MemoryBytes int64
	// DiskBytes covers what this run puts in its draft, its temporary folder and its home.
	DiskBytes int64
	// Threads counts every thread on Linux, and processes elsewhere.
	Threads int
}

// InterpreterError means that a program could not be started because what runs it is not there, or not in the sandbox.
type InterpreterError struct {
	Err error
	// Interpreter is the path in the program's #! line, or empty. It is not part of the message.
	Interpreter string
}

func (e InterpreterError) Error() string { return e.Err.Error() }

func (e InterpreterError) Unwrap() error { return e.Err }
