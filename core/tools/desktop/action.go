package desktop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/ports"
)

const timeLimit = time.Minute

type (
	work = func(context.Context) (output string, picture []byte, err error)
	// A send is one key press or click.
	send func(ports.WindowID) error
)

// An action is something to do to one window.
type action struct {
	name string
	Target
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

// once answers a retry with its first result, and otherwise has the work asked for and done as a run.
func (o Options) once(call *core.Call, order runner.Order, plan func() (*ports.Proposal, work, error)) (core.Action, error) {
	order.Name, order.Timeout = "desktop "+order.Name, timeLimit
	effect, found, err := o.Engine.Runner().Repeat(call, order)
	if found || err != nil {
		return effect, err
	}
	effect.AlwaysAsk = true
	effect.Ask, order.Perform, err = plan()
	effect.Run = func(ctx context.Context) (core.Answer, error) { return o.Engine.Runner().Run(ctx, call, order) }
	return effect, err
}

func (o Options) onWindow(ctx context.Context, call *core.Call, d action) (core.Action, error) {
	if d.sends != nil && d.RequestID == "" {
		return core.Action{}, refusal.New(refusal.InvalidArgument, "request_id is empty; give any unique text, and the same again on a retry")
	}
	order := runner.Order{Name: d.name, RequestID: d.RequestID, Request: digest.Of("desktop", d.name, d.Window, d.input, digest.Of(d.details...))}
	return o.once(call, order, func() (*ports.Proposal, work, error) {
		shown, err := o.find(d)
		if err != nil {
			return nil, nil, err
		}
		return o.proposal(ctx, d, shown, order.Request), func(ctx context.Context) (string, []byte, error) {
			if d.sends != nil {
				report, err := o.sendAll(ctx, d, shown)
				return report, nil, err
			}
			if err := o.unchanged(d, shown); err != nil {
				return "", nil, err
			}
			return d.do(ctx, shown)
		}, nil
	})
}

// proposal has no Subject, so no grant can cover it.
func (o Options) proposal(ctx context.Context, d action, window ports.Window, request string) *ports.Proposal {
	ask := &ports.Proposal{
		Summary: d.summary + " a window of " + programName(window) + ", outside the project walls",
		Digest:  digest.Of(request, appearance(window)),
		Input:   d.input,
		Details: slices.Concat([]string{"Window: " + window.Title, fmt.Sprintf("Program: %s (process %d)", window.Program, window.ID.Process)}, d.details),
	}
	if d.sends != nil {
		ask.Details = append(ask.Details, "The program takes this as your own doing, and it cannot be undone. Leave keyboard and mouse alone while it runs.")
	}
	if o.Privilege != "" {
		ask.Details = append(ask.Details, "Hostkeep runs "+o.Privilege+", so this may be an elevated program.")
	}
	ask.Picture = o.preview(ctx, window, d.mark)
	if ask.Picture == nil {
		ask.Details = append(ask.Details, "There is no picture, since the window is minimized or does not answer.")
	}
	return ask
}

// unchanged closes the gap between the last planning and the action, in which a run can wait for its turn.
func (o Options) unchanged(d action, shown ports.Window) error {
	now, err := o.find(d)
	if shown.Minimized {
		shown.Size = now.Size // It has none to compare.
	}
	if err == nil && appearance(now) != appearance(shown) {
		err = refusal.New(refusal.Conflict, "the window has changed since the owner saw it, so nothing was done; look again, and use a new request_id")
	}
	return err
}

func (o Options) sendAll(ctx context.Context, d action, shown ports.Window) (report string, err error) {
	resume, err := o.SuspendApprovals(ctx)
	if err != nil {
		return "", err
	}
	defer resume()
	if err := o.Desktop.Focus(ctx, shown.ID); err != nil {
		return "", explain(err, "nothing was sent")
	}
	// From here on the title is not looked at, since typing changes it.
	if err := o.unchanged(d, shown); err != nil {
		return "", err
	}
	defer time.Sleep(cmp.Or(o.Settle, time.Second))
	for sent, send := range d.sends {
		if err = ctx.Err(); err == nil {
			err = send(shown.ID)
		}
		if err != nil {
			return "", explain(err, fmt.Sprintf("input stopped after %d of %d keys or clicks", sent, len(d.sends)))
		}
	}
	return "The input was sent; desktop_capture shows what came of it.\n", nil
}

// explain words the port's errors, with what became of the action.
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
