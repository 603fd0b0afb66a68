package win32

import (
	"fmt"
	"image"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hostkeep/hostkeep/ports"
)

var (
	user32 = windows.NewLazySystemDLL("user32.dll")

	getWindowLong = user32.NewProc("GetWindowLongW")
	getWindowRect = user32.NewProc("GetWindowRect")
	// Unlike GetWindowText, this never waits for the window's thread.
	internalGetWindowText        = user32.NewProc("InternalGetWindowText")
	isIconic                     = user32.NewProc("IsIconic")
	setThreadDpiAwarenessContext = user32.NewProc("SetThreadDpiAwarenessContext")
)

const (
	extendedStyle   = ^uintptr(19) // GWL_EXSTYLE, -20
	toolWindow      = 0x80         // WS_EX_TOOLWINDOW
	perMonitorAware = ^uintptr(2)  // DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE, -3
	longestTitle    = 512
)

type desktop struct{}

// New returns the desktop on which this process runs. It does no I/O.
func New() (ports.Desktop, error) { return desktop{}, nil }

// useRealPixels stops Windows from scaling this goroutine's coordinates until the result is called.
func useRealPixels() (restore func()) {
	runtime.LockOSThread()
	before, _, _ := setThreadDpiAwarenessContext.Call(perMonitorAware)
	return func() {
		_, _, _ = setThreadDpiAwarenessContext.Call(before)
		runtime.UnlockOSThread()
	}
}

// collect is made once, since a process can make only so many callbacks.
var collect = sync.OnceValue(func() uintptr {
	return windows.NewCallback(func(handle windows.HWND, all *[]windows.HWND) uintptr {
		*all = append(*all, handle)
		return 1
	})
})

func (desktop) Windows() ([]ports.Window, error) {
	defer useRealPixels()()
	var handles []windows.HWND
	var pinner runtime.Pinner // The stack can move during a callback.
	pinner.Pin(&handles)
	defer pinner.Unpin()
	if err := windows.EnumWindows(collect(), unsafe.Pointer(&handles)); err != nil {
		return nil, fmt.Errorf("listing windows: %w", err)
	}
	var found []ports.Window
	for _, handle := range handles {
		if title := titleOf(handle); title != "" && switchable(handle) {
			window := ownerOf(handle)
			window.Title, window.Size = title, boundsOf(handle).Size()
			window.Minimized, window.InFront = minimized(handle), windows.GetForegroundWindow() == handle
			found = append(found, window)
		}
	}
	return found, nil
}

// switchable is true of a window that Alt+Tab would offer.
func switchable(handle windows.HWND) bool {
	// A suspended app, or a window on another virtual desktop, is visible but cloaked.
	var cloaked uint32
	_ = windows.DwmGetWindowAttribute(handle, windows.DWMWA_CLOAKED, unsafe.Pointer(&cloaked), uint32(unsafe.Sizeof(cloaked)))
	style, _, _ := getWindowLong.Call(uintptr(handle), extendedStyle)
	return windows.IsWindowVisible(handle) && cloaked == 0 && style&toolWindow == 0
}

func titleOf(handle windows.HWND) string {
	var title [longestTitle]uint16
	_, _, _ = internalGetWindowText.Call(uintptr(handle), uintptr(unsafe.Pointer(&title)), longestTitle)
	return windows.UTF16ToString(title[:])
}

func boundsOf(handle windows.HWND) image.Rectangle {
	var r windows.Rect
	_, _, _ = getWindowRect.Call(uintptr(handle), uintptr(unsafe.Pointer(&r))) // A window that has gone is empty.
	return image.Rect(int(r.Left), int(r.Top), int(r.Right), int(r.Bottom))
}

func minimized(handle windows.HWND) bool {
	iconic, _, _ := isIconic.Call(uintptr(handle))
	return uint32(iconic) != 0
}

// ownerOf describes the window's process. One that cannot be asked is taken to have higher rights than Hostkeep.
func ownerOf(handle windows.HWND) ports.Window {
	window := ports.Window{ID: ports.WindowID{Handle: uint64(handle)}, Outranks: true}
	_, _ = windows.GetWindowThreadProcessId(handle, &window.ID.Process)
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, window.ID.Process)
	if err != nil {
		return window
	}
	defer windows.CloseHandle(process)
	var started, other windows.Filetime
	if windows.GetProcessTimes(process, &started, &other, &other, &other) != nil {
		return window
	}
	window.ID.Started = started.Nanoseconds()
	var path [1024]uint16
	size := uint32(len(path))
	if windows.QueryFullProcessImageName(process, 0, &path[0], &size) != nil {
		return window
	}
	window.Program = windows.UTF16ToString(path[:size])
	var token windows.Token
	if windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token) == nil {
		defer token.Close()
		window.Outranks = token.IsElevated() && !windows.GetCurrentProcessToken().IsElevated()
	}
	return window
}

// handleOf checks that the handle has not passed to another program's window.
func handleOf(id ports.WindowID) (windows.HWND, error) {
	handle := windows.HWND(id.Handle)
	if !windows.IsWindow(handle) || ownerOf(handle).ID != id {
		return 0, ports.ErrWindowGone
	}
	return handle, nil
}
