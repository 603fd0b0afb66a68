package process

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hostkeep/hostkeep/ports"
)

func detectLevel(ports.Confinement) ports.Confinement { return ports.ConfinementNone }

func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.DETACHED_PROCESS}
}

// run puts the command into a job that Windows ends when our handle to it
// closes, as it does when Hostkeep dies. No process can leave the job.
func run(ctx context.Context, command ports.Command, _ ports.Confinement, _ privateFolders, dog *watchdog) (int, error) {
	argv, err := commandLine(command.Program, command.Arguments)
	if err != nil {
		return 0, err
	}
	job, err := newJob()
	if err != nil {
		return 0, fmt.Errorf("making a job object: %w", err)
	}
	defer windows.CloseHandle(job)

	cmd := &exec.Cmd{
		Path: command.Program.Path, Args: argv, Dir: command.Dir, Env: append([]string{}, command.Env...),
		Stdin: command.Stdin, Stdout: command.Stdout, Stderr: command.Stderr, WaitDelay: killTimeout,
		// Suspended, it can start no child before it is in the job.
		SysProcAttr: &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP},
	}
	if command.Limits != nil {
		cmd.SysProcAttr.CreationFlags |= windows.BELOW_NORMAL_PRIORITY_CLASS
	}
	if err := cmd.Start(); err != nil {
		return 0, startError(command.Program, err)
	}
	stopWatching := dog.watch(func(int64) usage { return jobUsage(job) }, nil)
	var waitErr error
	err = cmd.Process.WithHandle(func(handle uintptr) { waitErr = runInJob(ctx, job, windows.Handle(handle)) })
	stopWatching()
	cancelled := ctx.Err()
	endJob(job)
	_ = cmd.Process.Kill() // It may never have entered the job.
	copyErr := cmd.Wait()
	if _, exited := errors.AsType[*exec.ExitError](copyErr); exited || errors.Is(copyErr, exec.ErrWaitDelay) {
		copyErr = nil
	}
	if cancelled != nil {
		return 0, cancelled
	}
	return cmd.ProcessState.ExitCode(), errors.Join(err, waitErr, copyErr)
}

func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		_ = windows.CloseHandle(job)
	}
	return job, err
}

// runInJob resumes a suspended process inside the job, and waits for that process alone.
func runInJob(ctx context.Context, job, process windows.Handle) error {
	if err := windows.AssignProcessToJobObject(job, process); err != nil {
		return fmt.Errorf("entering the job object: %w", err)
	}
	// Go closes the handle of the first thread, which ResumeThread would need.
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(process)); status != 0 {
		return fmt.Errorf("resuming the program: %w", windows.NTStatus(status))
	}
	defer context.AfterFunc(ctx, func() { _ = windows.TerminateJobObject(job, 1) })()
	_, err := windows.WaitForSingleObject(process, windows.INFINITE)
	return err
}

// endJob ends the job's processes and waits until they have let go of their files.
func endJob(job windows.Handle) {
	_ = windows.TerminateJobObject(job, 1)
	for deadline := time.Now().Add(killTimeout); activeProcesses(job) > 0 && time.Now().Before(deadline); {
		time.Sleep(2 * time.Millisecond)
	}
}
