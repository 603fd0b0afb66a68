package desktop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/ports"
)

const timeLimit = time.Minute

// A send is one key press or click.
type send func(ports.WindowID) error

// An action is something to do to one window.
type action struct {
	name string
	target
	// summary, input and details say all that will be done, and so also tell a retry from another request.
	summary, input string
	details        []string
	// needsPixels rules out a minimized window, and mark is the point that will be clicked.
	needsPixels bool
	mark        *image.Point

	// An action has either input to send or something else to do.
	sends []send
	do    func(context.Context, ports.Window) (output string, picture []byte, err error)
}

// onWindow has the owner allow an action for the window as it is now, and does it only if the window still looks the same.
func (o Options) onWindow(ctx context.Context, call *core.Call, a action) (core.Action, error) {
	if a.sends != nil && a.RequestID == "" {
		return core.Action{}, runner.ErrNoRequestID
	}
	order := newOrder(a.name, a.RequestID, a.Window, a.input, digest.Of(a.details...))
	return o.Engine.Runner().AskEveryTime(call, order, func(order *runner.Order) (*ports.Proposal, error) {
		shown, err := o.find(a)
		if err != nil {
			return nil, err
		}
		order.Perform = func(ctx context.Context) (string, []byte, error) {
			if a.sends != nil {
				return "The input was sent; desktop_capture shows what came of it.\n", nil, o.sendAll(ctx, a, shown)
			}
			if err := o.unchanged(a, shown); err != nil {
				return "", nil, err
			}
			return a.do(ctx, shown)
		}
		return o.proposal(ctx, a, shown, order.Request), nil
	})
}

// newOrder describes a call of desktop_NAME. Asked are its arguments, which tell a retry from a new request.
func newOrder(name, requestID string, asked ...string) runner.Order {
	request := digest.Of(append([]string{"desktop", name}, asked...)...)
	return runner.Order{Name: "desktop " + name, RequestID: requestID, Request: request, Timeout: timeLimit}
}

// proposal is what the owner is asked. It has no Subject, so no grant can cover it.
func (o Options) proposal(ctx context.Context, a action, window ports.Window, request string) *ports.Proposal {
	ask := &ports.Proposal{
		Summary: a.summary + " a window of " + programName(window) + ", outside the project walls",
		Digest:  digest.Of(request, appearance(window)),
		Input:   a.input,
		Details: []string{"Window: " + window.Title, fmt.Sprintf("Program: %s (process %d)", window.Program, window.ID.Process)},
	}
	ask.Details = append(ask.Details, a.details...)
	if a.sends != nil {
		ask.Details = append(ask.Details,
			"The program takes this as your own doing, and it cannot be undone. Leave keyboard and mouse alone while it runs.")
	}
	if o.Privilege != "" {
		ask.Details = append(ask.Details, "Hostkeep runs "+o.Privilege+", so this may be an elevated program.")
	}
	ask.Picture = o.preview(ctx, window, a.mark)
	if ask.Picture == nil {
		ask.Details = append(ask.Details, "There is no picture, since the window is minimized or does not answer.")
	}
	return ask
}

// unchanged refuses a window that no longer looks as the owner saw it. Time can pass between their answer and the action.
func (o Options) unchanged(a action, shown ports.Window) error {
	now, err := o.find(a)
	if shown.Minimized {
		shown.Size = now.Size // It has none to compare.
	}
	if err == nil && appearance(now) != appearance(shown) {
		err = refusal.New(refusal.Conflict,
			"the window has changed since the owner saw it, so nothing was done; look again, and use a new request_id")
	}
	return err
}

// sendAll brings the window forward and sends the input. No request can be allowed meanwhile, or input could press the button.
func (o Options) sendAll(ctx context.Context, a action, shown ports.Window) error {
	resume, err := o.SuspendApprovals(ctx)
	if err != nil {
		return err
	}
	defer resume()
	if err := o.Desktop.Focus(ctx, shown.ID); err != nil {
		return explain(err, "nothing was sent")
	}
	// From here on the title is not looked at, since typing changes it.
	if err := o.unchanged(a, shown); err != nil {
		return err
	}
	defer time.Sleep(cmp.Or(o.Settle, time.Second))
	for sent, send := range a.sends {
		if err = ctx.Err(); err == nil {
			err = send(shown.ID)
		}
		if err != nil {
			return explain(err, fmt.Sprintf("input stopped after %d of %d keys or clicks", sent, len(a.sends)))
		}
	}
	return nil
}

// explain turns an error of the desktop port into a refusal. Result says what became of the action.
func explain(err error, result string) error {
	code := refusal.Failed
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ports.ErrWindowGone):
		code = refusal.NotFound
	case errors.Is(err, ports.ErrNotInFront), errors.Is(err, ports.ErrKeysHeld):
		code = refusal.Conflict
	case errors.Is(err, context.DeadlineExceeded):
		code, err = refusal.Timeout, errors.New("the time ran out")
	case errors.Is(err, context.Canceled):
		err = errors.New("the call was stopped")
	}
	return refusal.New(code, "%v, so %s; look again with desktop_list, and use a new request_id", err, result)
}
