package process

import (
	"io/fs"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

func machineMemory() int64 {
	var status struct {
		length, _ uint32
		physical  uint64
		_         [6]uint64
	}
	status.length = uint32(unsafe.Sizeof(status))
	_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx").Call(uintptr(unsafe.Pointer(&status)))
	return int64(status.physical)
}

func diskUsage(info fs.FileInfo) (bytes int64, changed time.Time) { return info.Size(), info.ModTime() }

// jobUsage gives the most memory that a job has had, and counts processes for threads.
func jobUsage(job windows.Handle) usage {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	_ = windows.QueryInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)), nil)
	return usage{memory: int64(limits.PeakJobMemoryUsed), threads: activeProcesses(job)}
}

func activeProcesses(job windows.Handle) int {
	var accounting struct {
		_               [4]int64
		_, _, active, _ uint32
	}
	_ = windows.QueryInformationJobObject(job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return int(accounting.active)
}
