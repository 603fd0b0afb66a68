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
	// Access keeps earlier tokens too, since requests in flight still carry them.
	Access issuedTokens `json:"access,omitempty"`
	// Family starts every refresh token of the sign-in. It tells a spent one,
	// however old, from a guess.
	Family  digest `json:"family,omitempty"`
	Refresh digest `json:"refresh,omitempty"`
	// Spent are the last refresh tokens, which a client may still be retrying with.
	Spent issuedTokens `json:"spent,omitempty"`
	// Salt and the family are what the newest tokens are derived from.
	Salt string `json:"salt,omitempty"`
}

type issuedToken struct {
	Secret  digest    `json:"secret"`
	Expires time.Time `json:"expires"`
}

// issuedTokens are the latest tokens of one kind, newest first.
type issuedTokens []issuedToken

// with adds a token, and drops the oldest if there are too many.
func (t issuedTokens) with(secret string, expires time.Time) issuedTokens {
	return append(issuedTokens{{digestOf(secret), expires.UTC()}}, t[:min(len(t), keptTokens-1)]...)
}

// find returns the token with this secret, or nil.
func (t issuedTokens) find(secret string) *issuedToken {
	if at := slices.IndexFunc(t, func(token issuedToken) bool { return token.Secret.matches(secret) }); at >= 0 {
		return &t[at]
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
	proof := sha256.Sum256([]byte(verifier))
	// The code alone is in the browser's history, so it is not enough to end a key.
	verified := func(stored record) bool {
		request := stored.SignIn.AuthRequest
		return stored.SignIn.AuthCode.matches(authCode) && request.belongsTo(by) &&
			cmp.Or(redirect, request.Redirect) == request.Redirect &&
			base64.RawURLEncoding.EncodeToString(proof[:]) == request.Challenge
	}
	err = m.update(ctx, idOf(authCode), verified, func(stored record) error {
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
	family := familyOf(token)
	related := func(stored record) bool {
		return stored.SignIn.Family.matches(family) && stored.SignIn.AuthRequest.belongsTo(by)
	}
	m.countIfEnded(token)
	err = m.update(ctx, idOf(token), related, func(stored record) error {
		now, spent := m.options.Now(), stored.SignIn.Spent.find(token)
		switch {
		case stored.SignIn.Refresh.matches(token):
			stored.SignIn.Spent = stored.SignIn.Spent.with(token, now.Add(refreshGrace))
			tokens, err = m.rotate(stored, family, "")
			return err
		case spent != nil && !passed(spent.Expires, now):
			tokens = stored.tokens(family, now)
			return nil
		}
		return cmp.Or(m.remove(stored.Key, misused), ErrInvalid)
	})
	return tokens, err
}

// rotate issues and stores new tokens for a sign-in.
func (m *Manager) rotate(stored record, family, event string) (Tokens, error) {
	now := m.options.Now()
	stored.SignIn.Salt = rand.Text()
	access, refresh := stored.derive(family)
	stored.SignIn.Access = stored.SignIn.Access.with(access, now.Add(accessLifetime))
	stored.SignIn.Refresh = digestOf(refresh)
	stored.Deadline = now.Add(idleLifetime).UTC()
	if err := m.save(stored, event); err != nil {
		return Tokens{}, err
	}
	return stored.tokens(family, now), nil
}

// derive computes the newest tokens from the salt and the family, which only the client holds.
// A retried refresh can so be answered, though no token is stored.
func (r record) derive(family string) (access, refresh string) {
	secret := func(kind string) string {
		mac := hmac.New(sha256.New, []byte(r.SignIn.Salt))
		mac.Write([]byte(kind + family))
		return hex.EncodeToString(mac.Sum(nil))
	}
	return credential(kindAccess, r.ID, secret(kindAccess)), credential(kindRefresh, r.ID, family+"_"+secret(kindRefresh))
}

func (r record) tokens(family string, now time.Time) Tokens {
	tokens := Tokens{Lifetime: r.SignIn.Access[0].Expires.Sub(now), Scopes: r.Scopes}
	tokens.Access, tokens.Refresh = r.derive(family)
	if !r.Expires.IsZero() {
		tokens.Lifetime = min(tokens.Lifetime, r.Expires.Sub(now))
	}
	return tokens
}
