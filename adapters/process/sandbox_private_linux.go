//go:build amd64 || arm64

package process

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// sharedMemoryBytes bounds each folder of the new root that is kept in memory.
const sharedMemoryBytes = 512 << 20

// addPrivate adds what a fully confined command has of its own in place of the machine's.
func (n *pathNode) addPrivate(s *spec) {
	filesystem := func(kind string, options ...string) func() (int, error) {
		return func() (int, error) { return newFilesystem(kind, options...) }
	}
	inMemory := filesystem("tmpfs", "size="+strconv.Itoa(sharedMemoryBytes), "nr_inodes=65536")
	mounts := map[string]func() (int, error){
		sandboxTemp: inMemory, "/dev/shm": inMemory, "/dev/pts": filesystem("devpts", "ptmxmode=0666"),
	}
	if own := s.Private; own.Home.Host != "" {
		mounts[own.Temp.Inside] = func() (int, error) { return bindMount(unix.AT_FDCWD, own.Temp.Host, writable) }
		mounts[own.Home.Inside] = func() (int, error) { return own.mountHome("") }
		if store := n.at(own.Store.Inside, false); own.Store.Inside != "" && store.rule <= read {
			store.privateMount = func() (int, error) { return own.mountHome(storeSuffix) }
		}
		n.replace("/etc/passwd", userDatabase(own.Home.Inside, s.Env))
	}
	for name, mount := range mounts {
		if at := n.at(name, false); at.rule == inherit {
			at.privateMount = mount
		}
	}
	*n.at("/proc", false) = pathNode{privateMount: filesystem("proc"), mountReadOnly: true}
	for name, target := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2", "ptmx": "pts/ptmx",
	} {
		n.at("/dev/"+name, false).link = target
	}
}

// replace gives a file other content, if the command may read it at all.
func (n *pathNode) replace(name string, content []byte) {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		n.at(resolved, false).content = content
	}
}

// mountHome returns a mount of the home, or with storeSuffix of the store. If there is a base, it is an overlay on that.
func (p *privateFolders) mountHome(suffix string) (int, error) {
	if p.Base == "" {
		return bindMount(unix.AT_FDCWD, p.Home.Host+suffix, writable)
	}
	base, err := unix.Open(p.Base+suffix, handleFlags, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(base)
	return newOverlay(base, p.Home.Host+suffix, p.Work+"/"+workName+suffix)
}

// userDatabase is the machine's with another home for the owner, since Java and ssh go by it and not by HOME.
// An owner who is not in the file gets a line, because a command cannot reach the directory service that knows them.
func userDatabase(home string, env []string) []byte {
	const idField, homeField, fieldCount = 2, 5, 7
	id := strconv.Itoa(os.Geteuid())
	name := "owner"
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "USER="); ok && value != "" && !strings.ContainsAny(value, ":\n") {
			name = value
		}
	}
	machine, _ := os.ReadFile("/etc/passwd")
	var lines []byte
	found := false
	for line := range strings.Lines(string(machine)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), ":")
		if len(fields) == fieldCount && fields[idField] == id {
			fields[homeField], found = home, true
		}
		lines = fmt.Appendln(lines, strings.Join(fields, ":"))
	}
	if !found {
		lines = fmt.Appendf(lines, "%s:x:%s:%d::%s:/bin/sh\n", name, id, os.Getegid(), home)
	}
	return lines
}
