// Package oauth holds the rules of Hostkeep's OAuth 2.1 server: public clients that
// publish a metadata document or register themselves, one grant with PKCE, and refresh.
// The owner's consent is a pairing code, and a sign-in is an ordinary key of package keys.
//
// Read oauth.go for the flow, client.go for clients that register, and document.go for those that publish.
package oauth

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/ports"
)

// Where the parts are served, below the server's address.
const (
	ResourcePath         = "/mcp"
	ResourceMetadataPath = "/.well-known/oauth-protected-resource"
	ServerMetadataPath   = "/.well-known/oauth-authorization-server"
	RegisterPath         = "/oauth/register"
	AuthorizePath        = "/oauth/authorize"
	TokenPath            = "/oauth/token"
)

// Error is a refusal in OAuth's form. Its text repeats nothing that the client sent but a host name.
type Error struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

// The codes that a transport needs to know.
const (
	InvalidClient  = "invalid_client"
	InvalidRequest = "invalid_request"
)

func (e *Error) Error() string { return e.Code + ": " + e.Description }

func refuse(code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// Server is the authorization server at one address.
type Server struct {
	keys   *keys.Manager
	web    ports.Web
	issuer string
}

// At returns the server at an address such as https://box.example.com. With no web, it takes no metadata documents.
func At(base string, manager *keys.Manager, web ports.Web) (Server, error) {
	if address, err := url.Parse(base); err != nil || !isSecure(address) {
		return Server{}, refuse(InvalidRequest,
			"signing in needs HTTPS or loopback; the owner must set public_url to this server's https address")
	}
	return Server{keys: manager, web: web, issuer: base}, nil
}

func (s Server) resource() string { return s.issuer + ResourcePath }

// ResourceMetadata tells a client where to sign in (RFC 9728). It lists no scopes, since the owner chooses them.
func (s Server) ResourceMetadata() oauthex.ProtectedResourceMetadata {
	return oauthex.ProtectedResourceMetadata{
		Resource: s.resource(), ResourceName: "Hostkeep",
		AuthorizationServers: []string{s.issuer}, BearerMethodsSupported: []string{"header"},
	}
}

// Metadata tells a client how to sign in (RFC 8414). The SDK's type would add an empty jwks_uri, which is no valid address.
type Metadata struct {
	Issuer           string   `json:"issuer"`
	Authorize        string   `json:"authorization_endpoint"`
	Token            string   `json:"token_endpoint"`
	Register         string   `json:"registration_endpoint"`
	ResponseTypes    []string `json:"response_types_supported"`
	ResponseModes    []string `json:"response_modes_supported"`
	GrantTypes       []string `json:"grant_types_supported"`
	AuthMethods      []string `json:"token_endpoint_auth_methods_supported"`
	ChallengeMethods []string `json:"code_challenge_methods_supported"`
	NamesIssuer      bool     `json:"authorization_response_iss_parameter_supported"`
	TakesDocuments   bool     `json:"client_id_metadata_document_supported"`
}

// Metadata describes this server.
func (s Server) Metadata() Metadata {
	return Metadata{
		Issuer: s.issuer, Authorize: s.issuer + AuthorizePath, Token: s.issuer + TokenPath, Register: s.issuer + RegisterPath,
		ResponseTypes: []string{"code"}, ResponseModes: []string{"query"}, GrantTypes: grantTypes(),
		AuthMethods: []string{"none"}, ChallengeMethods: []string{"S256"}, NamesIssuer: true, TakesDocuments: s.web != nil,
	}
}

func grantTypes() []string { return []string{"authorization_code", "refresh_token"} }

// check applies the rules of both the authorization and the token endpoint, and returns the client that asks.
func (s Server) check(params url.Values) (client, error) {
	for name, values := range params {
		if len(values) > 1 && name != "resource" {
			return client{}, refuse(InvalidRequest, "a parameter is given twice")
		}
	}
	for _, resource := range params["resource"] {
		// Some clients name the server as a whole, or add a slash.
		named := strings.TrimSuffix(resource, "/")
		if named != "" && !strings.EqualFold(named, s.resource()) && !strings.EqualFold(named, s.issuer) {
			return client{}, refuse("invalid_target",
				"this server signs clients in to %s only; give the client that address", s.resource())
		}
	}
	id := params.Get("client_id")
	if publisher := publisherOf(id); publisher != "" && s.web != nil {
		return client{publisher: publisher}, nil
	}
	return parseClient(id)
}

// Request is a well-formed request to sign in, which anyone can make.
type Request struct {
	// Name is what the client calls itself, and may be a lie.
	Name string
	// Publisher is the host of the client's metadata document, if it has one. That has not been fetched yet.
	Publisher string
	// Host is where access would go. Local says that this is the machine of the browser.
	Host  string
	Local bool

	flow  keys.AuthRequest
	state string
}

// Begin checks the query of an authorization request. A refusal is for the person
// to read: sending it to a redirect that anyone can register would make an open redirector.
func (s Server) Begin(query url.Values) (Request, error) {
	asking, err := s.check(query)
	if err != nil {
		return Request{}, err
	}
	redirect, challenge := query.Get("redirect_uri"), query.Get("code_challenge")
	address := parseRedirect(redirect)
	sum, challengeErr := base64.RawURLEncoding.DecodeString(challenge)
	switch {
	case address == nil || asking.publisher == "" && !asking.registered(redirect):
		return Request{}, refuse(InvalidRequest, "redirect_uri is missing, or is not one that the client registered")
	case query.Get("response_type") != "code":
		return Request{}, refuse("unsupported_response_type", "response_type must be code")
	case query.Get("code_challenge_method") != "S256" || challengeErr != nil || len(sum) != sha256.Size:
		return Request{}, refuse(InvalidRequest, "the client must use PKCE, with code_challenge_method S256")
	}
	host := strings.ToLower(address.Hostname())
	return Request{
		Name: asking.name, Publisher: asking.publisher, Host: host, Local: isLoopback(address), state: query.Get("state"),
		flow: keys.AuthRequest{
			Client: query.Get("client_id"), Redirect: redirect, RedirectHost: host, Challenge: challenge, Resource: s.resource(),
		},
	}, nil
}

// Consent returns where to send the browser if the pairing code is right, and else [keys.ErrInvalid].
func (s Server) Consent(ctx context.Context, request Request, pairingCode string) (location string, err error) {
	if request.Publisher != "" {
		// The code comes first, so that only the owner can make Hostkeep fetch an address.
		if err := s.keys.CheckPairingCode(ctx, pairingCode); err != nil {
			return "", err
		}
		if err := checkDocument(ctx, s.web, request.Publisher, request.flow.Client, request.flow.Redirect); err != nil {
			return "", err
		}
	}
	authCode, err := s.keys.Authorize(ctx, pairingCode, request.flow)
	if err != nil {
		return "", err
	}
	answer, separator := url.Values{"code": {authCode}, "iss": {s.issuer}}, "?"
	if request.state != "" {
		answer.Set("state", request.state)
	}
	if strings.Contains(request.flow.Redirect, "?") {
		separator = "&"
	}
	return request.flow.Redirect + separator + answer.Encode(), nil
}

// Tokens is the token endpoint's answer.
type Tokens struct {
	Access    string `json:"access_token"`
	Type      string `json:"token_type"`
	ExpiresIn int    `json:"expires_in"`
	Refresh   string `json:"refresh_token"`
	Scope     string `json:"scope"`
}

// Token answers the form of a token request.
func (s Server) Token(ctx context.Context, form url.Values) (Tokens, error) {
	_, err := s.check(form)
	if err != nil {
		return Tokens{}, err
	}
	var tokens keys.Tokens
	by := keys.TokenClient{ID: form.Get("client_id"), Resource: s.resource()}
	switch form.Get("grant_type") {
	case "authorization_code":
		tokens, err = s.keys.Exchange(ctx, by, form.Get("code"), form.Get("code_verifier"), form.Get("redirect_uri"))
	case "refresh_token":
		tokens, err = s.keys.Refresh(ctx, by, form.Get("refresh_token"))
	default:
		err = refuse("unsupported_grant_type", "grant_type must be authorization_code or refresh_token")
	}
	if errors.Is(err, keys.ErrInvalid) {
		return Tokens{}, refuse("invalid_grant", "the code or token is wrong, spent, expired or revoked; sign in again")
	} else if err != nil {
		return Tokens{}, err
	}
	return Tokens{
		Access: tokens.Access, Type: "Bearer", ExpiresIn: max(int(tokens.Lifetime.Seconds()), 1),
		Refresh: tokens.Refresh, Scope: text.Join(tokens.Scopes, " "),
	}, nil
}
