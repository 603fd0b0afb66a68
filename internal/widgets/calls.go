package widgets

import (
	"bytes"
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/fetch"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/fetchurl"
)

const (
	maxReplyBytes = 1 << 20
	fetchTimeout  = 20 * time.Second
	// quietAfterDenial keeps a widget from asking again and again until the owner gives in.
	quietAfterDenial = 30 * time.Second
)

// limiter says how often one widget may call. It outlasts the widget's frame, so a reload gains nothing.
type limiter struct {
	runs, fetches *rate.Limiter
	// deniedAt is in Unix nanoseconds.
	deniedAt atomic.Int64
}

func (d *Dashboard) limiterOf(id string) *limiter {
	found, _ := d.limiters.LoadOrStore(id, &limiter{
		runs:    rate.NewLimiter(rate.Every(3*time.Second), 5),
		fetches: rate.NewLimiter(rate.Every(5*time.Second), 20),
	})
	return found.(*limiter)
}

// client is a widget as the dispatcher sees it. Its calls wait for as long as their
// requests last, since the prompt is on the owner's screen.
func client(id string) core.Client {
	widget := core.Unrestricted("widget:" + id)
	widget.ApprovalWait = approval.Lifetime
	return widget
}

// Run runs one of a widget's own commands, once the owner has allowed it.
// The caller must have checked that the owner clicked the widget.
func (d *Dashboard) Run(ctx context.Context, id, command string, params json.RawMessage) (core.Result, error) {
	if _, err := d.Widget(id); err != nil {
		return core.Result{}, err
	}
	limits, now := d.limiterOf(id), d.keeper.Now()
	justDenied := now.Sub(time.Unix(0, limits.deniedAt.Load())) < quietAfterDenial
	if justDenied || !limits.runs.AllowN(now, 1) {
		return core.Result{}, refusal.New(refusal.Busy,
			"this widget has asked too often, or has just been denied; try again in a moment")
	}
	result := d.Packs.RunCommand(ctx, client(id), id, command, params)
	if result.Refusal == refusal.Denied {
		limits.deniedAt.Store(d.keeper.Now().UnixNano())
	}
	return result, nil
}

// CheckLink refuses an address that is not on a host of the widget's. A link's address can carry data out as well as a fetch.
func (d *Dashboard) CheckLink(id, address string) error {
	pack, err := d.Widget(id)
	if err == nil {
		_, err = fetch.Rules{Hosts: pack.Hosts()}.Check(address)
	}
	return err
}

// FetchJSON gets JSON from a host of the widget's, as a call that is on the record.
// The body comes beside the result, whose text is cut to the size of an assistant's answer.
func (d *Dashboard) FetchJSON(ctx context.Context, id, address string) (body json.RawMessage, result core.Result, err error) {
	pack, err := d.Widget(id)
	if err != nil {
		return nil, result, err
	}
	if !d.limiterOf(id).fetches.AllowN(d.keeper.Now(), 1) {
		return nil, result, refusal.New(refusal.Busy, "this widget fetches too often; try again in a moment")
	}
	rules := fetch.Rules{Hosts: pack.Hosts(), MaxBytes: maxReplyBytes, Timeout: fetchTimeout, Accept: "application/json"}
	get := func(ctx context.Context) (core.Answer, error) {
		reply, _, err := fetch.Bytes(ctx, d.web, rules, address)
		if err != nil {
			return core.Answer{}, err
		}
		reply = bytes.TrimPrefix(reply, []byte("\ufeff"))
		if !json.Valid(reply) {
			return core.Answer{}, refusal.New(refusal.NotText, "the reply is not JSON")
		}
		body = reply
		return core.Answer{}, nil
	}
	spec := core.Spec{Name: "widget_fetch", Scope: fetchurl.Scope, NoProject: true}
	tool := core.Actor(spec, func(_ context.Context, call *core.Call, _ struct{}) (core.Action, error) {
		entry, err := rules.Check(address)
		call.Concerns(entry, "")
		return core.Action{Run: get}, err
	})
	result = d.keeper.Perform(ctx, client(id), tool, nil)
	return body, result, nil
}
