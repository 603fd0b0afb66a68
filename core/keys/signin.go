package keys

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core"
)

const (
	// accessLifetime is how long an access token works.
	accessLifetime = time.Hour
	// idleLifetime ends a sign-in that is not refreshed.
	idleLifetime = 90 * 24 * time.Hour
	// refreshGrace is how long a spent refresh token still gets the newest tokens. Clients
	// refresh once for each request that is in flight when a token runs out.
	refreshGrace = 10 * time.Second

	authCodeLifetime = 2 * time.Minute
	// keptTokens is how many refreshes may overlap.
	keptTokens = 16
)

// signIn is the OAuth side of a key.
type signIn struct {
	AuthRequest AuthRequest `json:"flow"`
	AuthCode    digest      `json:"grant"`
	// Access has the newest token first. Requests in flight still carry the others.
	Access []issuedToken `json:"access,omitempty"`
	// Family starts every refresh token of the sign-in. It tells a spent one,
	// however old, from a guess.
	Family  digest `json:"family,omitempty"`
	Refresh digest `json:"refresh,omitempty"`
	// Spent are the last refresh tokens, which a client may still be retrying with.
	Spent []issuedToken `json:"spent,omitempty"`
	// Salt and the family are what the newest tokens are derived from.
	Salt string `json:"salt,omitempty"`
}

type issuedToken struct {
	Secret  digest    `json:"secret"`
	Expires time.Time `json:"expires"`
}

func push(tokens []issuedToken, secret string, expires time.Time) []issuedToken {
	return append([]issuedToken{{digestOf(secret), expires.UTC()}}, tokens[:min(len(tokens), keptTokens-1)]...)
}

func check(tokens []issuedToken, secret string, now time.Time) error {
	switch at := slices.IndexFunc(tokens, func(token issuedToken) bool { return token.Secret.matches(secret) }); {
	case at < 0:
		return ErrInvalid
	case passed(tokens[at].Expires, now):
		return ErrTokenExpired
	}
	return nil
}

// Tokens are what a client that has signed in holds.
type Tokens struct {
	Access, Refresh string
	Lifetime        time.Duration
	Scopes          []core.Scope
}

// TokenClient says who sends an authorization code or refresh token, and for which MCP address.
type TokenClient struct{ ID, Resource string }

func (r AuthRequest) belongsTo(c TokenClient) bool {
	return r.Client == c.ID && r.Resource == c.Resource
}

// Exchange completes a sign-in. The redirect may be empty, as OAuth 2.1 allows.
// A code that comes a second time ends the key, since it must have been stolen.
func (m *Manager) Exchange(ctx context.Context, by TokenClient, authCode, verifier, redirect string) (tokens Tokens, err error) {
	_, id, _ := split(authCode)
	proof := sha256.Sum256([]byte(verifier))
	// The code alone is in the browser's history, so it is not enough to end a key.
	verified := func(stored record) bool {
		request := stored.SignIn.AuthRequest
		return stored.SignIn.AuthCode.matches(authCode) && request.belongsTo(by) && cmp.Or(redirect, request.Redirect) == request.Redirect &&
			base64.RawURLEncoding.EncodeToString(proof[:]) == request.Challenge
	}
	err = m.update(ctx, id, verified, func(stored record) error {
		if stored.Status != statusPairing {
			return cmp.Or(m.remove(stored.Key, misused), ErrInvalid)
		}
		family := rand.Text()
		stored.Status = statusActive
		stored.Pairing = pairing{}
		stored.SignIn.Family = digestOf(family)
		tokens, err = m.rotate(stored, family, eventSignedIn)
		return err
	})
	return tokens, err
}

// Refresh trades a refresh token for new tokens. One that was spent more than refreshGrace ago ends the key.
func (m *Manager) Refresh(ctx context.Context, by TokenClient, token string) (tokens Tokens, err error) {
	_, id, secret := split(token)
	family, _, _ := strings.Cut(secret, "_")
	related := func(stored record) bool {
		return stored.SignIn.Family.matches(family) && stored.SignIn.AuthRequest.belongsTo(by)
	}
	m.countIfEnded(token)
	err = m.update(ctx, id, related, func(stored record) error {
		switch now := m.options.Now(); {
		case stored.SignIn.Refresh.matches(token):
			stored.SignIn.Spent = push(stored.SignIn.Spent, token, now.Add(refreshGrace))
			tokens, err = m.rotate(stored, family, "")
			return err
		case check(stored.SignIn.Spent, token, now) == nil:
			tokens = stored.tokens(family, now)
			return nil
		}
		return cmp.Or(m.remove(stored.Key, misused), ErrInvalid)
	})
	return tokens, err
}

func (m *Manager) rotate(stored record, family, event string) (Tokens, error) {
	now := m.options.Now()
	stored.SignIn.Salt = rand.Text()
	access, refresh := stored.derive(family)
	stored.SignIn.Access = push(stored.SignIn.Access, access, now.Add(accessLifetime))
	stored.SignIn.Refresh = digestOf(refresh)
	stored.Deadline = now.Add(idleLifetime).UTC()
	if err := m.save(stored, event); err != nil {
		return Tokens{}, err
	}
	return stored.tokens(family, now), nil
}

// derive makes the newest tokens from what only the client holds, so that a retry can be answered though none is stored.
func (s record) derive(family string) (access, refresh string) {
	secret := func(kind string) string {
		mac := hmac.New(sha256.New, []byte(s.SignIn.Salt))
		mac.Write([]byte(kind + family))
		return hex.EncodeToString(mac.Sum(nil))
	}
	return credential(kindAccess, s.ID, secret(kindAccess)), credential(kindRefresh, s.ID, family+"_"+secret(kindRefresh))
}

func (s record) tokens(family string, now time.Time) Tokens {
	tokens := Tokens{Lifetime: s.SignIn.Access[0].Expires.Sub(now), Scopes: s.Scopes}
	tokens.Access, tokens.Refresh = s.derive(family)
	if !s.Expires.IsZero() {
		tokens.Lifetime = min(tokens.Lifetime, s.Expires.Sub(now))
	}
	return tokens
}

func (s signIn) checkAccess(bearer, resource string, now time.Time) error {
	if resource != s.AuthRequest.Resource {
		return ErrInvalid
	}
	return check(s.Access, bearer, now)
}
