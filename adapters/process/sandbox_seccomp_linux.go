//go:build amd64 || arm64

package process

import (
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/ports"
)

// A filter is a seccomp program, or a part of one.
type filter []unix.SockFilter

// Offsets in struct seccomp_data. Those of the arguments are of their low halves.
const (
	callNumber   = 0
	architecture = 4
	argument0    = 16
	argument1    = 24
	argument2    = 32
)

func seccompAvailable() bool {
	action := uint32(unix.SECCOMP_RET_ERRNO)
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_GET_ACTION_AVAIL, 0, uintptr(unsafe.Pointer(&action)))
	return errno == 0
}

// filterCalls refuses the system calls that could get past both Landlock and the namespaces.
func filterCalls(s *spec, landlock int) error {
	const x32Calls = 0x40000000
	native := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		native = unix.AUDIT_ARCH_AARCH64
	}
	program := slices.Concat(
		// Other instruction sets number their calls differently.
		load(architecture), unless(native, refuse(unix.ENOSYS)),
		load(callNumber), whenAnyBit(x32Calls, refuse(unix.ENOSYS)),

		// io_uring opens sockets, and clone3 takes its flags, where a filter cannot look.
		// Programs fall back to the older calls.
		when(refuse(unix.ENOSYS), unix.SYS_IO_URING_SETUP, unix.SYS_CLONE3),
		// A new user namespace would hand out capabilities again.
		when(slices.Concat(load(argument0), whenAnyBit(unix.CLONE_NEWUSER, refuse(unix.EPERM)), allow()),
			unix.SYS_CLONE, unix.SYS_UNSHARE),
		// The owner's keyrings and the kernel's log are inherited through every namespace.
		when(refuse(unix.EPERM), unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_SYSLOG,
			unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD),
		when(socketFilter(s, landlock), unix.SYS_SOCKET),
	)
	if !ownsUnixSockets(s, landlock) {
		const typeBits = 0xf
		program = slices.Concat(program,
			// One end of a datagram pair can be pointed at any socket on the machine.
			when(slices.Concat(load(argument0), unless(unix.AF_UNIX, refuse(unix.EACCES)),
				load(argument1), filter{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: typeBits}},
				when(allow(), unix.SOCK_STREAM, unix.SOCK_SEQPACKET), refuse(unix.EACCES)), unix.SYS_SOCKETPAIR),
		)
	}
	if s.Level == ports.ConfinementPartial {
		program = slices.Concat(program,
			// These reach the shared memory and queues of the owner's other programs.
			when(refuse(unix.EACCES), unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND,
				unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
				unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK),
		)
	}
	program = append(program, allow()...)
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&header))); errno != 0 {
		return errno
	}
	return nil
}

// ownsUnixSockets says whether all Unix sockets within reach are the command's own. The new root hides
// named ones. Abstract ones belong to the network namespace, so where that is shared, Landlock has to keep them apart.
func ownsUnixSockets(s *spec, landlock int) bool {
	return s.Level == ports.ConfinementFull && (!s.Network || landlock >= landlockScopes)
}

// socketFilter allows only the kinds of socket that reach nothing beyond what the sandbox admits.
func socketFilter(s *spec, landlock int) filter {
	program := load(argument0)
	if ownsUnixSockets(s, landlock) {
		program = append(program, when(allow(), unix.AF_UNIX)...)
	}
	if s.Level == ports.ConfinementFull || s.Network {
		// Name lookup asks the kernel for the machine's addresses.
		routesOnly := slices.Concat(load(argument2), unless(unix.NETLINK_ROUTE, refuse(unix.EACCES)), allow())
		program = slices.Concat(program, when(allow(), unix.AF_INET, unix.AF_INET6), when(routesOnly, unix.AF_NETLINK))
	}
	return append(program, refuse(unix.EACCES)...)
}

func load(offset uint32) filter {
	return filter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func allow() filter { return filter{{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}} }

func refuse(errno unix.Errno) filter {
	return filter{{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}}
}

// when runs then, which ends in a verdict, if the loaded word is one of values.
func when(then filter, values ...uint32) (program filter) {
	for _, value := range values {
		program = slices.Concat(program, filter{{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jf: uint8(len(then))}}, then)
	}
	return program
}

func unless(value uint32, then filter) filter {
	return append(filter{{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: uint8(len(then))}}, then...)
}

func whenAnyBit(bits uint32, then filter) filter {
	return append(filter{{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: bits, Jf: uint8(len(then))}}, then...)
}
