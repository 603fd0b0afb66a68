// Package fetch is the one guarded way to get a URL. [Get] reaches only listed hosts, over HTTPS,
// at public addresses, and checks each redirect afresh. The tool fetch_url is in core/tools/fetchurl.
//
// Read get.go, and then core/internal/egress for how a host is matched and which addresses are public.
package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core/internal/egress"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	defaultMaxBytes = 64 << 20
	// defaultTimeout ends before the minute after which many clients give up.
	defaultTimeout = 45 * time.Second
	maxRedirects   = 10
	maxURLBytes    = 8 << 10
)

// Rules say where a request may go and what it may cost.
type Rules struct {
	Hosts Hosts
	// MaxBytes caps the body after decompression (64 MiB).
	MaxBytes int64
	// Timeout covers it all, from the first look-up to the last byte (45 s).
	Timeout time.Duration
	// Accept is the header of that name; the default takes anything.
	Accept string
	// Setting is where the owner's configuration has these rules, like "modules.fetch", so
	// that a refusal can name the key to change. It is empty if the owner cannot change them.
	Setting string
}

// Result describes a body that was fetched whole.
type Result struct {
	// URL is where it came from, after any redirects.
	URL string
	// MediaType and Charset are what the server claims, or empty.
	MediaType, Charset string
	Size               int64
}

// Get writes the body at a URL to a writer. An error is a refusal, or comes
// from ctx or the writer; after one, what was written is not to be used.
func Get(ctx context.Context, web ports.Web, rules Rules, address string, into io.Writer) (Result, error) {
	rules.MaxBytes, rules.Timeout = cmp.Or(rules.MaxBytes, defaultMaxBytes), cmp.Or(rules.Timeout, defaultTimeout)
	limited, cancel := context.WithTimeout(ctx, rules.Timeout)
	defer cancel()
	result, err := rules.follow(limited, web, address, into)
	switch {
	case err == nil || limited.Err() == nil:
		return result, err
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	}
	return Result{}, refusal.New(refusal.Timeout,
		"the reply was not complete after %s; try again later%s", rules.Timeout, rules.orChange("timeout"))
}

// Bytes is [Get] for a body that is wanted in memory.
func Bytes(ctx context.Context, web ports.Web, rules Rules, address string) ([]byte, Result, error) {
	var body bytes.Buffer
	result, err := Get(ctx, web, rules, address, &body)
	if err != nil {
		return nil, result, err
	}
	return body.Bytes(), result, nil
}

// Check refuses a URL that the rules do not allow, without using the network. It returns the entry of Hosts that allows it.
func (r Rules) Check(address string) (entry string, err error) {
	first, err := r.admit(&url.URL{}, address)
	return first.entry, err
}

// hop is a URL on a listed host.
type hop struct {
	url *url.URL
	at  egress.Endpoint
	// entry is the one of Hosts that allows it.
	entry string
}

// admit checks a URL, which may be relative to base.
func (r Rules) admit(base *url.URL, address string) (hop, error) {
	if len(address) > maxURLBytes {
		return hop{}, refusal.New(refusal.InvalidArgument, "the URL is longer than %d bytes; use a shorter one", maxURLBytes)
	}
	target, err := base.Parse(strings.TrimSpace(address))
	switch {
	case err != nil || target.Scheme == "":
		return hop{}, refusal.New(refusal.InvalidArgument, "the URL is malformed; write it like https://example.com/page")
	case target.Scheme != "https":
		return hop{}, refusal.New(refusal.AddressRefused, "only HTTPS is fetched; use a URL that starts with https://")
	case target.User != nil:
		return hop{}, refusal.New(refusal.AddressRefused, "the URL holds a user name or password, and no credential is sent; leave it out")
	}
	at, ok := egress.EndpointOf(target)
	if !ok {
		return hop{}, refusal.New(refusal.InvalidArgument,
			"the URL's host or port is malformed; write other letters than a to z in their xn-- form")
	}
	// An unlisted name is not even looked up, since the look-up alone could carry data to whoever owns the domain.
	entry, listed := r.Hosts.list.Find(at)
	if !listed && !r.Hosts.all {
		return hop{}, refusal.New(refusal.AddressRefused,
			"%s is not an allowed host; use one of these: %s%s", at, r.Hosts, r.orChange("hosts"))
	}
	target.Host, target.Fragment, target.RawFragment = at.String(), "", ""
	target.RawQuery = strings.ReplaceAll(target.RawQuery, " ", "%20")
	return hop{target, at, entry}, nil
}

// orChange ends a refusal's advice with the setting that the owner could change.
func (r Rules) orChange(key string) string {
	if r.Setting == "" {
		return ""
	}
	return ", or ask the owner to change " + r.Setting + "." + key
}

// follow requests a URL and those that it redirects to.
func (r Rules) follow(ctx context.Context, web ports.Web, address string, into io.Writer) (Result, error) {
	current, err := r.admit(&url.URL{}, address)
	if err != nil {
		return Result{}, err
	}
	for range 1 + maxRedirects {
		response, err := r.request(ctx, web, current)
		if err != nil {
			return Result{}, err
		}
		if !isRedirect(response) {
			defer response.Body.Close()
			return r.receive(current, response, into)
		}
		_ = response.Body.Close() // nothing in it is wanted
		next, err := r.admit(current.url, response.Location)
		if err != nil {
			return Result{}, refusal.New(refusal.AddressRefused, "%s redirects, and %s", current.at, refusal.From(err).Message)
		}
		current = next
	}
	return Result{}, refusal.New(refusal.Failed,
		"the URL redirects more than %d times; it may need a sign-in or cookies, which are never sent", maxRedirects)
}

func isRedirect(response ports.WebResponse) bool {
	switch response.Status {
	case 301, 302, 303, 307, 308:
		return response.Location != ""
	}
	return false
}

func (r Rules) request(ctx context.Context, web ports.Web, to hop) (ports.WebResponse, error) {
	addresses, err := to.at.PublicAddresses(ctx, web)
	if err != nil {
		return ports.WebResponse{}, err
	}
	request := ports.WebRequest{URL: to.url, Addresses: addresses, Accept: r.Accept}
	response, err := web.Get(ctx, request)
	switch {
	case errors.Is(err, ports.ErrCertificate):
		err = refusal.New(refusal.Failed,
			"the certificate of %s is expired, for another name or from an unknown issuer, so nothing was sent; tell the owner", to.at.Host)
	case err != nil:
		err = brokeOff(to, err)
	}
	return response, err
}

func brokeOff(from hop, err error) error {
	cause, _, _ := strings.Cut(refusal.From(err).Message, ";")
	cause = fmt.Sprintf("%.200s", cause) // A server may have chosen it.
	return refusal.New(refusal.Failed, "no whole reply came from %s (%s); try again later", from.at, quote.Name(cause))
}

func (r Rules) receive(from hop, response ports.WebResponse, into io.Writer) (Result, error) {
	switch status := response.Status; {
	case status == 404 || status == 410:
		return Result{}, refusal.New(refusal.NotFound, "%s answered with status %d: there is no such page; check the URL", from.at, status)
	case status == 401 || status == 403:
		return Result{}, refusal.New(refusal.Failed,
			"%s answered with status %d: the page is not public, and no credential is ever sent; ask the owner for a copy", from.at, status)
	case status < 200 || status > 204:
		return Result{}, refusal.New(refusal.Failed, "%s answered with status %d; check the URL, or try again later", from.at, status)
	case response.Length > r.MaxBytes:
		return Result{}, r.tooLarge()
	}
	size, err := io.Copy(into, io.LimitReader(replyReader{response.Body, from}, r.MaxBytes+1))
	if err == nil && size > r.MaxBytes {
		err = r.tooLarge()
	}
	return Result{from.url.String(), response.MediaType, response.Charset, size}, err
}

func (r Rules) tooLarge() error {
	return refusal.New(refusal.TooLarge, "the reply is over %d bytes; fetch something smaller%s", r.MaxBytes, r.orChange("max_bytes"))
}

// replyReader tells the network's failures from those of the place that is written to.
type replyReader struct {
	body io.Reader
	from hop
}

func (r replyReader) Read(into []byte) (int, error) {
	n, err := r.body.Read(into)
	if err != nil && err != io.EOF { //nolint:errorlint // readers return it bare
		err = brokeOff(r.from, err)
	}
	return n, err
}
