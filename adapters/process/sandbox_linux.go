//go:build amd64 || arm64

package process

import (
	"context"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/ports"
)

// There are two levels of confinement. Both drop every capability and apply Landlock and a seccomp filter.
//
//   - The full level also has namespaces of its own: user, mount, process, IPC and, unless the network is allowed, network.
//     Its root is a new one, into which only the sandbox's paths are mounted.
//   - The partial level is for systems that allow no user namespace. Landlock alone keeps it from other paths.

// detectLevel tries the full level for real, since a system can allow a user
// namespace and then refuse what is done inside it, as Ubuntu does.
func detectLevel(ceiling ports.Confinement) ports.Confinement {
	version := landlockVersion()
	if ceiling == ports.ConfinementNone || version == 0 || !seccompAvailable() {
		return ports.ConfinementNone
	}
	if ceiling != ports.ConfinementPartial && trial(mapping{}) == nil {
		return ports.ConfinementFull
	}
	// With no read-only mounts, an older Landlock would let a program empty any file.
	if version < landlockTruncates {
		return ports.ConfinementNone
	}
	return ports.ConfinementPartial
}

// trial sets up the full level, with a draft's overlay if one is given, and starts nothing.
func trial(overlay mapping) error {
	_, err := runSupervised(context.Background(), &spec{Level: ports.ConfinementFull, Overlay: overlay}, ports.Command{}, nil)
	return err
}

// unshareNamespaces makes the supervisor of a fully confined command the first process of new namespaces, under the
// owner's user and group ids. Its capabilities there are for building the sandbox, and the program gets none of them.
func unshareNamespaces(attributes *syscall.SysProcAttr, s *spec) {
	if s.Level != ports.ConfinementFull {
		return
	}
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if !s.Network {
		attributes.Cloneflags |= unix.CLONE_NEWNET
	}
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP,
		// An overlay copies files with the rights of whoever mounted it, once it has checked the command's own.
		unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_CHOWN,
	}
}

// confine restricts the calling thread, and all that it starts, for good.
func confine(s *spec, watch openWatch) error {
	paths, err := newPathTree(s)
	if err != nil {
		return err
	}
	rules, err := newRuleset()
	if err != nil {
		return fmt.Errorf("making Landlock rules: %w", err)
	}
	hostRoot, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(hostRoot)
	if s.Level == ports.ConfinementFull {
		err = enterRoot(paths, hostRoot, rules, watch)
		if err == nil && !s.Network {
			err = raiseLoopback()
		}
		if err == nil && s.Gateway != nil {
			err = joinGateway(s.Gateway)
		}
	} else {
		err = rules.grantTree(paths, hostRoot, noAccess, noAccess)
	}
	if err != nil {
		return err
	}
	if err := dropPrivileges(); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if err := rules.enforce(); err != nil {
		return fmt.Errorf("enforcing Landlock rules: %w", err)
	}
	if err := filterCalls(s, rules.version); err != nil {
		return fmt.Errorf("filtering system calls: %w", err)
	}
	return nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("raising the loopback: %w", err)
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return os.NewSyscallError("raising the loopback", unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

// dropPrivileges works for root too: with no_new_privs, starting a program
// gives back no capability that the thread had not kept.
func dropPrivileges() error {
	if err := forbidElevation(); err != nil {
		return err
	}
	// This fails past the last capability, and at once for a user who has none.
	for capability := uintptr(0); unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) == nil; {
		capability++
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}
