// Package notify posts a notice that a request waits, in the form that ntfy takes.
// The notice is always the same, so the server learns only when there was one.
package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	message = "A request waits for your answer in the Hostkeep console."
	// quiet is the least time between two notices, so that a burst of requests causes one.
	quiet   = 10 * time.Second
	timeout = 10 * time.Second
	// grace is how long Close lets a notice that is under way take.
	grace = 2 * time.Second
)

// Notifier posts the notices. It is safe for concurrent use.
type Notifier struct {
	report  func(error)
	posting sync.WaitGroup

	mu     sync.Mutex
	last   time.Time
	cancel context.CancelFunc
	closed bool
}

// New returns a notifier that calls report when a notice fails.
func New(report func(error)) *Notifier {
	return &Notifier{report: report, cancel: func() {}}
}

// Notify sends a notice in the background, unless one was sent a moment ago or the address is empty.
func (n *Notifier) Notify(address string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if address == "" || n.closed || time.Since(n.last) < quiet {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	n.last, n.cancel = time.Now(), cancel
	n.posting.Go(func() {
		defer cancel()
		err := post(ctx, address)
		// The address stays out of the log, since a topic's name is its password.
		if withAddress, ok := errors.AsType[*url.Error](err); ok {
			err = withAddress.Err
		}
		if err != nil {
			n.report(fmt.Errorf("notify_url: the notice was not delivered: %w", err))
		}
	})
}

func post(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(message))
	if err != nil {
		return err
	}
	request.Close = true
	request.Header.Set("Content-Type", "text/plain; charset=utf-8")
	request.Header.Set("Title", "Hostkeep")
	// A redirect would turn the POST into a GET, which succeeds and delivers nothing.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

// Close waits briefly for a notice that is under way.
func (n *Notifier) Close() error {
	n.mu.Lock()
	n.closed = true
	giveUp := time.AfterFunc(grace, n.cancel)
	n.mu.Unlock()
	defer giveUp.Stop()
	n.posting.Wait()
	return nil
}
