package wiring_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

func TestAKeyCanBeGivenTheScopeOfEveryTool(t *testing.T) {
	w := testkit.New(t)
	modules := testkit.Map{"jobs": true, "exports": true, "packs": true, "host": true, "fetch": testkit.Map{"hosts": []string{"example.com"}}}
	w.Configure(testkit.Map{"modules": modules}, testkit.Map{"tasks": testkit.Map{"t": testkit.Map{"run": []string{"go"}}}})
	keeper := w.Open().Keeper
	offered := func(scopes ...core.Scope) int {
		return len(keeper.Tools(core.Client{Name: "remote", Scopes: scopes, ServerURL: "http://localhost"}))
	}
	if all, keyed := offered(core.ScopeAll), offered(wiring.Scopes()...); keyed != all {
		t.Errorf("a key can reach %d of %d tools", keyed, all)
	}
}

func TestSecurityTxtIsServedOnlyWithAContact(t *testing.T) {
	w := testkit.New(t)
	for contact, want := range map[string]string{"": "Not Found", "mailto:security@example.com": "Contact: mailto:security@example.com\nExpires: "} {
		w.Configure(testkit.Map{"security_contact": contact}, nil)
		handler, err := w.Open().Keeper.Handler("")
		testkit.Must(t, err)
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/.well-known/security.txt", nil))
		if !strings.Contains(reply.Body.String(), want) {
			t.Errorf("with %q: %s", contact, reply.Body)
		}
	}
}
