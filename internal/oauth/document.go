package oauth

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core/fetch"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	maxDocumentBytes = 16 << 10
	documentTime     = 8 * time.Second
)

// document is what a client publishes at the address that is its id (a client ID metadata document).
type document struct {
	ID string `json:"client_id"`
	Registration
	AuthMethod string `json:"token_endpoint_auth_method"`
	// AuthMethods are all that the client can use. ChatGPT prefers a signed assertion, and lists none only here.
	AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
}

// publisherOf returns the host of a client id that has the form of a document's address, or else "".
func publisherOf(id string) string {
	address := parseRedirect(id)
	if address == nil || address.Scheme != "https" || len(address.Path) < len("/a") {
		return ""
	}
	isDots := func(segment string) bool { return segment == "." || segment == ".." }
	if slices.ContainsFunc(strings.Split(address.Path, "/"), isDots) {
		return ""
	}
	return address.Host
}

// checkDocument refuses a redirect that the client's document does not list.
// It is called once for a sign-in, so nothing is cached.
func checkDocument(ctx context.Context, web ports.Web, publisher, id, redirect string) error {
	published, err := fetchDocument(ctx, web, publisher, id)
	if err != nil {
		return err
	}
	wanted := hashRedirect(redirect)
	isWanted := func(listed string) bool { return bytes.Equal(hashRedirect(listed), wanted) }
	switch {
	case published.ID != id || published.Name == "":
		return refuse(InvalidClient, "the client's metadata document lacks client_name, or its client_id is not its own address")
	case published.AuthMethod != "" && published.AuthMethod != "none" && !slices.Contains(published.AuthMethods, "none"):
		return refuse(InvalidClient,
			"the client's metadata document asks for client authentication, and Hostkeep takes public clients only")
	case !slices.ContainsFunc(published.Redirects, isWanted):
		return refuse(InvalidRequest, "redirect_uri is not one that the client's metadata document lists, so this link may be forged")
	}
	return nil
}

func fetchDocument(ctx context.Context, web ports.Web, publisher, id string) (published document, err error) {
	ownHost, err := fetch.ParseHosts(publisher)
	if err != nil {
		return published, refuse(InvalidClient, "the host in client_id is malformed")
	}
	rules := fetch.Rules{Hosts: ownHost, MaxBytes: maxDocumentBytes, Timeout: documentTime, Accept: "application/json"}
	body, result, err := fetch.Bytes(ctx, web, rules, id)
	switch {
	case err != nil:
		cause, _, _ := strings.Cut(refusal.From(err).Message, ";")
		return published, refuse(InvalidClient, "the client's metadata document could not be fetched (%s); "+
			"the code still works, so try again, or give the client a key", cause)
	case result.URL != id:
		// Otherwise a site that redirects on request would vouch for any document.
		return published, refuse(InvalidClient, "the client's metadata document is not at exactly the address in client_id")
	case json.Unmarshal(body, &published) != nil:
		return published, refuse(InvalidClient, "the client's metadata document is not a JSON object with the usual fields")
	}
	return published, nil
}
