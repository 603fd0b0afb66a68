package remotetest

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/internal/oauth"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

const (
	verifier = "a-verifier-that-is-long-enough-for-the-rules-of-pkce"
	redirect = "https://app.example/back?tenant=1"
)

func (s *server) form(path string, values url.Values) response {
	return s.send("POST", path, values.Encode(), "Content-Type", "application/x-www-form-urlencoded")
}

// register returns a new client's id, and the path of its sign-in page.
func (s *server) register(name, redirect string) (id, page string) {
	s.t.Helper()
	asked, _ := json.Marshal(object{"client_name": name, "redirect_uris": []string{redirect}, "token_endpoint_auth_method": "client_secret_post"})
	var client struct {
		ID string `json:"client_id"`
	}
	testkit.Must(s.t, json.Unmarshal([]byte(s.expect(s.send("POST", "/oauth/register", string(asked)), http.StatusCreated, `"none"`).body), &client))
	return client.ID, signInPage(client.ID, redirect)
}

func signInPage(id, redirect string) string {
	sum := sha256.Sum256([]byte(verifier))
	return "/oauth/authorize?" + url.Values{
		"client_id": {id}, "redirect_uri": {redirect}, "response_type": {"code"}, "state": {"a&b c"},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(sum[:])}, "code_challenge_method": {"S256"},
	}.Encode()
}

func (s *server) pair(name string) string {
	_, code, err := s.keeper.Keys().Pair(s.t.Context(), keys.Spec{Name: name})
	testkit.Must(s.t, err)
	return code
}

// consent returns what the client is sent.
func (s *server) consent(page, code string) url.Values {
	s.t.Helper()
	back, err := url.Parse(s.expect(s.form(page, url.Values{"pairing_code": {code}}), http.StatusSeeOther, "").header.Get("Location"))
	testkit.Must(s.t, err)
	return back.Query()
}

func (s *server) tokens(form url.Values) (tokens oauth.Tokens) {
	s.t.Helper()
	answer := s.expect(s.form("/oauth/token", form), http.StatusOK, `"Bearer"`)
	if testkit.Must(s.t, json.Unmarshal([]byte(answer.body), &tokens)); answer.header.Get("Cache-Control") != "no-store" {
		s.t.Error("tokens may be cached")
	}
	return tokens
}

func exchange(id string, back url.Values) url.Values {
	return url.Values{"grant_type": {"authorization_code"}, "client_id": {id}, "code": {back.Get("code")}, "code_verifier": {verifier}}
}

func TestTheOfficialClientSignsInRefreshesAndIsRefusedAfterRevocation(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip(".ci/install fetches the client on Linux only")
	}
	s := newBinary(t, nil, nil)
	node := testkit.Program(t, "node")
	_, err := os.Stat(testkit.Installed("node_modules", "@modelcontextprotocol", "sdk"))
	testkit.RequireInstalled(t, "the TypeScript MCP client", err)
	s.Put("a.txt", "hello")
	s.start()

	var stderr strings.Builder
	client := exec.CommandContext(t.Context(), node, filepath.Join("testdata", "client.mjs"), testkit.Installed("package.json"), s.url+"/mcp")
	client.Stderr = &stderr
	in, err := client.StdinPipe()
	testkit.Must(t, err)
	out, err := client.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, client.Start())
	lines := bufio.NewScanner(out)
	hear := func(prefix string) string {
		t.Helper()
		lines.Scan()
		rest, found := strings.CutPrefix(lines.Text(), prefix)
		if !found {
			_ = in.Close()
			t.Fatalf("want %q, got %q, %v\n%s", prefix, lines.Text(), client.Wait(), &stderr)
		}
		return rest
	}

	page := hear("open " + s.url)
	s.expect(s.send("GET", page, ""), http.StatusOK, "Official client")
	fmt.Fprintln(in, s.consent(page, s.keys("pair", "web")).Get("code"))
	hear("read hello")
	hear("read hello hello hello, refreshed: true")
	if list := strings.Join(strings.Fields(s.keys("list")), " "); !strings.Contains(list, "web active read (all) never 127.0.0.1") {
		t.Errorf("the list is %q", list)
	}
	s.keys("revoke", "web")
	fmt.Fprintln(in)
	hear("open " + s.url)
	hear("refused")
	testkit.Must(t, client.Wait())
}

func TestBehindATunnelEverythingNamesThePublicAddress(t *testing.T) {
	s := serve(t, object{"public_url": "https://box.example"})
	challenge := s.expect(s.send("POST", "/mcp", "", "X-Forwarded-Host", "other.example"), http.StatusUnauthorized, "").header.Get("WWW-Authenticate")
	if !strings.Contains(challenge, `resource_metadata="https://box.example/.well-known/oauth-protected-resource/mcp", scope="read"`) {
		t.Errorf("the challenge is %s", challenge)
	}
	s.expect(s.send("GET", "/.well-known/oauth-protected-resource/mcp", ""), http.StatusOK, `"resource":"https://box.example/mcp"`)
	s.expect(s.send("GET", "/.well-known/oauth-authorization-server", ""), http.StatusOK, `"token_endpoint":"https://box.example/oauth/token"`)
	id, page := s.register("App", redirect)
	back := s.consent(page, s.pair("web"))
	if back.Get("iss") != "https://box.example" || back.Get("state") != "a&b c" || back.Get("tenant") != "1" {
		t.Errorf("the client is sent %v", back)
	}
	access := s.tokens(exchange(id, back)).Access
	s.expect(s.call(access, "list_projects", nil), http.StatusOK, "demo")

	// Another server that shares the state folder is another audience.
	s.Configure(nil, nil)
	handler, err := s.Open().Keeper.Handler("")
	testkit.Must(t, err)
	other := httptest.NewServer(handler)
	defer other.Close()
	s.url = other.URL
	s.expect(s.call(access, "list_projects", nil), http.StatusUnauthorized, "")
}

func TestTheSignInPageShowsAClientsWordsAsText(t *testing.T) {
	s := serve(t, nil)
	_, page := s.register(`<b id="x">${host}</b>`, redirect)
	shown := s.expect(s.send("GET", page, ""), http.StatusOK, "<strong>app.example</strong>")
	s.expect(shown, http.StatusOK, "&lt;b id=&#34;x&#34;&gt;${host}&lt;/b&gt;")
	if policy := shown.header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") {
		t.Errorf("the policy is %q", policy)
	}
	if policy := shown.header.Get("Referrer-Policy"); policy != "same-origin" {
		t.Errorf("under %q a browser leaks the page's address, or posts the form with no origin", policy)
	}
	s.expect(shown, http.StatusOK, "--project PROJECT --scope read --expires 30d")
	s.expect(s.form(page, url.Values{"pairing_code": {`AB"><b>`}}), http.StatusForbidden, `value="AB&#34;&gt;&lt;b&gt;"`)
	code := s.pair("web")
	s.expect(s.send("GET", page+"&pairing_code="+code, ""), http.StatusOK, "")
	s.expect(s.form(page+"&pairing_code="+code, nil), http.StatusForbidden, "That code is wrong")
	s.expect(s.send("POST", page, "pairing_code="+code, "Content-Type", "application/x-www-form-urlencoded", "Origin", "https://app.example"), http.StatusForbidden, "origin")
	if refused := s.send("GET", strings.Replace(page, "S256", "plain", 1), ""); refused.header.Get("Location") != "" || !strings.Contains(refused.body, "PKCE") {
		t.Errorf("a bad request gives %+v", refused)
	}
}

func TestBadRequestsGetOAuthsErrors(t *testing.T) {
	s := serve(t, nil)
	id, _ := s.register("App", redirect)
	s.expect(s.send("POST", "/oauth/register", "["), http.StatusBadRequest, "invalid_client_metadata")
	s.expect(s.send("POST", "/oauth/register", `{"redirect_uris":["`+redirect+`"],"x":"`+strings.Repeat("a", 20_000)+`"}`), http.StatusBadRequest, "16 KiB")
	s.expect(s.form("/oauth/token", url.Values{"client_id": {id}, "grant_type": {"client_credentials"}}), http.StatusBadRequest, "unsupported_grant_type")
	s.expect(s.form("/oauth/token", url.Values{"client_id": {id}, "grant_type": {"refresh_token"}, "refresh_token": {s.newKey("laptop")}}), http.StatusBadRequest, "invalid_grant")
	s.expect(s.form("/oauth/token", url.Values{"grant_type": {"refresh_token"}}), http.StatusUnauthorized, "invalid_client")
}

func TestStrangersStoreNothingAndHoldUpNoSignIn(t *testing.T) {
	s := serve(t, object{"limits": object{"requests_per_second": 1}})
	id, page := s.register("App", redirect)
	code, stored := s.pair("web"), testkit.Snapshot(t, s.State)
	useUpTheBudget := func() {
		testkit.Eventually(t, "strangers are slowed", func() bool { return s.call("wrong", "list_projects", nil).status == http.StatusTooManyRequests })
	}
	for n := range 50 {
		stranger, theirPage := s.register(fmt.Sprint("Stranger ", n), redirect)
		s.form(theirPage, url.Values{"pairing_code": {fmt.Sprintf("%016d", n)}})
		s.form("/oauth/token", exchange(stranger, url.Values{"code": {"hkg_0123456789ab_x"}}))
	}
	now := testkit.Snapshot(t, s.State)
	for _, snapshot := range []map[string]string{stored, now} {
		// The journal's head is saved a moment after the pairing.
		maps.DeleteFunc(snapshot, func(name, _ string) bool { return strings.HasPrefix(name, "audit") || name == "locks/head" })
	}
	if !maps.Equal(stored, now) {
		t.Errorf("strangers changed the state folder from %v to %v", stored, now)
	}
	useUpTheBudget()
	s.expect(s.send("POST", "/mcp", ""), http.StatusUnauthorized, "")
	s.expect(s.send("GET", "/.well-known/oauth-authorization-server", ""), http.StatusOK, "")
	s.expect(s.send("GET", page, ""), http.StatusOK, "")
	tokens := s.tokens(exchange(id, s.consent(page, code)))
	tokens = s.tokens(url.Values{"grant_type": {"refresh_token"}, "client_id": {id}, "refresh_token": {tokens.Refresh}})
	s.expect(s.call(tokens.Access, "list_projects", nil), http.StatusOK, "demo")
}

func TestStrangersCannotKeepAClientFromLearningThatItMustRefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serveInBubble(t, nil)
		id, page := s.register("App", redirect)
		tokens := s.tokens(exchange(id, s.consent(page, s.pair("web"))))
		time.Sleep(time.Hour)
		for s.call("wrong", "list_projects", nil).status == http.StatusUnauthorized {
			continue
		}
		s.expect(s.call(tokens.Access, "list_projects", nil), http.StatusUnauthorized, "")
	})
}
