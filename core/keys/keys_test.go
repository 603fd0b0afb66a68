package keys_test

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

const (
	resource = "https://box.example/mcp"
	verifier = "a-verifier-that-is-long-enough-for-the-rules-of-pkce"

	// The figures of docs/remote.md.
	idleLifetime = 90 * 24 * time.Hour
	refreshGrace = 10 * time.Second
	maxFailures  = 5
)

var presenter = keys.TokenClient{ID: "client", Resource: resource}

func flow() keys.AuthRequest {
	sum := sha256.Sum256([]byte(verifier))
	return keys.AuthRequest{Client: "client", Redirect: "https://app.example/back", RedirectHost: "app.example", Resource: resource, Challenge: base64.RawURLEncoding.EncodeToString(sum[:])}
}

// world is a manager on a real state folder, with a clock that the test sets.
type world struct {
	*keys.Manager
	*testkit.World
	t   *testing.T
	now time.Time
}

func newWorld(t *testing.T) *world {
	b := &world{World: testkit.New(t), t: t, now: time.Now()}
	keeper := b.Open().Keeper
	b.Manager = keys.NewManager(keys.Options{Store: keeper.Store(), Log: keeper.Log(), Scopes: wiring.Scopes(), Now: func() time.Time { return b.now }})
	return b
}

func (b *world) pass(d time.Duration) { b.now = b.now.Add(d) }

func (b *world) create(spec keys.Spec) string {
	b.t.Helper()
	_, secret, err := b.Create(b.t.Context(), spec)
	testkit.Must(b.t, err)
	return secret
}

func (b *world) pair(name string) string {
	b.t.Helper()
	_, code, err := b.Pair(b.t.Context(), keys.Spec{Name: name})
	testkit.Must(b.t, err)
	return code
}

func (b *world) redeem(code string) string {
	b.t.Helper()
	grant, err := b.Authorize(b.t.Context(), code, flow())
	testkit.Must(b.t, err)
	return grant
}

func (b *world) exchange(grant string) keys.Tokens {
	b.t.Helper()
	tokens, err := b.Exchange(b.t.Context(), presenter, grant, verifier, flow().Redirect)
	testkit.Must(b.t, err)
	return tokens
}

func (b *world) signIn(name string) keys.Tokens { return b.exchange(b.redeem(b.pair(name))) }

func (b *world) refresh(tokens keys.Tokens) keys.Tokens {
	b.t.Helper()
	tokens, err := b.Refresh(b.t.Context(), presenter, tokens.Refresh)
	testkit.Must(b.t, err)
	return tokens
}

func (b *world) admitted(bearer string) core.Client {
	b.t.Helper()
	client, err := b.Authenticate(bearer, resource)
	testkit.Must(b.t, err)
	return client
}

// unknown takes the results of any of the manager's methods.
func (b *world) unknown(_ any, err error) {
	b.t.Helper()
	if !errors.Is(err, keys.ErrInvalid) {
		b.t.Errorf("want the credential refused, got %v", err)
	}
}

func (b *world) events() (events []string) {
	for _, record := range b.Records() {
		events = append(events, record.Client+" "+record.Event+" "+record.Outcome)
	}
	return events
}

func TestOnlyTheExactKeyIsAdmitted(t *testing.T) {
	b := newWorld(t)
	key, other := b.create(keys.Spec{Name: "laptop", Projects: []string{"demo"}}), b.create(keys.Spec{Name: "other"})
	if client := b.admitted(key); client.Has(core.ScopeWrite) || !client.Has(core.ScopeRead) || !slices.Equal(client.Projects, []string{"demo"}) {
		t.Errorf("the key's client is %+v", client)
	}
	if b.admitted(other).Projects != nil {
		t.Error("a key with no projects named does not see them all")
	}
	id := strings.LastIndex(key, "_") + 1
	for _, wrong := range []string{"", "hk", "hk__", key[:id], key[:len(key)-1], key + "A", key[:id] + other[id:], "hk_../audit/head.json_x", "hk_" + strings.Repeat("a", 5000) + "_x"} {
		b.unknown(b.Authenticate(wrong, resource))
	}
}

func TestAKeyEndsWhenItExpiresAndItsNameIsFreeAgain(t *testing.T) {
	b := newWorld(t)
	key := b.create(keys.Spec{Name: "brief", Lifetime: time.Hour})
	b.pass(time.Hour - time.Second)
	client := b.admitted(key)
	if _, _, err := b.Create(t.Context(), keys.Spec{Name: "BRIEF"}); err == nil || client.Revoked() {
		t.Errorf("before the end: a second key gives %v, and revoked is %v", err, client.Revoked())
	}
	b.pass(time.Second)
	b.unknown(b.Authenticate(key, resource))
	if successor := b.admitted(b.create(keys.Spec{Name: "brief"})); successor.Name == client.Name || !client.Revoked() {
		t.Errorf("the new key is %s and the old %s, of which revoked is %v", successor.Name, client.Name, client.Revoked())
	}
}

func TestBadTermsMakeNoKey(t *testing.T) {
	b := newWorld(t)
	all := []keys.Spec{{Name: "a", Scopes: []core.Scope{core.ScopeAll}}, {Name: "a", Scopes: []core.Scope{"wirte"}}, {Name: "a", Projects: []string{""}}, {Name: "a", Lifetime: -1}}
	for _, name := range []string{"", "owner", "CLI", "stdio", "a#b", "a b", "../a", "a/b", "-a", "оwner", "a\n", strings.Repeat("a", 65)} {
		all = append(all, keys.Spec{Name: name})
	}
	for _, spec := range all {
		if _, _, err := b.Create(t.Context(), spec); err == nil {
			t.Errorf("%+v made a key", spec)
		}
	}
}

func TestKeysAreRecordedAndNoSecretIsStored(t *testing.T) {
	b := newWorld(t)
	key, code := b.create(keys.Spec{Name: "laptop"}), b.pair("web")
	grant := b.redeem(code)
	stored := testkit.Snapshot(t, b.State)
	first := b.exchange(grant)
	second := b.refresh(first)
	for name, content := range testkit.Snapshot(t, b.State) {
		stored[name] += content
	}
	for _, secret := range []string{key, code, strings.ReplaceAll(code, "-", "")[:8], grant, first.Access, first.Refresh, second.Access, second.Refresh} {
		for _, part := range strings.Split(secret, "_")[min(2, strings.Count(secret, "_")):] {
			for name, content := range stored {
				if strings.Contains(content, part) {
					t.Errorf("%s holds part of %s", name, secret)
				}
			}
		}
	}
	testkit.Must(t, b.Revoke(t.Context(), "laptop"))
	if got, want := b.events(), []string{"laptop key_created ok", "web key_pairing ok", "web key_signed_in ok", "laptop key_revoked ok"}; !slices.Equal(got, want) {
		t.Errorf("the journal has %q", got)
	}
}

func TestAPairingCodeWorksOnceAndBriefly(t *testing.T) {
	b := newWorld(t)
	code, another := b.pair("web"), flow()
	another.Redirect = "https://elsewhere.example/back"
	b.redeem(" " + strings.NewReplacer("-", " ", "0", "o", "1", "l").Replace(strings.ToLower(code)) + "\n")
	b.unknown(b.Authorize(t.Context(), code, another))
	b.exchange(b.redeem(code)) // a double click
	b.unknown(b.Authorize(t.Context(), code, flow()))

	late, replaced := b.pair("late"), b.pair("twice")
	slow := b.redeem(b.pair("twice"))
	b.unknown(b.Authorize(t.Context(), replaced, flow()))
	b.pass(2 * time.Minute)
	b.unknown(b.Exchange(t.Context(), presenter, slow, verifier, ""))
	b.pass(keys.PairingLifetime - 2*time.Minute)
	b.unknown(b.Authorize(t.Context(), late, flow()))
}

func TestGuessesAtACodeAreLimited(t *testing.T) {
	b := newWorld(t)
	for _, misses := range []int{maxFailures - 1, maxFailures} {
		code := b.pair("web")
		for range misses {
			b.unknown(b.Authorize(t.Context(), code[:len(code)-1]+"U", flow()))
		}
		if _, err := b.Authorize(t.Context(), code, flow()); (err == nil) != (misses < maxFailures) {
			t.Errorf("after %d misses the right code gives %v", misses, err)
		}
	}
}

func TestAGrantNeedsItsWholeFlowAndWorksOnce(t *testing.T) {
	b := newWorld(t)
	grant := b.redeem(b.pair("web"))
	refuseOthers := func() {
		b.unknown(b.Authenticate(grant, resource))
		b.unknown(b.Exchange(t.Context(), presenter, grant+"A", verifier, ""))
		b.unknown(b.Exchange(t.Context(), presenter, grant, "", ""))
		b.unknown(b.Exchange(t.Context(), presenter, grant, flow().Challenge, ""))
		b.unknown(b.Exchange(t.Context(), presenter, grant, verifier, "https://app.example/other"))
		b.unknown(b.Exchange(t.Context(), keys.TokenClient{ID: "other", Resource: resource}, grant, verifier, ""))
		b.unknown(b.Exchange(t.Context(), keys.TokenClient{ID: "client", Resource: "https://other.example/mcp"}, grant, verifier, ""))
	}
	refuseOthers()
	tokens := b.exchange(grant)
	refuseOthers()
	b.admitted(tokens.Access)
	b.unknown(b.Exchange(t.Context(), presenter, grant, verifier, ""))
	b.unknown(b.Authenticate(tokens.Access, resource))
}

func TestAnAccessTokenWorksForAnHourAtOneAddress(t *testing.T) {
	b := newWorld(t)
	tokens := b.signIn("web")
	client := b.admitted(tokens.Access)
	b.unknown(b.Authenticate(tokens.Access, "https://other.example/mcp"))
	b.unknown(b.Authenticate(tokens.Refresh, resource))
	b.unknown(b.Refresh(t.Context(), presenter, tokens.Access))
	b.pass(time.Hour)
	if _, err := b.Authenticate(tokens.Access, resource); !errors.Is(err, keys.ErrTokenExpired) || client.Revoked() {
		t.Errorf("an old token gives %v, and ends its client's jobs: %v", err, client.Revoked())
	}
	if tokens = b.refresh(tokens); b.admitted(tokens.Access).Name != client.Name {
		t.Error("a refresh made another client")
	}
	b.pass(idleLifetime)
	b.unknown(b.Refresh(t.Context(), presenter, tokens.Refresh))
}

func TestASpentRefreshTokenEndsTheSignIn(t *testing.T) {
	for name, spend := range map[string]func(*world, keys.Tokens) keys.Tokens{
		"after the time for retries": func(b *world, first keys.Tokens) keys.Tokens { defer b.pass(refreshGrace); return b.refresh(first) },
		"many refreshes later": func(b *world, tokens keys.Tokens) keys.Tokens {
			for range 20 {
				tokens = b.refresh(tokens)
			}
			return tokens
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newWorld(t)
			first := b.signIn("web")
			newest := spend(b, first)
			// A key's id is no secret, and must not be enough to end it.
			b.unknown(b.Refresh(t.Context(), presenter, first.Refresh[:len("hkr_0123456789ab_")]+"guess_guess"))
			b.unknown(b.Refresh(t.Context(), keys.TokenClient{ID: "other", Resource: resource}, newest.Refresh))
			b.admitted(newest.Access)

			b.unknown(b.Refresh(t.Context(), presenter, first.Refresh))
			b.unknown(b.Authenticate(newest.Access, resource))
			b.unknown(b.Refresh(t.Context(), presenter, newest.Refresh))
			if !slices.Contains(b.events(), "web key_revoked denied") {
				t.Errorf("the journal has %q", b.events())
			}
		})
	}
}

func TestRefreshesAtOnceGetOneAnswer(t *testing.T) {
	b := newWorld(t)
	first := b.signIn("web")
	answers := make([]keys.Tokens, 8)
	var all sync.WaitGroup
	for i := range answers {
		all.Go(func() { answers[i], _ = b.Refresh(t.Context(), presenter, first.Refresh) })
	}
	all.Wait()
	for _, answer := range answers {
		if answer.Refresh != answers[0].Refresh || answer.Refresh == first.Refresh {
			t.Fatalf("the answers are %v", answers)
		}
		b.admitted(answer.Access)
	}
	b.admitted(first.Access)
	if newest, overtaken := b.refresh(answers[0]), b.refresh(first); overtaken.Refresh != newest.Refresh || newest.Refresh == answers[0].Refresh {
		t.Errorf("a refresh that was overtaken gives %v, and the newest is %v", overtaken, newest)
	}
}

func TestARefreshCannotUndoARevocation(t *testing.T) {
	b := newWorld(t)
	for range 10 {
		tokens := b.signIn("web")
		var refreshes atomic.Int32
		var client sync.WaitGroup
		client.Go(func() {
			for err := error(nil); err == nil && refreshes.Add(1) < 200; {
				tokens, err = b.Refresh(t.Context(), presenter, tokens.Refresh)
			}
		})
		testkit.Eventually(t, "the client refreshes", func() bool { return refreshes.Load() > 1 })
		testkit.Must(t, b.Revoke(t.Context(), "web"))
		client.Wait()
		if left, err := b.List(); len(left) > 0 || err != nil {
			t.Fatalf("after the revocation there is %v, %v", left, err)
		}
	}
}

func TestAttemptsWithAnEndedKeyAreCountedInFewRecords(t *testing.T) {
	b := newWorld(t)
	revoked, brief, signedIn := b.create(keys.Spec{Name: "revoked"}), b.create(keys.Spec{Name: "brief", Lifetime: time.Minute}), b.signIn("web")
	testkit.Must(t, errors.Join(b.Revoke(t.Context(), "revoked"), b.Revoke(t.Context(), "web")))
	b.pass(time.Minute)
	for range 1000 {
		b.unknown(b.Authenticate(revoked, resource))
		b.unknown(b.Authenticate(revoked+"guess", resource))
	}
	b.pass(time.Hour)
	b.unknown(b.Authenticate(revoked, resource))
	b.unknown(b.Authenticate(brief, resource))
	b.unknown(b.Authenticate(signedIn.Access, resource))
	b.unknown(b.Refresh(t.Context(), presenter, signedIn.Refresh))
	counts, records := map[string]int{}, 0
	for _, record := range b.Records() {
		if record.Event == "key_refused" {
			counts[record.Client] += record.Count
			records++
		}
	}
	if !maps.Equal(counts, map[string]int{"revoked": 1001, "brief": 1, "web": 2}) || records > 15 {
		t.Errorf("%d records count %v", records, counts)
	}
}

func TestTheClockMayBeLeftOut(t *testing.T) {
	keeper := testkit.New(t).Open().Keeper
	manager := keys.NewManager(keys.Options{Store: keeper.Store(), Log: keeper.Log(), Scopes: []core.Scope{core.ScopeRead}})
	_, secret, err := manager.Create(t.Context(), keys.Spec{Name: "bot", Lifetime: time.Hour})
	testkit.Must(t, err)
	_, err = manager.Authenticate(secret, resource)
	testkit.Must(t, err)
}
