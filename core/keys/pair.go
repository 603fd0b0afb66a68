package keys

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"time"
)

const (
	// PairingLifetime is how long a pairing code can be used.
	PairingLifetime = 10 * time.Minute
	// maxFailures is how many wrong codes with the right first half end a pairing.
	maxFailures = 5
)

const (
	// codeAlphabet is Crockford's: it has no letter that reads as a digit.
	codeAlphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	codeLength   = 16
	idLength     = 12
)

type pairing struct {
	Code     digest `json:"code"`
	Failures int    `json:"misses,omitempty"`
}

// Pair makes a key that has no credential yet, and returns the one-time code
// with which a client signs in as that key.
func (m *Manager) Pair(ctx context.Context, spec Spec) (Key, string, error) {
	random := make([]byte, codeLength)
	_, _ = rand.Read(random) // it never fails
	for i, b := range random {
		random[i] = codeAlphabet[int(b)%len(codeAlphabet)]
	}
	code := string(random)
	key := m.newKey(spec, idOfCode(code), statusPairing)
	added := record{Key: key, Deadline: key.Created.Add(PairingLifetime), Pairing: pairing{Code: digestOf(code)}}
	if err := m.add(ctx, spec, added, eventPairing); err != nil {
		return Key{}, "", err
	}
	return key, strings.Join([]string{code[:4], code[4:8], code[8:12], code[12:]}, "-"), nil
}

// idOfCode lets the first half of a code find its key. Guesses can then be
// counted for each key, and someone without that half cannot use them up.
func idOfCode(code string) string { return string(digestOf(code[:codeLength/2])[:idLength]) }

// AuthRequest is one client's attempt to sign in. The caller has checked its parts.
type AuthRequest struct {
	// Client is the OAuth client's id.
	Client string `json:"client"`
	// Redirect is where the authorization code is sent, and RedirectHost is its host, as the owner saw it.
	Redirect     string `json:"redirect"`
	RedirectHost string `json:"via"`
	// Challenge is the PKCE challenge, of the method S256.
	Challenge string `json:"challenge"`
	// Resource is the one MCP address at which the tokens work.
	Resource string `json:"resource"`
}

// CheckPairingCode returns [ErrInvalid] unless the code is that of an open pairing. It does not use the code up.
func (m *Manager) CheckPairingCode(ctx context.Context, typed string) error {
	return m.withPairing(ctx, typed, func(record) error { return nil })
}

// Authorize takes a pairing code as the owner's consent to a request, and returns
// the authorization code for [Manager.Exchange]. A wrong pairing code is [ErrInvalid].
func (m *Manager) Authorize(ctx context.Context, typed string, request AuthRequest) (authCode string, err error) {
	err = m.withPairing(ctx, typed, func(stored record) error {
		// A form that is sent twice, by a double click, is still the one use.
		if stored.SignIn.AuthCode == "" {
			stored.Deadline = m.options.Now().Add(authCodeLifetime).UTC()
		} else if stored.SignIn.AuthRequest != request {
			return ErrInvalid
		}
		authCode = credential(kindAuthCode, stored.ID, rand.Text())
		stored.RedirectHost = request.RedirectHost
		stored.SignIn = signIn{AuthRequest: request, AuthCode: digestOf(authCode)}
		return m.save(stored, "")
	})
	if err != nil {
		return "", err
	}
	return authCode, nil
}

// withPairing calls use with the key that a typed code belongs to, or else counts a wrong guess.
func (m *Manager) withPairing(ctx context.Context, typed string, use func(record) error) error {
	code := strings.ToUpper(strings.Join(strings.Fields(typed), ""))
	code = strings.NewReplacer("-", "", "O", "0", "I", "1", "L", "1").Replace(code)
	if len(code) != codeLength {
		return ErrInvalid
	}
	isPairing := func(stored record) bool { return stored.Status == statusPairing }
	return m.update(ctx, idOfCode(code), isPairing, func(stored record) error {
		if !stored.Pairing.Code.matches(code) {
			return cmp.Or(m.countFailure(stored), ErrInvalid)
		}
		return use(stored)
	})
}

func (m *Manager) countFailure(stored record) error {
	stored.Pairing.Failures++
	if stored.Pairing.Failures >= maxFailures {
		return m.remove(stored.Key, misused)
	}
	return m.save(stored, "")
}
