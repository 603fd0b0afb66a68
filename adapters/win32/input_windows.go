package win32

import (
	"context"
	"fmt"
	"image"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hostkeep/hostkeep/ports"
)

var (
	getAncestor         = user32.NewProc("GetAncestor")
	getAsyncKeyState    = user32.NewProc("GetAsyncKeyState")
	getSystemMetrics    = user32.NewProc("GetSystemMetrics")
	mapVirtualKey       = user32.NewProc("MapVirtualKeyW")
	sendInput           = user32.NewProc("SendInput")
	setForegroundWindow = user32.NewProc("SetForegroundWindow")
	showWindowAsync     = user32.NewProc("ShowWindowAsync")
	windowFromPoint     = user32.NewProc("WindowFromPoint")
)

const (
	focusWait = 2 * time.Second
	// pace lets the program act on a key, say by opening a dialog, before the next one's check.
	pace = 5 * time.Millisecond

	keyboardEvent                  = 1
	keyExtended, keyUp, keyUnicode = 0x1, 0x2, 0x4
	// A button's release is the next bit after its press.
	leftDown, rightDown = 0x2, 0x8
	moveOnAnyScreen     = 0x1 | 0x4000 | 0x8000

	buttonsSwapped                                   = 23 // SM_SWAPBUTTON
	screenLeft, screenTop, screenWidth, screenHeight = 76, 77, 78, 79
	rootWindow                                       = 2 // GA_ROOT
)

// modifiers would change the meaning of our input while the owner holds one down.
var modifiers = []uintptr{
	windows.VK_SHIFT, windows.VK_CONTROL, windows.VK_MENU, windows.VK_LWIN, windows.VK_RWIN, windows.VK_LBUTTON, windows.VK_RBUTTON,
}

// event is INPUT with the largest member of its union, MOUSEINPUT.
type event struct {
	kind  uint32
	mouse mouseInput
}

type mouseInput struct {
	x, y        int32
	_, flags, _ uint32
	_           uintptr
}

func keyEvent(key, scan uint16, flags uint32) event {
	type keyboardInput struct {
		key, scan uint16
		flags     uint32
	}
	e := event{kind: keyboardEvent}
	*(*keyboardInput)(unsafe.Pointer(&e.mouse)) = keyboardInput{key, scan, flags}
	return e
}

// inject sends events as one batch, so that the owner's own input cannot come between them.
func inject(events ...event) error {
	sent, _, err := sendInput.Call(uintptr(len(events)), uintptr(unsafe.Pointer(&events[0])), unsafe.Sizeof(events[0]))
	if int(uint32(sent)) != len(events) {
		return fmt.Errorf("the desktop takes no input, as when it is locked (%w)", err)
	}
	return nil
}

func (desktop) Focus(ctx context.Context, id ports.WindowID) error {
	for deadline := time.Now().Add(focusWait); ; time.Sleep(20 * time.Millisecond) {
		handle, err := handleOf(id)
		switch {
		case err != nil:
			return err
		case windows.GetForegroundWindow() == handle && !minimized(handle):
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case time.Now().After(deadline):
			return ports.ErrNotInFront
		case minimized(handle):
			_, _, _ = showWindowAsync.Call(uintptr(handle), windows.SW_RESTORE)
		}
		// Only the process that made the last input may choose the foreground; an event that does nothing counts.
		if err := inject(event{}); err != nil {
			return err
		}
		_, _, _ = setForegroundWindow.Call(uintptr(handle))
	}
}

// injectInto sends every key and click. Windows gives input
// to whatever is in front, so that is checked last.
func injectInto(id ports.WindowID, events []event) error {
	handle, err := handleOf(id)
	if err != nil {
		return err
	}
	for _, key := range modifiers {
		if state, _, _ := getAsyncKeyState.Call(key); state&0x8000 != 0 {
			return ports.ErrKeysHeld
		}
	}
	if windows.GetForegroundWindow() != handle {
		return ports.ErrNotInFront
	}
	defer time.Sleep(pace)
	return inject(events...)
}

func (desktop) Press(id ports.WindowID, stroke ports.Stroke) error {
	var events []event
	if stroke.Key == "" {
		for _, unit := range utf16.AppendRune(nil, stroke.Character) {
			events = append(events, keyEvent(0, unit, keyUnicode), keyEvent(0, unit, keyUnicode|keyUp))
		}
		return injectInto(id, events)
	}
	var keys []uint16
	for i, down := range [...]bool{stroke.Ctrl, stroke.Alt, stroke.Shift} {
		if down {
			keys = append(keys, [...]uint16{windows.VK_CONTROL, windows.VK_MENU, windows.VK_SHIFT}[i])
		}
	}
	keys = append(keys, virtualKey(stroke.Key))
	for _, key := range keys {
		events = append(events, virtualKeyEvent(key, 0))
	}
	for _, key := range slices.Backward(keys) {
		events = append(events, virtualKeyEvent(key, keyUp))
	}
	return injectInto(id, events)
}

var namedKeys = map[string]uint16{
	"enter": windows.VK_RETURN, "tab": windows.VK_TAB, "escape": windows.VK_ESCAPE, "space": windows.VK_SPACE, "backspace": windows.VK_BACK,
	"delete": windows.VK_DELETE, "insert": windows.VK_INSERT, "home": windows.VK_HOME, "end": windows.VK_END, "pageup": windows.VK_PRIOR,
	"pagedown": windows.VK_NEXT, "up": windows.VK_UP, "down": windows.VK_DOWN, "left": windows.VK_LEFT, "right": windows.VK_RIGHT,
}

// virtualKey takes a named key, a function key, a letter or a digit.
func virtualKey(name string) uint16 {
	if key, named := namedKeys[name]; named {
		return key
	}
	if number, err := strconv.Atoi(name[1:]); err == nil {
		return windows.VK_F1 + uint16(number) - 1
	}
	return uint16(strings.ToUpper(name)[0])
}

func virtualKeyEvent(key uint16, flags uint32) event {
	// Without the flag these are the number pad's, which Shift turns into digits.
	if windows.VK_PRIOR <= key && key <= windows.VK_DELETE {
		flags |= keyExtended
	}
	scan, _, _ := mapVirtualKey.Call(uintptr(key), 0)
	return keyEvent(key, uint16(scan), flags)
}

func metric(index uintptr) int {
	value, _, _ := getSystemMetrics.Call(index)
	return int(int32(value))
}

func (desktop) Click(id ports.WindowID, click ports.Click) error {
	defer useRealPixels()()
	handle, err := handleOf(id)
	if err != nil {
		return err
	}
	at, corner := boundsOf(handle).Min.Add(click.At), image.Pt(metric(screenLeft), metric(screenTop))
	screen := image.Rectangle{corner, corner.Add(image.Pt(metric(screenWidth), metric(screenHeight)))}
	// A POINT goes by value, in one register. A point off the screen would be moved onto it, and so onto something else.
	under, _, _ := windowFromPoint.Call(uintptr(uint64(uint32(at.X)) | uint64(uint32(at.Y))<<32))
	if root, _, _ := getAncestor.Call(under, rootWindow); root != uintptr(handle) || !at.In(screen) {
		return ports.ErrNotInFront
	}

	button := uint32(leftDown)
	if click.Right != (metric(buttonsSwapped) != 0) {
		button = rightDown
	}
	// The screen is 65,536 steps across; this aims at the middle of the pixel.
	steps := func(pixel, of int) int32 { return int32((pixel<<16 + 1<<15) / of) }
	x, y := steps(at.X-corner.X, screen.Dx()), steps(at.Y-corner.Y, screen.Dy())
	mouse := func(flags uint32) event {
		return event{mouse: mouseInput{x: x, y: y, flags: moveOnAnyScreen | flags}}
	}
	events := []event{mouse(0), mouse(button), mouse(button << 1)}
	if click.Double {
		events = append(events, events[1:]...)
	}
	return injectInto(id, events)
}
