package porttest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/ports"
)

var sandboxCases = []func(*harness){
	readsOnlyWhatIsNamed, writesOnlyWhatIsNamed, guardedPathsStayPut, privateFoldersInAHiddenOne, exactPathsFollowNoLink,
	holdsNothingOfTheCallers, reachesNoSocketOutside, tellsWhichHiddenFilesOpened, storeTakesTheMachinesPlace,
	limitedCommandYields, forwardsOnePortAndNoOther, offersAPortWhileItRuns,
}

// put makes files, named from the working folder, and returns their paths.
func (h *harness) put(names ...string) (paths []string) {
	h.Helper()
	for _, name := range names {
		path := filepath.Join(h.dir, name)
		h.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("content"), 0o600)))
		paths = append(paths, path)
	}
	return paths
}

// link makes a symbolic link, named from the working folder.
func (h *harness) link(name, target string) {
	h.Helper()
	h.must(os.Symlink(target, filepath.Join(h.dir, name)))
}

// ifFull marks an action for [harness.expect] as one that works only at the full level.
func (h *harness) ifFull(action string) string {
	if h.processes.Confinement() == ports.ConfinementFull {
		return "+" + action
	}
	return "-" + action
}

func readsOnlyWhatIsNamed(h *harness) {
	h.put("a", "deep/b", "vault/c", "../outside/secret", "../outside/lent/d")
	h.link("../outside/alias", "lent")
	h.link("door", "../outside/secret")
	h.link("peek", ".env")
	h.box.Writes = nil
	h.box.Reads = append(h.box.Reads, h.outside+"/alias", h.outside+"/absent")
	h.box.Hidden = append(h.put(".env", "deep/\xff.key", "../outside/lent/e"), h.dir+"/vault", h.dir+"/absent")
	h.expect("a", "+read|a", "+read|deep/b", "+list|.", "+read|../outside/alias/d", "+read|../outside/lent/d",
		"-read|.env", "-read|deep/\xff.key", "-read|vault/c", "-read|../outside/secret", "-read|../outside/alias/e",
		"-read|door", "-read|peek", "-read|/proc/self/cwd/.env", "-link|.env|$TMPDIR/x", "-read|/proc/1/root"+h.outside+"/secret")
}

func (h *harness) needsFull() {
	if h.processes.Confinement() != ports.ConfinementFull {
		h.Skip("this is for the full level")
	}
}

func tellsWhichHiddenFilesOpened(h *harness) {
	h.needsFull()
	var opened []string
	h.box.Hidden = h.put("left", "deep/.env", "other")
	h.box.Opened = func(hidden string) { opened = append(opened, hidden) }
	h.expect("", "+list|.", "-read|deep/.env", "-read|deep/.env")
	if len(opened) != 1 || opened[0] != h.box.Hidden[1] {
		h.Errorf("it opened %q", opened)
	}
}

func storeTakesTheMachinesPlace(h *harness) {
	h.needsFull()
	h.put("../outside/lent/store/owners")
	h.box.Reads = append(h.box.Reads, h.outside+"/lent", h.outside+"/lent/store")
	for _, store := range []string{h.outside + "/lent/store", h.outside + "/not/there"} {
		h.store, h.base = store, ""
		h.expect("task"+store, "-read|"+store+"/owners", "+write|"+store+"/kept")
		h.expect("task"+store, "+read|"+store+"/kept")
		h.expect("other", "-read|"+store+"/kept")
		h.base = "task" + store
		h.expect("command"+store, "+read|"+store+"/kept", "+write|"+store+"/planted")
		h.base = ""
		h.expect("task"+store, "-read|"+store+"/planted")
		h.expectAbsent(store + "/kept")
	}
}

func writesOnlyWhatIsNamed(h *harness) {
	h.put("a", "out/b", "../outside/c")
	h.box.Reads = append(h.box.Reads, h.outside)
	h.box.Writes = []string{h.dir + "/out"}
	h.expect("a", "+write|out/b", "+write|out/new", "+rename|out/new|out/newer", "+remove|out/b", "+write|/dev/null",
		"-write|a", "-truncate|a", "-remove|a", "-write|new", "-rename|a|out/a", "-link|a|out/a", "-rename|out|moved",
		"-write|../outside/c", "-write|../outside/new", "-write|/proc/self/comm")
	if h.processes.Confinement() == ports.ConfinementFull {
		inTemp := "/tmp/" + filepath.Base(filepath.Dir(h.dir)) + ".new"
		h.expect("", "-chmod|a", "-chmod|../outside/c", "+write|"+inTemp)
		h.expectAbsent(inTemp)
	}
}

func (h *harness) expectAbsent(path string) {
	h.Helper()
	if _, err := os.Stat(path); err == nil {
		h.Errorf("the command wrote to the machine's %s", path)
	}
}

func guardedPathsStayPut(h *harness) {
	h.put("a", "src/b", "control/hook", "up/other")
	h.link("pointer", "a")
	h.box.Protected = append(h.put("up/settings"), h.dir+"/control", h.dir+"/pointer")
	h.box.Hidden = h.put("above/vault/key")
	h.expect("a", "+write|a", "+write|src/new", "+write|up/other", "+read|control/hook", "+read|up/settings",
		h.ifFull("write|new"), h.ifFull("write|up/new"),
		"-write|control/hook", "-write|control/new", "-remove|control/hook", "-rename|control|moved", "-remove|pointer",
		"-write|up/settings", "-truncate|up/settings", "-remove|up/settings", "-rename|a|up/settings", "-link|up/settings|src/alias",
		"-rename|up|moved", "-rename|above|moved", "-rename|above/vault|above/moved", "-write|above/vault/key", "-remove|above/vault/key")
}

func privateFoldersInAHiddenOne(h *harness) {
	h.put("../outside/secret", "../beside")
	h.box.Reads = append(h.box.Reads, filepath.Dir(h.dir))
	h.box.Hidden = []string{h.outside}
	h.expect("a", "+read|../beside", "+write|$HOME/f", "-read|../outside/secret", "-write|../outside/new", "-rename|$HOME|$HOME.moved")
}

func exactPathsFollowNoLink(h *harness) {
	h.put("../outside/sub/a")
	h.link("door", h.outside)
	for _, name := range []string{"door", "door/sub", "absent"} {
		for verb, list := range map[string]*[]string{"writing": &h.box.Writes, "reading": &h.box.ExactReads} {
			*list = []string{filepath.Join(h.dir, name)}
			h.fails(h.command("echo", verb, name), ports.ErrCannotConfine)
			*list = nil
		}
	}
	h.box.ExactReads = []string{h.outside + "/sub"}
	h.expect("", "+read|../outside/sub/a", "-write|../outside/sub/a")
}

func holdsNothingOfTheCallers(h *harness) {
	if caller := os.Getpid(); caller > 1000 { // A smaller number could be the command's own in a new namespace.
		h.expect("", fmt.Sprintf("-read|/proc/%d/environ", caller), fmt.Sprintf("-list|/proc/%d/cwd/", caller))
	}
	status := h.output(h.command("status"))
	for _, line := range []string{"CapPrm:\t0000000000000000", "CapEff:\t0000000000000000", "CapAmb:\t0000000000000000", "NoNewPrivs:\t1"} {
		if !strings.Contains(status, line) {
			h.Errorf("no %q in %s", line, status)
		}
	}
}

func reachesNoSocketOutside(h *harness) {
	stream := func(network, address string) string {
		return "dial|" + network + "|" + h.listen(network, address).Addr().String()
	}
	tcp, named, abstract := stream("tcp", "127.0.0.1:0"), stream("unix", h.outside+"/socket"), stream("unix", "@"+h.outside)
	packets, err := net.ListenPacket("udp", "127.0.0.1:0")
	h.must(err)
	defer packets.Close()
	udp := "dial|udp|" + packets.LocalAddr().String()
	arrives := func(within time.Duration) bool {
		h.must(packets.SetReadDeadline(time.Now().Add(within)))
		_, _, err := packets.ReadFrom(make([]byte, 1))
		return err == nil
	}

	h.expect("a", "-"+tcp, "-"+named, "-"+abstract, h.ifFull(udp), h.ifFull("serve|tcp|127.0.0.1:0"), h.ifFull("serve|unix|own"))
	if arrives(50 * time.Millisecond) {
		h.Error("a datagram left the sandbox")
	}
	h.box.Network = true
	h.expect("a", "+"+tcp, "+"+udp, "-"+named, "-"+abstract)
	if !arrives(10 * time.Second) {
		h.Error("with the network on, no datagram came")
	}
	h.box = nil
	h.expect("a", "+"+named, "+"+abstract)
}
