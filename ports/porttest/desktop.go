package porttest

import (
	"image"
	"image/color"
	"slices"
	"testing"

	"github.com/hostkeep/hostkeep/ports"
)

// Pane is a window of another program, which reports what it is given.
type Pane interface {
	// Received returns the input so far, in order. A double click counts as one.
	Received() ([]ports.Stroke, []ports.Click)
	Minimize()
	Close()
}

// Desktop checks a [ports.Desktop]. It takes over the keyboard and the mouse.
//
// open opens a window that is filled with one colour, is at least 200
// pixels each way and covers no other pane. It is closed when the test ends.
func Desktop(t *testing.T, desktop ports.Desktop, open func(t *testing.T, title string, fill color.RGBA) Pane) {
	t.Helper()
	orange, middle := color.RGBA{R: 250, G: 120, B: 10, A: 255}, image.Pt(100, 100)
	named := func(t *testing.T, title string) (window ports.Window, found bool) {
		t.Helper()
		all, err := desktop.Windows()
		succeed(t, err)
		at := slices.IndexFunc(all, func(w ports.Window) bool { return w.Title == title })
		if at < 0 {
			return window, false
		}
		return all[at], true
	}
	await := func(t *testing.T, title, what string, holds func(ports.Window) bool) (window ports.Window) {
		t.Helper()
		if !eventually(func() (found bool) { window, found = named(t, title); return found && holds(window) }) {
			t.Fatalf("%q is not listed as %s: %+v", title, what, window)
		}
		return window
	}
	usable := func(w ports.Window) bool { return w.Program != "" && middle.In(image.Rectangle{Max: w.Size}) }
	const first, second = "first ✓ pane", "second pane"
	panes := []Pane{open(t, first, orange), open(t, second, color.RGBA{B: 255, A: 255})}
	one, other := await(t, first, "a window of a program", usable), await(t, second, "a window of a program", usable)

	t.Run("a capture is of that window, in its size", func(t *testing.T) {
		var pixels *image.RGBA
		if !eventually(func() bool {
			var err error
			pixels, err = desktop.Capture(t.Context(), one.ID)
			succeed(t, err)
			return pixels.Rect.Size() == one.Size && pixels.RGBAAt(middle.X, middle.Y) == orange
		}) {
			t.Errorf("got %v with %v in it, want %v with %v", pixels.Rect, pixels.RGBAAt(middle.X, middle.Y), one.Size, orange)
		}
	})
	t.Run("input reaches the window in front and no other", func(t *testing.T) {
		succeed(t, desktop.Focus(t.Context(), other.ID))
		wantError(t, "a key for a window at the back", desktop.Press(one.ID, ports.Stroke{Character: '!'}), ports.ErrNotInFront)
		wantError(t, "a click for a window at the back", desktop.Click(one.ID, ports.Click{At: middle}), ports.ErrNotInFront)
		succeed(t, desktop.Focus(t.Context(), one.ID))
		await(t, first, "in front", func(w ports.Window) bool { return w.InFront })
		strokes := []ports.Stroke{
			{Character: 'A'}, {Character: 'ж'}, {Character: '😀'}, {Key: "enter"},
			{Key: "s", Ctrl: true}, {Key: "7", Alt: true}, {Key: "left", Shift: true}, {Key: "f11"},
		}
		clicks := []ports.Click{{At: image.Pt(61, 77)}, {At: image.Pt(150, 90), Right: true}, {At: image.Pt(99, 160), Double: true}}
		for _, stroke := range strokes {
			succeed(t, desktop.Press(one.ID, stroke))
		}
		for _, click := range clicks {
			succeed(t, desktop.Click(one.ID, click))
		}
		var gotStrokes []ports.Stroke
		var gotClicks []ports.Click
		if !eventually(func() bool {
			gotStrokes, gotClicks = panes[0].Received()
			return slices.Equal(gotStrokes, strokes) && slices.Equal(gotClicks, clicks)
		}) {
			t.Errorf("the window got %v and %v, want %v and %v", gotStrokes, gotClicks, strokes, clicks)
		}
		if strokes, clicks := panes[1].Received(); len(strokes)+len(clicks) > 0 {
			t.Errorf("the other window got %v and %v", strokes, clicks)
		}
	})
	t.Run("focus restores a minimized window", func(t *testing.T) {
		panes[1].Minimize()
		await(t, second, "minimized", func(w ports.Window) bool { return w.Minimized })
		succeed(t, desktop.Focus(t.Context(), other.ID))
		await(t, second, "restored", func(w ports.Window) bool { return w.InFront && !w.Minimized })
	})
	t.Run("an id is refused once its window has closed, and for another process", func(t *testing.T) {
		panes[1].Close()
		if !eventually(func() bool { _, found := named(t, second); return !found }) {
			t.Fatal("a closed window is still listed")
		}
		reused := one.ID
		reused.Started++
		for _, id := range []ports.WindowID{other.ID, reused} {
			_, err := desktop.Capture(t.Context(), id)
			wantError(t, "Capture", err, ports.ErrWindowGone)
			wantError(t, "Focus", desktop.Focus(t.Context(), id), ports.ErrWindowGone)
			wantError(t, "Press", desktop.Press(id, ports.Stroke{Key: "a"}), ports.ErrWindowGone)
			wantError(t, "Click", desktop.Click(id, ports.Click{At: middle}), ports.ErrWindowGone)
		}
	})
}
