package http_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	gate "github.com/hostkeep/hostkeep/adapters/http"
	"github.com/hostkeep/hostkeep/adapters/mcp"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

func TestOptionsThatAreLeftOutAreSafeAndWork(t *testing.T) {
	protocol := mcp.NewServer(testkit.New(t).Open().Keeper, "test", 1000)
	for token, want := range map[string]int{"": http.StatusUnauthorized, gateToken: http.StatusOK} {
		handler, err := gate.NewHandler(protocol, gate.Options{Token: token})
		testkit.Must(t, err)
		server := httptest.NewServer(handler)
		defer server.Close()
		for _, bearer := range []string{"", "hk_0123456789ab_secret"} {
			if got, answer := postMCP(t.Context(), server, listCall, "Authorization", "Bearer "+bearer); got != http.StatusUnauthorized {
				t.Errorf("%q got %d: %s", bearer, got, answer)
			}
		}
		for i := range 15 {
			if got, answer := postMCP(t.Context(), server, listCall); got != want {
				t.Fatalf("request %d got %d: %s", i, got, answer)
			}
		}
		signIn := httptest.NewRecorder()
		handler.ServeHTTP(signIn, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost/oauth/token", nil))
		if signIn.Code != http.StatusNotFound {
			t.Errorf("without keys, the sign-in answers %d", signIn.Code)
		}
	}
	for _, unsafe := range []gate.Options{{Token: "abc"}, {RequestsPerSecond: -1}, {PublicURL: "box.example/mcp"}} {
		if _, err := gate.NewHandler(protocol, unsafe); err == nil {
			t.Errorf("%+v was accepted", unsafe)
		}
	}
}

func TestAServerWithNoSizeTakesWhatADefaultKeeperWrites(t *testing.T) {
	keeper := testkit.New(t).Open().Keeper
	want := mcp.NewServer(keeper, "test", keeper.Limits().WriteBytes).MaxBytes()
	if got := mcp.NewServer(keeper, "test", 0).MaxBytes(); got != want {
		t.Errorf("it takes %d bytes, want %d", got, want)
	}
}

func TestErrorsHaveTheStatusesOfTheSpecification(t *testing.T) {
	w := testkit.New(t)
	server := serveGate(w)
	const modern = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	for _, c := range []struct {
		method, name, more string
		status             int
		want               string
	}{
		{"tools/call", "list_projects", "", http.StatusOK, `"content":[{"type":"text","text":"demo`},
		{"tools/call", "list_project", "", http.StatusBadRequest, `-32602,"message":"invalid_argument: there is no such tool; did you mean list_projects?`},
		{"prompts/list", "", "", http.StatusNotFound, "-32601"},
		{"tools/call", "list_projects", `,"other":[` + strings.Repeat("0,", 1<<20) + "0]", http.StatusRequestEntityTooLarge, "1 MiB"},
	} {
		body := `{"jsonrpc":"2.0","id":1,"method":"` + c.method + `","params":{"name":"` + c.name + `",` + modern + c.more + `}}`
		status, answer := postMCP(t.Context(), server, body, "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", c.method, "Mcp-Name", c.name)
		if status != c.status || !strings.Contains(answer, c.want) {
			t.Errorf("%s %s: %d %s", c.method, c.name, status, answer)
		}
	}
	if calls := w.Calls(); len(calls) != 3 {
		t.Errorf("recorded %q", calls)
	}
}
