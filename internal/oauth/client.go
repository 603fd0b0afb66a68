package oauth

import (
	"crypto/sha256"
	"encoding/base64"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/hostkeep/hostkeep/internal/core/text"
)

const (
	maxRedirects     = 10
	maxRedirectBytes = 2000
	maxNameBytes     = 60
	// clientFormat starts a client id, which clients store.
	clientFormat = "hk1"
	hashBytes    = 16
)

// Registration is what a client says of itself (RFC 7591). Other fields are ignored.
type Registration struct {
	Name      string   `json:"client_name,omitempty"`
	Redirects []string `json:"redirect_uris"`
}

// Register stores nothing: the id itself holds the name and a hash of each
// redirect, so registering can neither fill the disk nor evict a client. It
// needs no signature, because anyone may register anything and gains nothing by it.
// Whatever it asked for, a client is a public one.
func Register(asked Registration) (*oauthex.ClientRegistrationResponse, error) {
	// A desktop client may list a scheme of its own beside an address that will do.
	usable := slices.DeleteFunc(slices.Clone(asked.Redirects), func(redirect string) bool { return parseRedirect(redirect) == nil })
	if len(usable) == 0 || len(usable) > maxRedirects {
		return nil, refuse("invalid_redirect_uri",
			"give 1 to %d redirect_uris that use https, or http on loopback, with no user or fragment", maxRedirects)
	}
	var hashes []byte
	for _, redirect := range usable {
		hashes = append(hashes, hashRedirect(redirect)...)
	}
	name, encode := plainName(asked.Name), base64.RawURLEncoding.EncodeToString
	id := clientFormat + "." + encode([]byte(name)) + "." + encode(hashes)
	return &oauthex.ClientRegistrationResponse{ClientID: id, ClientRegistrationMetadata: oauthex.ClientRegistrationMetadata{
		ClientName: name, RedirectURIs: usable,
		TokenEndpointAuthMethod: "none", GrantTypes: grantTypes(), ResponseTypes: []string{"code"},
	}}, nil
}

// client is what an id says: a name and the hashes of its redirects, or the host of its metadata document.
type client struct {
	name      string
	hashes    []byte
	publisher string
}

func parseClient(id string) (client, error) {
	if parts := strings.SplitN(id, ".", 3); len(parts) == 3 && parts[0] == clientFormat {
		name, nameErr := base64.RawURLEncoding.DecodeString(parts[1])
		hashes, hashesErr := base64.RawURLEncoding.DecodeString(parts[2])
		if nameErr == nil && hashesErr == nil && len(name) <= maxNameBytes && len(hashes) <= maxRedirects*hashBytes {
			return client{name: plainName(string(name)), hashes: hashes}, nil
		}
	}
	return client{}, refuse(InvalidClient, "client_id is missing or was not made by Hostkeep; "+
		"leave any client ID field empty, so that the client registers itself")
}

func (c client) registered(redirect string) bool {
	wanted := hashRedirect(redirect)
	for hash := range slices.Chunk(c.hashes, hashBytes) {
		if slices.Equal(hash, wanted) {
			return true
		}
	}
	return false
}

// hashRedirect covers the redirect exactly as it is written, but for a loopback
// port: a program on the owner's machine takes whichever is free (RFC 8252).
func hashRedirect(redirect string) []byte {
	if address := parseRedirect(redirect); address != nil && address.Scheme == "http" && address.Port() != "" {
		redirect = strings.Replace(redirect, address.Host, strings.TrimSuffix(address.Host, ":"+address.Port()), 1)
	}
	sum := sha256.Sum256([]byte(redirect))
	return sum[:hashBytes]
}

// parseRedirect returns nil unless the address is HTTPS or loopback, and so plain that
// every browser goes to the host that the owner is shown.
func parseRedirect(written string) *url.URL {
	address, err := url.Parse(written)
	odd := func(c rune) bool { return c <= ' ' || c > '~' || c == '\\' || c == '#' }
	if err != nil || len(written) > maxRedirectBytes || strings.ContainsFunc(written, odd) {
		return nil
	}
	plainHost := strings.Trim(strings.ToLower(address.Hostname()), "abcdefghijklmnopqrstuvwxyz0123456789.-:") == ""
	if !plainHost || address.User != nil || !isSecure(address) {
		return nil
	}
	return address
}

func isSecure(address *url.URL) bool {
	return address.Scheme == "https" && address.Hostname() != "" || address.Scheme == "http" && isLoopback(address)
}

func isLoopback(address *url.URL) bool {
	ip, err := netip.ParseAddr(address.Hostname())
	return err == nil && ip.IsLoopback() || address.Hostname() == "localhost"
}

// plainName shortens a client's name to one line of printable characters.
func plainName(name string) string {
	visible := strings.Map(func(c rune) rune {
		if !unicode.IsPrint(c) {
			return ' '
		}
		return c
	}, name)
	return text.Cut(strings.Join(strings.Fields(visible), " "), maxNameBytes)
}
