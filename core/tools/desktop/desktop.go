// Package desktop lets a client see and drive the owner's windows, outside the
// project walls. The owner allows every single call, for one window as they were shown it.
//
// desktop.go has the tools, and action.go what they share. window.go decides which windows
// are out of reach, keys.go which keys, and picture.go encodes what is captured.
package desktop

import (
	"context"
	"fmt"
	"image"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/ports"
)

// Scope is what a client needs for the tools of this package.
const Scope core.Scope = "desktop"

// Options are what the tools work with. The first three are required.
type Options struct {
	Desktop ports.Desktop
	// Engine makes a retry run once, and keeps its result.
	Engine *tasks.Engine
	// SuspendApprovals keeps any request from being allowed until resume is called, so that input cannot allow one.
	// With the queue of package approval, it calls approval.Suspend.
	SuspendApprovals func(context.Context) (resume func(), err error)
	// Privilege tells the owner that Hostkeep has more rights than an ordinary user. It is empty if it has not.
	Privilege string
	// Settle is how long nothing can be allowed after the last input, which a program may handle late (1 s).
	Settle time.Duration
}

type listArgs struct {
	RequestID string `arg:"request_id" help:"A retry with it gets the first result."`
}

type windowArgs struct {
	Window    string `arg:"window,required" help:"An id from desktop_list."`
	RequestID string `arg:"request_id" help:"A retry with it gets the first result."`
}

// target holds the arguments of every tool that sends input.
type target struct {
	Window    string `arg:"window,required" help:"An id from desktop_list."`
	RequestID string `arg:"request_id,required" help:"Any unique text. A retry with it sends nothing."`
}

type typeArgs struct {
	target
	Text string `arg:"text,required" help:"A line end presses Enter."`
}

type pressArgs struct {
	target
	Keys []string `arg:"keys,required" help:"In order, like ctrl+s, shift+tab, enter, f5."`
}

type clickArgs struct {
	target
	X      int  `arg:"x,required" help:"Pixels, as in desktop_capture's image."`
	Y      int  `arg:"y,required"`
	Right  bool `arg:"right"`
	Double bool `arg:"double"`
}

// Tools returns the tools whose names start with desktop_.
func Tools(o Options) []core.Tool {
	spec := func(name, description string, hints core.Hints) core.Spec {
		return core.Spec{
			Name: name, Description: description + " Outside the project walls; the owner is asked every time.",
			Scope: Scope, NoProject: true, Hints: hints,
		}
	}
	looks, acts := core.Hints{OpenWorld: true}, core.Hints{OpenWorld: true, Destructive: true}
	return []core.Tool{
		core.Actor(spec("desktop_list", "List the owner's windows: id, program, size, state and title.", looks), o.list),
		core.Actor(spec("desktop_capture", "Get a picture of one window.", looks), o.capture),
		core.Actor(spec("desktop_focus", "Bring a window to the front.", looks), o.focus),
		core.Actor(spec("desktop_type", "Type text into a window.", acts), o.typeText),
		core.Actor(spec("desktop_press", "Press keys in a window.", acts), o.press),
		core.Actor(spec("desktop_click", "Click in a window.", acts), o.click),
	}
}

func (o Options) list(_ context.Context, call *core.Call, args listArgs) (core.Action, error) {
	return o.Engine.Runner().AskEveryTime(call, newOrder("list", args.RequestID), func(order *runner.Order) (*ports.Proposal, error) {
		windows, err := o.Desktop.Windows()
		// Titles change by themselves, the console's among them, so the owner's answer does not depend on them.
		ask := &ports.Proposal{Summary: "List your windows, outside the project walls", Digest: order.Request}
		for _, window := range windows {
			ask.Details = append(ask.Details, "Open now: "+window.Title)
		}
		ask.Details = append(ask.Details, "The assistant gets the title and program of every window that is open when this runs.")
		order.Perform = func(context.Context) (string, []byte, error) {
			windows, err := o.Desktop.Windows()
			return listing(windows), nil, err
		}
		return ask, err
	})
}

func (o Options) capture(ctx context.Context, call *core.Call, args windowArgs) (core.Action, error) {
	return o.onWindow(ctx, call, action{
		name: "capture", target: target(args), summary: "Capture", needsPixels: true,
		details: []string{"The assistant gets a picture of all that the window shows when this runs. Nothing in it is redacted."},
		do: func(ctx context.Context, window ports.Window) (string, []byte, error) {
			pixels, err := o.Desktop.Capture(ctx, window.ID)
			if err != nil {
				return "", nil, explain(err, "nothing was captured")
			}
			picture, err := encode(pixels)
			return fmt.Sprintf("%dx%d pixels\n", pixels.Rect.Dx(), pixels.Rect.Dy()), picture, err
		},
	})
}

func (o Options) focus(ctx context.Context, call *core.Call, args windowArgs) (core.Action, error) {
	return o.onWindow(ctx, call, action{
		name: "focus", target: target(args), summary: "Switch to",
		do: func(ctx context.Context, window ports.Window) (string, []byte, error) {
			return "The window is in front.\n", nil, explain(o.Desktop.Focus(ctx, window.ID), "it was not brought forward")
		},
	})
}

func (o Options) typeText(ctx context.Context, call *core.Call, args typeArgs) (core.Action, error) {
	strokes, err := typed(args.Text)
	if err != nil {
		return core.Action{}, err
	}
	a := action{name: "type", target: args.target, summary: "Type into", input: args.Text, sends: o.strokes(strokes)}
	if strings.ContainsAny(args.Text, "\r\n\t") {
		a.details = []string{"Each line end presses Enter, and each tab presses Tab."}
	}
	return o.onWindow(ctx, call, a)
}

func (o Options) press(ctx context.Context, call *core.Call, args pressArgs) (core.Action, error) {
	strokes, err := pressed(args.Keys)
	if err != nil {
		return core.Action{}, err
	}
	a := action{name: "press", target: args.target, summary: "Press keys in", sends: o.strokes(strokes)}
	names := make([]string, len(strokes))
	for i, stroke := range strokes {
		names[i] = spell(stroke)
	}
	a.details = []string{"Keys: " + strings.Join(names, ", ")}
	if slices.ContainsFunc(strokes, pastes) {
		a.details = append(a.details, "This pastes your clipboard, which is not shown here.")
	}
	return o.onWindow(ctx, call, a)
}

func (o Options) strokes(strokes []ports.Stroke) (sends []send) {
	for _, stroke := range strokes {
		sends = append(sends, func(window ports.WindowID) error { return o.Desktop.Press(window, stroke) })
	}
	return sends
}

func (o Options) click(ctx context.Context, call *core.Call, args clickArgs) (core.Action, error) {
	click := ports.Click{At: image.Pt(args.X, args.Y), Right: args.Right, Double: args.Double}
	kind := "click"
	if click.Right {
		kind = "right-" + kind
	}
	if click.Double {
		kind = "double-" + kind
	}
	return o.onWindow(ctx, call, action{
		name: "click", target: args.target, summary: "Click in", needsPixels: true, mark: &click.At,
		details: []string{fmt.Sprintf("Mouse: %s, %d pixels from the left and %d from the top", kind, args.X, args.Y)},
		sends:   []send{func(window ports.WindowID) error { return o.Desktop.Click(window, click) }},
	})
}
