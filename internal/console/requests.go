package console

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// watchedLock is held, shared, for every connected browser, in whichever process.
	watchedLock = "locks/console-watched"
	pollEvery   = 200 * time.Millisecond
	// heartbeat is the longest silence on the stream, by which the page knows that it is still live.
	heartbeat = 2 * time.Second
)

// Watched reports whether some console's page is open in a browser.
func Watched(store ports.Store) bool { return state.Held(store, watchedLock) }

// liveState is what every tab knows at all times, whichever view it shows.
type liveState struct {
	Requests  []shownRequest `json:"requests"`
	Dashboard bool           `json:"dashboard"`
	Warnings  []string       `json:"warnings"`
}

type shownRequest struct {
	approval.Request
	Choices []approval.Choice `json:"choices"`
	// Failure says why a call that was allowed did not succeed.
	Failure string `json:"failure,omitempty"`
}

func (c *Console) liveState(ctx context.Context) liveState {
	live := liveState{Requests: []shownRequest{}, Dashboard: c.options.Dashboard.Packs.On(), Warnings: []string{}}
	if warning := c.options.Warning(ctx); warning != "" {
		live.Warnings = append(live.Warnings, warning)
	}
	overview, err := c.options.Queue.Overview()
	if err != nil {
		live.Warnings = append(live.Warnings, "The requests cannot be read, so none can be answered: "+err.Error())
	}
	for _, request := range overview.Requests {
		shown := shownRequest{Request: request, Choices: request.Choices()}
		if outcome := request.Outcome; outcome != nil && outcome.Refusal != "" {
			shown.Failure = cmp.Or(outcome.Message, DescribeOutcome(outcome.Refusal))
		}
		live.Requests = append(live.Requests, shown)
	}
	return live
}

// watch streams lines: the [liveState] when it has changed, and an empty one when the journal has grown
// or a heartbeat is due. The page cannot poll instead: browsers slow a background tab's timers to one a minute.
func (c *Console) watch(e echo.Context) error {
	ctx, out := e.Request().Context(), e.Response()
	unlock, err := c.options.Keeper.Store().Lock(ctx, watchedLock, ports.Shared)
	if err != nil {
		return err
	}
	defer unlock()
	c.removeLinkFile()
	out.Header().Set("Content-Type", "application/x-ndjson")
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	var sent []byte
	var sentAt time.Time
	journalEnd := ports.Position{Day: c.options.Keeper.Now().UTC().Format(time.DateOnly)}
	for ctx.Err() == nil {
		current, _ := json.Marshal(c.liveState(ctx)) // plain data always encodes
		var line []byte
		if !bytes.Equal(current, sent) {
			line = current
		}
		end := c.endOfJournal(journalEnd)
		if line != nil || end != journalEnd || time.Since(sentAt) >= heartbeat {
			if _, err := out.Write(append(line, '\n')); err != nil {
				return err
			}
			out.Flush()
			sent, sentAt, journalEnd = current, time.Now(), end
		}
		select {
		case <-poll.C:
		case <-ctx.Done():
		}
	}
	return nil
}

func (c *Console) endOfJournal(end ports.Position) ports.Position {
	for line, err := range c.options.Journal.Lines(end) {
		if err == nil {
			end = line.End
		}
	}
	return end
}

func (c *Console) decide(e echo.Context) error {
	return c.options.Queue.Decide(e.Param("id"), approval.Choice(e.Param("choice")))
}
