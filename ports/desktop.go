package ports

import (
	"context"
	"errors"
	"image"
)

// Errors that a [Desktop] reports. Match them with [errors.Is].
var (
	// ErrWindowGone means that the window has closed.
	ErrWindowGone = errors.New("the window has closed")
	// ErrNotInFront means that input would have gone to another window, so none was sent.
	ErrNotInFront = errors.New("another window is in front")
	// ErrKeysHeld means that a modifier key or mouse button is down and would have changed the input, so none was sent.
	ErrKeysHeld = errors.New("a key or mouse button is being held down")
)

// Desktop is the owner's windows. Sizes and points are in the screen's real
// pixels, from a window's top left corner, frame included. Methods may be
// called from several goroutines.
type Desktop interface {
	// Windows lists the top-level windows that have a title and that a person can switch to.
	Windows() ([]Window, error)
	// Focus brings a window to the front, and restores it if it is minimized.
	Focus(ctx context.Context, window WindowID) error
	// Press presses and releases one key, if the window is in front.
	Press(window WindowID, stroke Stroke) error
	// Click clicks, if the window is in front and nothing covers the point.
	Click(window WindowID, click Click) error
	// Capture draws the window alone, without what lies over it.
	Capture(ctx context.Context, window WindowID) (*image.RGBA, error)
}

// WindowID tells a window from any other, also from one of a later program that is given the same handle.
type WindowID struct {
	Handle  uint64
	Process uint32
	// Started is when the process began, in any unit.
	Started int64
}

// Window describes a window.
type Window struct {
	ID WindowID
	// Title is the program's own text. Program is its file's full path, or empty if that cannot be learned.
	Title, Program     string
	Size               image.Point
	Minimized, InFront bool
	// Outranks reports that the program has more rights than Hostkeep, or may have.
	Outranks bool
}

// Stroke is one key with its modifiers, or one character of text.
type Stroke struct {
	// Key is a lower-case letter, a digit, or one of [KeyNames]. If it is empty, Character is typed.
	Key              string
	Character        rune
	Ctrl, Alt, Shift bool
}

// KeyNames are the names of the keys that are neither letters nor digits, with spaces between.
const KeyNames = "enter tab escape space backspace delete insert home end pageup pagedown up down left right f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12"

// Click is a click of the main mouse button, or of the one that opens menus.
type Click struct {
	At            image.Point
	Right, Double bool
}
