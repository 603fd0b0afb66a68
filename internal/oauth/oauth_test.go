package oauth_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/internal/oauth"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

const challenge = "47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU"

func server(t testing.TB) oauth.Server {
	s, err := oauth.At("https://box.example", nil, nil)
	testkit.Must(t, err)
	return s
}

func query(client, redirect string) url.Values {
	return url.Values{"client_id": {client}, "redirect_uri": {redirect}, "response_type": {"code"}, "code_challenge": {challenge}, "code_challenge_method": {"S256"}}
}

func TestOnlySafeRedirectsAreRegistered(t *testing.T) {
	for _, redirect := range []string{
		"", "/back", "https:///back", "https:back", "http://app.example/back", "http://localhost.app.example/", "javascript:void(0)", "data:text/html,x", "app://back",
		"https://app.example/#x", "https://app.example/#", "https://good.example@app.example/", `https://app.example\.good.example/`, "https://аpp.example/",
		"https://%D0%B0pp.example/", "https://app.example/a b", "https://app.example/\r\nX: y", "https://a;b.example/", "https://app.example/" + strings.Repeat("a", 2000),
	} {
		if got, err := oauth.Register(oauth.Registration{Redirects: []string{redirect}}); err == nil {
			t.Errorf("%q was registered as %+v", redirect, got)
		}
	}
	if _, err := oauth.Register(oauth.Registration{Redirects: slices.Repeat([]string{"https://app.example/"}, 11)}); err == nil {
		t.Error("eleven redirects were registered")
	}
}

func TestARedirectMustBeTheRegisteredOne(t *testing.T) {
	client, err := oauth.Register(oauth.Registration{Redirects: []string{"app://back", "https://app.example/back?a=1", "http://127.0.0.1:1234/back", "http://localhost/back", "http://[::1]/back"}})
	testkit.Must(t, err)
	for redirect, want := range map[string]bool{
		"https://app.example/back?a=1": true, "http://127.0.0.1:5678/back": true, "http://127.0.0.1/back": true, "http://localhost:9/back": true, "http://[::1]:9/back": true,
		"app://back": false, "": false, "https://app.example/back": false, "https://app.example/back?a=1&b=2": false, "https://app.example:8443/back?a=1": false,
		"https://APP.example/back?a=1": false, "https://app.example/x/../back?a=1": false, "http://127.0.0.1:1234/back/": false, "http://127.0.0.2:1234/back": false,
	} {
		if _, err := server(t).Begin(query(client.ClientID, redirect)); (err == nil) != want {
			t.Errorf("%q gives %v", redirect, err)
		}
	}
}

func TestASignInNeedsPKCEAndThisServerAsItsResource(t *testing.T) {
	client, err := oauth.Register(oauth.Registration{Redirects: []string{"https://app.example/back"}})
	testkit.Must(t, err)
	for change, want := range map[string]string{
		"resource=https://box.example/mcp": "", "resource=https://BOX.example/": "", "scope=anything": "",
		"resource=https://other.example/mcp": "invalid_target", "resource=https://box.example/mcp&resource=https://other.example": "invalid_target",
		"code_challenge_method=plain": "invalid_request", "code_challenge_method=": "invalid_request", "code_challenge=": "invalid_request", "code_challenge=abcd": "invalid_request",
		"response_type=token": "unsupported_response_type", "state=a&state=b": "invalid_request", "client_id=": "invalid_client", "client_id=https://app.example/me.json": "invalid_client",
	} {
		params, got := query(client.ClientID, "https://app.example/back"), ""
		changed, _ := url.ParseQuery(change)
		for name, values := range changed {
			params[name] = values
		}
		if _, err := server(t).Begin(params); err != nil {
			got, _, _ = strings.Cut(err.Error(), ":")
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", change, got, want)
		}
	}
}

func TestThereIsNoSignInOverPlainHTTPBeyondLoopback(t *testing.T) {
	if _, err := oauth.At("http://box.example", nil, nil); err == nil || !strings.Contains(err.Error(), "public_url") {
		t.Errorf("got %v", err)
	}
}

// Whatever is registered can begin a sign-in, and the owner is shown plain text and the redirect's own host.
func FuzzRegistration(f *testing.F) {
	f.Add("Claude", "https://claude.example/api/back")
	f.Add("a\u202eb\n"+strings.Repeat("ü", 99), "http://[::1]:80/?x=[::1]:80")
	f.Fuzz(func(t *testing.T, name, redirect string) {
		_, _ = server(t).Begin(query(name, redirect))
		client, err := oauth.Register(oauth.Registration{Name: name, Redirects: []string{redirect}})
		if err != nil {
			return
		}
		request, err := server(t).Begin(query(client.ClientID, redirect))
		testkit.Must(t, err)
		_, authority, _ := strings.Cut(strings.ToLower(redirect), "://")
		rest, named := strings.CutPrefix(strings.TrimPrefix(authority, "["), request.Host)
		if !named || rest != "" && !strings.Contains("]:/?", rest[:1]) || len(client.ClientID) > 120 || strings.ContainsAny(request.Name, "\n\u202e") {
			t.Errorf("%q gives %+v", redirect, request)
		}
	})
}
