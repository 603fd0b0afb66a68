package porttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/ports"
)

// The helper, which the process suite starts as its program, is the test binary itself, sent to
// the same test with this variable set. So the suite needs no shell on any system.
const helperVariable = "PORTTEST_HELPER"

// runHelper does what the arguments after "--" say, and exits.
func runHelper(open func(folder string) ports.Processes) {
	split := slices.Index(os.Args, "--") + 1
	prefix, verb, args := os.Args[1:split], os.Args[split], os.Args[split+1:]
	self := func(args ...string) *exec.Cmd { return exec.Command(os.Args[0], slices.Concat(prefix, args)...) }
	selfIn := func(dir string, args ...string) ports.Command {
		return ports.Command{Program: ports.Program{Path: os.Args[0]}, Arguments: slices.Concat(prefix, args), Dir: dir, Env: os.Environ()}
	}
	switch verb {
	case "echo":
		fmt.Printf("%q", args)
	case "surroundings":
		dir, _ := os.Getwd()
		fmt.Println(strings.Join(append(os.Environ(), "dir="+dir), "\n"))
	case "status":
		status, _ := os.ReadFile("/proc/self/status")
		fmt.Printf("%s", status)
	case "copy":
		_, _ = io.Copy(os.Stdout, os.Stdin)
	case "alternate":
		for i := range 50 {
			fmt.Fprint([]io.Writer{os.Stdout, os.Stderr}[i%2], i%2)
		}
	case "exit":
		code, _ := strconv.Atoi(args[0])
		os.Exit(code)
	case "flood":
		for err := error(nil); err == nil; {
			_, err = os.Stdout.Write(bytes.Repeat([]byte("x"), 4096))
		}
	case "beat":
		ignoreRequestsToEnd()
		for range 6000 {
			if file, err := os.OpenFile(args[0], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
				_, _ = file.WriteString(".")
				_ = file.Close()
			}
			time.Sleep(5 * time.Millisecond)
		}
	case "orphan":
		// The child leaves our group, keeps our output open, and outlives us.
		child := self("beat", args[0])
		child.Stdout, child.SysProcAttr = os.Stdout, detached()
		if child.Start() != nil || !eventually(func() bool { return sizeOf(args[0]) > 0 }) {
			os.Exit(1)
		}
	case "linger":
		ignoreRequestsToEnd()
		child := self("orphan", args[0])
		child.Stdout = os.Stdout
		_ = child.Run()
		fmt.Println("begun")
		time.Sleep(30 * time.Second)
	case "call-linger":
		// This is a caller of the adapter, for the suite to kill. Its arguments are a folder, a heartbeat, and whether to confine.
		command := selfIn(args[0], "linger", args[1])
		if args[2] == "true" {
			command.Sandbox = &ports.Sandbox{Reads: systemFolders(os.Args[0]), Writes: []string{args[0]}}
		}
		_, _ = open(args[0]).Run(context.Background(), command)
	case "call-and-crash":
		// This caller dies while its draft is held and its temporary folder is in use.
		processes := open(args[0])
		drafter, _ := processes.(ports.Drafter)
		draft, _ := drafter.NewDraft(args[1])
		command := selfIn(args[1], "try", "write|leftover", "write|$TMPDIR/leftover")
		command.Private, command.Sandbox = "a", &ports.Sandbox{Reads: systemFolders(os.Args[0]), Draft: draft}
		var out []byte
		command.Stdout = writerFunc(func(p []byte) (int, error) {
			out = append(out, p...)
			if bytes.Count(out, []byte("\n")) == 2 {
				fmt.Printf("%s", out)
				os.Exit(1)
			}
			return len(p), nil
		})
		_, _ = processes.Run(context.Background(), command)
	case "in-child":
		_ = self(args...).Run()
	case "allocate":
		held := bytes.Repeat([]byte("x"), 128<<20)
		time.Sleep(time.Minute)
		fmt.Println(len(held))
	case "fill":
		// It keeps writing, since other programs may free as much space as it takes.
		file, err := os.Create(os.ExpandEnv(args[0]))
		if len(args) > 1 {
			_ = os.Remove(file.Name())
		}
		for i := 0; i < 600 && err == nil; i++ {
			_, err = file.Write(bytes.Repeat([]byte("x"), 256<<10))
			time.Sleep(50 * time.Millisecond)
		}
	case "spawn":
		for range 4 {
			_ = self("sleep").Start()
		}
		fallthrough
	case "sleep":
		time.Sleep(time.Minute)
	case "ask":
		for _, address := range args {
			fmt.Printf("%q\n", ask(address))
		}
	case "answer":
		listener, err := net.Listen("tcp", args[0])
		if err == nil {
			fmt.Println("listening")
			answer(listener)
		}
	case "try":
		for _, attempt := range args {
			fmt.Println(try(strings.Split(os.ExpandEnv(attempt), "|")))
		}
	}
	os.Exit(0)
}

// try performs an action, which is a verb and its operands, and gives nil if it worked.
// An empty file or folder counts as unread, since that is how a hidden one may look.
func try(action []string) error {
	switch name := action[1]; action[0] {
	case "read":
		content, err := os.ReadFile(name)
		if err == nil && len(content) == 0 {
			return errors.New("empty")
		}
		return err
	case "list":
		entries, err := os.ReadDir(name)
		if err == nil && len(entries) == 0 {
			return errors.New("empty")
		}
		return err
	case "write":
		return os.WriteFile(name, []byte("written"), 0o600)
	case "truncate":
		return os.Truncate(name, 0)
	case "chmod":
		return os.Chmod(name, 0o700)
	case "close":
		return os.Chmod(name, 0)
	case "mkdir":
		return os.MkdirAll(name, 0o700)
	case "nest":
		depth, err := strconv.Atoi(action[2])
		for ; depth > 0 && err == nil; depth-- {
			err = errors.Join(os.Mkdir(name, 0o700), os.Chdir(name))
		}
		return err
	case "symlink":
		return os.Symlink(name, action[2])
	case "clear":
		return os.RemoveAll(name)
	case "remove":
		return os.Remove(name)
	case "rename":
		return os.Rename(name, action[2])
	case "link":
		return os.Link(name, action[2])
	case "dial":
		connection, err := net.DialTimeout(name, action[2], 5*time.Second)
		if err == nil {
			_, err = connection.Write([]byte("x"))
		}
		return err
	case "serve":
		listener, err := net.Listen(name, action[2])
		if err != nil {
			return err
		}
		return try([]string{"dial", name, listener.Addr().String()})
	}
	return trySpecial(action)
}

func systemFolders(program string) []string {
	return []string{"/usr", "/lib", "/lib64", "/etc", "/nix/store", program}
}

func sizeOf(file string) int64 {
	info, err := os.Stat(file)
	if err != nil {
		return 0
	}
	return info.Size()
}
