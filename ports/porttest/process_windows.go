package porttest

import "syscall"

func detached() *syscall.SysProcAttr {
	const detachedProcess = 0x8
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP | detachedProcess}
}

func ignoreRequestsToEnd() {}

func trySpecial(action []string) error { panic("unknown action " + action[0]) }
