package porttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/ports"
)

// Processes checks an implementation of [ports.Processes], at the level of
// confinement that it reports. open returns one that keeps its private folders
// in the given folder.
//
// The suite starts the test binary again as the program to run, so call it
// first thing in a top-level test that is not parallel.
func Processes(t *testing.T, open func(folder string) ports.Processes) {
	if os.Getenv(helperVariable) != "" {
		runHelper(open)
	}
	test := t.Name()
	unconfined := func(t *testing.T) *harness { return newHarness(t, test, open) }
	confined := func(t *testing.T) *harness {
		h := unconfined(t)
		h.box = &ports.Sandbox{Reads: systemFolders(h.program.Path), Writes: []string{h.dir}}
		return h
	}
	t.Run("Unconfined", func(t *testing.T) {
		runCases(t, unconfined, basicCases...)
		runCases(t, unconfined, findsNothingInAvoidedFolders, launches)
	})
	t.Run("Confined", func(t *testing.T) {
		if h := confined(t); h.processes.Confinement() == ports.ConfinementNone {
			h.fails(h.command("exit", "0"), ports.ErrCannotConfine)
			return
		}
		runCases(t, confined, slices.Concat(basicCases, sandboxCases)...)
		t.Run("Draft", func(t *testing.T) { runCases(t, confined, draftCases...) })
	})
}

// basicCases hold with and without a sandbox.
var basicCases = []func(*harness){
	argumentsStayText, environmentIsAsGiven, carriesInputAndOutput, reportsTheExitCode, missingProgramIsAnError, failedWriterStopsAFlood,
	keepsHomeButNotTemp, exitEndsTheTree, cancellingEndsTheTree, callersDeathEndsTheTree, limitsEndTheTree,
}

// harness is what one case works with.
type harness struct {
	*testing.T
	open      func(folder string) ports.Processes
	processes ports.Processes
	// program is the test binary, which acts as the helper when it is sent to the test of that name.
	program ports.Program
	test    string
	// dir is the helper's working folder, and outside is a folder beside it.
	dir, outside string
	// box, base and store are the Sandbox, PrivateBase and PrivateStore of the next commands.
	box         *ports.Sandbox
	base, store string
}

// folder is the one in which the adapter keeps its private folders.
func (h *harness) folder() string { return filepath.Join(h.outside, "private") }

func newHarness(t *testing.T, test string, open func(string) ports.Processes) *harness {
	h := &harness{T: t, test: test, open: open}
	// The path of t.TempDir is too long for a socket.
	top, err := os.MkdirTemp("", "case")
	h.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(top) })
	top, err = filepath.EvalSymlinks(top)
	h.must(err)
	h.dir, h.outside = filepath.Join(top, "work"), filepath.Join(top, "outside")
	h.must(errors.Join(os.Mkdir(h.dir, 0o700), os.Mkdir(h.outside, 0o700)))
	h.processes = open(h.folder())
	self, err := os.Executable()
	h.must(err)
	h.program, err = h.processes.Find(self, nil)
	h.must(err)
	return h
}

func (h *harness) must(err error) {
	h.Helper()
	succeed(h.T, err)
}

// command runs the helper. See [runHelper] for the arguments.
func (h *harness) command(args ...string) ports.Command {
	return ports.Command{
		Program: h.program, Arguments: append([]string{"-test.run=^" + h.test + "$", "--"}, args...), Dir: h.dir,
		Env: []string{helperVariable + "=1", "GORACE=atexit_sleep_ms=0"}, Sandbox: h.box, PrivateBase: h.base, PrivateStore: h.store,
	}
}

// caller is a helper that the adapter does not start, and that uses an adapter itself.
func (h *harness) caller(args ...string) *exec.Cmd {
	command := h.command(args...)
	caller := exec.CommandContext(h.Context(), h.program.Path, command.Arguments...)
	caller.Env = command.Env
	return caller
}

// fails runs a command that must give that error.
func (h *harness) fails(command ports.Command, want error) {
	h.Helper()
	_, err := h.processes.Run(h.Context(), command)
	wantError(h.T, fmt.Sprint(command.Arguments), err, want)
}

// output runs a command that must succeed.
func (h *harness) output(command ports.Command) string {
	h.Helper()
	var out bytes.Buffer
	command.Stdout, command.Stderr = &out, &out
	if code, err := h.processes.Run(h.Context(), command); code != 0 || err != nil {
		h.Fatalf("exit code %d, error %v, output %s", code, err, &out)
	}
	return out.String()
}

func argumentsStayText(h *harness) {
	args := []string{"", "a b", `"quoted" \`, "$(id); `id` & %OS% | *", "é\n😀", "-x"}
	if got := h.output(h.command(append([]string{"echo"}, args...)...)); got != fmt.Sprintf("%q", args) {
		h.Errorf("the program got %s", got)
	}
}

func environmentIsAsGiven(h *harness) {
	h.Setenv("PORTTEST_SECRET", "x")
	command := h.command("surroundings")
	command.Private = "a"
	command.Env = append(command.Env, "TWICE=1", "TWICE=2", "HOME=chosen")
	got := strings.Split(h.output(command), "\n")
	present := map[string]bool{"TWICE=2": true, "dir=" + h.dir: true, "TWICE=1": false, "PORTTEST_SECRET=x": false, "HOME=chosen": true}
	for line, want := range present {
		if slices.Contains(got, line) != want {
			h.Errorf("%s present: %v, in %q", line, !want, got)
		}
	}
}

func carriesInputAndOutput(h *harness) {
	if got := h.output(h.command("copy")); got != "" {
		h.Errorf("with no input the program read %q", got)
	}
	command, input := h.command("copy"), strings.Repeat("a\x00\r\n\xff", 100_000)
	command.Stdin = strings.NewReader(input)
	if got := h.output(command); got != input {
		h.Errorf("%d bytes came back as %d others", len(input), len(got))
	}
	if got := h.output(h.command("alternate")); got != strings.Repeat("01", 25) {
		h.Errorf("one writer for both streams got %q", got)
	}
	var stdout, stderr bytes.Buffer
	command = h.command("alternate")
	command.Stdout, command.Stderr = &stdout, &stderr
	_, err := h.processes.Run(h.Context(), command)
	if err != nil || stdout.String() != strings.Repeat("0", 25) || stderr.String() != strings.Repeat("1", 25) {
		h.Errorf("got %q and %q, error %v", &stdout, &stderr, err)
	}
}

func reportsTheExitCode(h *harness) {
	if code, err := h.processes.Run(h.Context(), h.command("exit", "42")); code != 42 || err != nil {
		h.Errorf("got %d, %v", code, err)
	}
}

func missingProgramIsAnError(h *harness) {
	command := h.command()
	command.Program = ports.Program{Path: filepath.Join(h.dir, "absent.exe")}
	if _, err := h.processes.Run(h.Context(), command); !errors.Is(err, os.ErrNotExist) || strings.Contains(err.Error(), h.dir) {
		h.Errorf("got %v", err)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func failedWriterStopsAFlood(h *harness) {
	command := h.command("flood")
	command.Stdout = writerFunc(func([]byte) (int, error) { return 0, io.ErrShortWrite })
	h.fails(command, io.ErrShortWrite)
}

func keepsHomeButNotTemp(h *harness) {
	h.expect("a", "+write|$HOME/f", "+write|$XDG_CACHE_HOME/f", "+write|$TMPDIR/f")
	h.expect("a", "+read|$HOME/f", "+read|$XDG_CACHE_HOME/f", "-read|$TMPDIR/f")
	h.expect("b", "-read|$HOME/f", "-read|$XDG_CACHE_HOME/f")
}

// expect has the helper, with the private home of that name, [try] each action.
// One must work if it starts with "+", and fail if with "-".
func (h *harness) expect(private string, actions ...string) {
	h.Helper()
	args := []string{"try"}
	for _, action := range actions {
		args = append(args, action[1:])
	}
	command := h.command(args...)
	command.Private = private
	results := strings.Split(strings.TrimSpace(h.output(command)), "\n")
	if len(results) != len(actions) {
		h.Fatalf("%d actions gave %q", len(actions), results)
	}
	for i, action := range actions {
		if (results[i] == "<nil>") != (action[0] == '+') {
			h.Errorf("%s gave %s", action, results[i])
		}
	}
}

// heartbeat is a file that grows for as long as a child of the helper lives.
func (h *harness) heartbeat() string { return filepath.Join(h.dir, "heart") }

func (h *harness) heartbeatStopped() bool {
	before := sizeOf(h.heartbeat())
	time.Sleep(150 * time.Millisecond)
	return before > 0 && sizeOf(h.heartbeat()) == before
}

func exitEndsTheTree(h *harness) {
	h.output(h.command("orphan", h.heartbeat()))
	if !h.heartbeatStopped() {
		h.Error("a child outlived the command")
	}
}

func cancellingEndsTheTree(h *harness) {
	ctx, cancel := context.WithCancel(h.Context())
	defer cancel()
	command := h.command("linger", h.heartbeat())
	command.Stdout = writerFunc(func(p []byte) (int, error) { cancel(); return len(p), nil })
	_, err := h.processes.Run(ctx, command)
	wantError(h.T, "a cancelled run", err, context.Canceled)
	if !h.heartbeatStopped() {
		h.Error("a child outlived the command")
	}
}

func callersDeathEndsTheTree(h *harness) {
	caller := h.caller("call-linger", h.dir, h.heartbeat(), strconv.FormatBool(h.box != nil))
	h.must(caller.Start())
	began := eventually(func() bool { return sizeOf(h.heartbeat()) > 0 })
	h.must(caller.Process.Kill())
	_ = caller.Wait()
	// Left alone, the heartbeat would go on for half a minute.
	killed := time.Now()
	if !began || !eventually(h.heartbeatStopped) || time.Since(killed) > 20*time.Second {
		h.Errorf("a child outlived the caller (began: %v)", began)
	}
}

func findsNothingInAvoidedFolders(h *harness) {
	file := "tool"
	if runtime.GOOS == "windows" {
		file += ".exe"
	}
	good, alias, linking := filepath.Join(h.outside, "good"), filepath.Join(h.outside, "alias"), filepath.Join(h.outside, "linking")
	h.must(errors.Join(os.Mkdir(good, 0o700), os.Mkdir(linking, 0o700)))
	for _, folder := range []string{h.dir, good} {
		h.must(os.WriteFile(filepath.Join(folder, file), nil, 0o700))
	}
	// Where links cannot be made, these two entries just hold nothing.
	_ = os.Symlink(h.dir, alias)
	_ = os.Symlink(filepath.Join(h.dir, file), filepath.Join(linking, file))
	h.Chdir(h.dir)
	h.Setenv("PATH", strings.Join([]string{".", "", h.dir, alias, linking, good}, string(os.PathListSeparator)))

	avoid := []string{h.dir}
	if got := h.processes.SearchPath(avoid); !slices.Equal(got, []string{linking, good}) {
		h.Errorf("the search path is %q", got)
	}
	if got, err := h.processes.Find("tool", avoid); err != nil || got.Path != filepath.Join(good, file) {
		h.Errorf("found %v, %v", got, err)
	}
	if got, err := h.processes.Find(filepath.Join(h.dir, "tool"), avoid); err != nil || got.Path != filepath.Join(h.dir, file) {
		h.Errorf("by its path found %v, %v", got, err)
	}
	for _, name := range []string{"absent", "./tool", "../good/tool", "", h.dir} {
		_, err := h.processes.Find(name, avoid)
		wantError(h.T, strconv.Quote(name), err, ports.ErrNoProgram)
	}
}

func launches(h *harness) {
	command := h.command("try", "write|"+h.heartbeat())
	h.must(h.processes.Launch(h.program, command.Arguments, command.Env))
	if !eventually(func() bool { return sizeOf(h.heartbeat()) > 0 }) {
		h.Error("the program did not run")
	}
}
