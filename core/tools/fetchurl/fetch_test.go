package fetchurl_test

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/fetch"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/fetchurl"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports/porttest"
)

type args = testkit.Map

const (
	tool     = "fetch_url"
	maxBytes = 200_000
)

type world struct {
	*testkit.World
	*testkit.Session
	pages    *http.ServeMux
	internet *porttest.Internet
	options  hostkeep.Options
}

func newWorld(t *testing.T) *world {
	w := &world{World: testkit.New(t), pages: http.NewServeMux()}
	w.options.Web, w.internet = w.Web(w.pages)
	w.page("/hello", "text/plain", "hello\n")
	w.pages.HandleFunc("/go", func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("Location", r.FormValue("to"))
		out.WriteHeader(http.StatusFound)
	})
	w.restart(nil, nil, nil)
	return w
}

func (w *world) restart(top, demo, settings args) {
	module := args{"hosts": []string{"example.com", "*.example.com", "example.com:8443", "example.org", "127.0.0.1", "[::1]"}, "max_bytes": maxBytes}
	for key, value := range settings {
		module[key] = value
	}
	all := args{"modules": args{"fetch": module}}
	for key, value := range top {
		all[key] = value
	}
	w.Configure(all, demo)
	w.Session = w.Open(w.options)
}

func (w *world) page(path, contentType, body string) {
	w.pages.HandleFunc(path, func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", contentType)
		fmt.Fprint(out, body)
	})
}

func (w *world) wantTraffic(lookedUp, dialled int) {
	w.T.Helper()
	if names, addresses := w.internet.Traffic(); len(names) != lookedUp || len(addresses) != dialled {
		w.T.Errorf("looked up %v and dialled %v; want %d and %d", names, addresses, lookedUp, dialled)
	}
}

func TestFetchIsOffUntilHostsAreListed(t *testing.T) {
	w := testkit.New(t)
	for _, off := range []any{nil, false, args{}, args{"hosts": []string{}}} {
		if w.Configure(args{"modules": args{"fetch": off}}, nil); w.Open().Offers(tool) {
			t.Errorf("fetch: %v offers the tool", off)
		}
	}
	for _, wrong := range []any{true, []string{"example.com"}, args{"hosts": []string{"https://example.com"}}, args{"max_bytes": -1}} {
		w.Configure(args{"modules": args{"fetch": wrong}}, nil)
		config, err := hostkeep.LoadConfig(w.ConfigFile)
		if err == nil {
			_, err = hostkeep.Open(t.Context(), config, hostkeep.Options{})
		}
		if err == nil || !strings.Contains(err.Error(), "modules.fetch") {
			t.Errorf("fetch: %v gave %v", wrong, err)
		}
	}
}

func TestOnlyListedHostsAreLookedUpOrReached(t *testing.T) {
	w := newWorld(t)
	for _, url := range []string{"https://example.com/hello", "HTTPS://Docs.Example.COM.:443/hello?a b#top", "https://example.com:8443/hello"} {
		if got := w.OK(tool, args{"url": url}).Payload(); got != "hello\n" {
			t.Errorf("%s gave %q", url, got)
		}
	}
	w.wantTraffic(3, 3)
	for _, url := range []string{
		"https://other.test/", "https://notexample.com/", "https://example.com.other.test/", "https://docs.example.org/", "https://docs.example.com:8443/",
		"https://example.com:22/", "https://example.com@other.test/", "https://me:word@example.com/", "https://other.test#.example.com",
		"http://example.com/", "file:///secret.txt", "https://2130706433/",
	} {
		w.Refused(refusal.AddressRefused, tool, args{"url": url})
	}
	for _, url := range []string{"", "example.com/hello", "https:///hello", "https://ｅxample.com/", "https://example.com/\r\nX: y", "https://example.com/" + strings.Repeat("a", 9000)} {
		w.Refused(refusal.InvalidArgument, tool, args{"url": url})
	}
	w.wantTraffic(0, 0)
}

func TestPrivateAddressesAreNeverDialled(t *testing.T) {
	w := newWorld(t)
	w.internet.Name("inner.example.com", "10.0.0.7", "::ffff:127.0.0.1", "64:ff9b::10.0.0.7")
	for _, url := range []string{"https://inner.example.com/", "https://127.0.0.1/", "https://[::1]/"} {
		if reply := w.Refused(refusal.AddressRefused, tool, args{"url": url}); strings.Contains(reply.Text(), "10.0.0.7") {
			t.Errorf("the refusal shows the private network: %s", reply.Text())
		}
	}
	w.wantTraffic(1, 0)

	w.internet.Name("mixed.example.com", "10.0.0.7", testkit.PublicAddress, "127.0.0.1")
	w.internet.Down(testkit.PublicAddress + ":443")
	w.Refused(refusal.Failed, tool, args{"url": "https://mixed.example.com/hello"})
	if names, dialled := w.internet.Traffic(); len(names) != 1 || !slices.Equal(dialled, []string{testkit.PublicAddress + ":443"}) {
		t.Errorf("looked up %v and dialled %v", names, dialled)
	}
}

func TestEveryRedirectIsCheckedAfresh(t *testing.T) {
	w := newWorld(t)
	if reply := w.OK(tool, args{"url": "https://example.com/go?to=//docs.example.com/hello"}); reply.Payload() != "hello\n" || reply.Fact("url") != "https://docs.example.com/hello" {
		t.Errorf("got %q", reply.Text())
	}
	w.wantTraffic(2, 2)
	for _, to := range []string{"https://other.test/", "http://example.com/hello", "https://127.0.0.1/", "https://me@example.com/hello", "https://example.com:22/"} {
		w.Refused(refusal.AddressRefused, tool, args{"url": "https://example.com/go?to=" + to})
		w.wantTraffic(1, 1)
	}
	w.pages.Handle("/loop", http.RedirectHandler("/loop", http.StatusTemporaryRedirect))
	w.Refused(refusal.Failed, tool, args{"url": "https://example.com/loop"})
	w.wantTraffic(11, 11)

	w.pages.HandleFunc("/rebind", func(out http.ResponseWriter, r *http.Request) {
		w.internet.Name("example.com", "127.0.0.1")
		http.Redirect(out, r, "/hello", http.StatusFound)
	})
	w.Refused(refusal.AddressRefused, tool, args{"url": "https://example.com/rebind"})
	w.wantTraffic(2, 1)
}

func TestSizeAfterDecompressionAndTimeAreCapped(t *testing.T) {
	w := newWorld(t)
	w.pages.HandleFunc("/zeros/{size}", func(out http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.PathValue("size"))
		out.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(out)
		_, _ = packed.Write(make([]byte, size))
		_ = packed.Close()
	})
	w.pages.HandleFunc("/stall", func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("Content-Length", r.FormValue("length"))
		_ = http.NewResponseController(out).Flush()
		<-r.Context().Done()
	})
	w.OK(tool, args{"url": fmt.Sprint("https://example.com/zeros/", maxBytes), "to": "fits"})
	w.Refused(refusal.TooLarge, tool, args{"url": fmt.Sprint("https://example.com/zeros/", maxBytes+1), "to": "over"})
	w.Refused(refusal.TooLarge, tool, args{"url": "https://example.com/stall?length=999999999", "to": "over"})
	w.restart(nil, nil, args{"timeout": "100ms"})
	if reply := w.Refused(refusal.Timeout, tool, args{"url": "https://example.com/stall?length=9", "to": "late"}); !strings.Contains(reply.Text(), "modules.fetch.timeout") {
		t.Errorf("the setting is not named: %s", reply.Text())
	}
	if got := testkit.Snapshot(t, w.Root); len(got) != 1 || len(got["fits"]) != maxBytes {
		t.Errorf("the project has %d files", len(got))
	}
}

func TestAFailureNamesItsCause(t *testing.T) {
	w := newWorld(t)
	w.internet.Name("example.org", testkit.PublicAddress)
	w.page("/image", "image/png; charset=utf-8", "\x89PNG\x00\x00")
	w.pages.HandleFunc("/status/{code}", func(out http.ResponseWriter, r *http.Request) {
		code, _ := strconv.Atoi(r.PathValue("code"))
		out.WriteHeader(code)
	})
	for url, want := range map[string]string{
		"https://example.org/hello":      "failed: the certificate",
		"https://none.example.com/":      "not_found: no host",
		"https://example.com/status/404": "not_found: example.com answered with status 404",
		"https://example.com/status/403": "no credential",
		"https://example.com/status/503": "status 503",
		"https://example.com/status/206": "status 206",
		"https://example.com/image":      "not_text: ",
	} {
		if reply := w.Call(tool, args{"url": url}); reply.Refusal == "" || !strings.Contains(reply.Text(), want) {
			t.Errorf("%s: want %q, got %q", url, want, reply.Text())
		}
	}
}

func TestTextComesInItsCharsetAndInPages(t *testing.T) {
	w := newWorld(t)
	long := strings.Repeat("a line of a long page\n", 2500)
	w.page("/latin", "text/html; charset=ISO-8859-1", "gr\xf6\xdfe")
	w.page("/odd", "text/plain; charset=none", "größe")
	w.page("/long", "text/plain", long)
	for _, path := range []string{"latin", "odd"} {
		if got := w.OK(tool, args{"url": "https://example.com/" + path}).Payload(); got != "größe" {
			t.Errorf("%s gave %q", path, got)
		}
	}
	first := w.OK(tool, args{"url": "https://example.com/long"})
	if rest := w.OK(tool, args{"url": "https://example.com/long", "offset": first.Fact("next_offset")}); first.Payload()+rest.Payload() != long {
		t.Error("the pages do not add up to the text")
	}
}

func TestSavingIsAChangeLikeAnyOther(t *testing.T) {
	w := newWorld(t)
	save := func(to string) args { return args{"url": "https://example.com/hello", "to": to} }
	saved := w.OK(tool, save("in/hello.txt"))
	if w.Get("in/hello.txt") != "hello\n" {
		t.Error("the file is not the reply")
	}
	w.Refused(refusal.Exists, tool, save("in/hello.txt"))
	w.OK("undo_change", args{"change": saved.Fact("change")})
	w.internet.Traffic()

	w.Refused(refusal.Hidden, tool, save(".env"))
	w.Refused(refusal.Protected, tool, save(".vscode/tasks.json"))
	w.Refused(refusal.InvalidPath, tool, save("../outside/new"))
	w.As(core.Client{Name: "reader", Scopes: []core.Scope{fetchurl.Scope}}).Refused(refusal.Denied, tool, save("a"))
	w.As(core.Client{Name: "writer", Scopes: []core.Scope{core.ScopeWrite}}).Refused(refusal.Denied, tool, save("a"))
	w.wantTraffic(0, 0)

	w.restart(args{"approval_wait": "1ms"}, args{"approval": "ask"}, nil)
	w.Refused(refusal.ApprovalRequired, tool, save("a"))
	if got := testkit.Snapshot(t, w.Root); len(got) > 0 {
		t.Errorf("the project has %v", got)
	}
}

func TestAProjectIsNeededOnlyToSave(t *testing.T) {
	w := newWorld(t)
	testkit.Must(t, os.Mkdir(w.Root+"2", 0o700))
	w.restart(args{"projects": args{"second": args{"path": w.Root + "2"}}}, nil, nil)
	w.OK(tool, args{"url": "https://example.com/hello"})
	w.Refused(refusal.InvalidArgument, tool, args{"url": "https://example.com/hello", "to": "a"})
	w.OK(tool, args{"url": "https://example.com/hello", "to": "a", "project": "demo"})
}

func TestTheIntentIsOnRecordBeforeTheRequestAndHoldsNoURL(t *testing.T) {
	w := newWorld(t)
	arrived, answer := make(chan struct{}), make(chan struct{})
	w.pages.HandleFunc("/private-path", func(http.ResponseWriter, *http.Request) {
		close(arrived)
		<-answer
	})
	done := make(chan testkit.Reply)
	go func() { done <- w.Call(tool, args{"url": "https://docs.example.com/private-path"}) }()
	<-arrived
	before := w.Records()
	close(answer)
	<-done
	if len(before) != 1 || before[0].For != tool || before[0].Subject != "*.example.com" {
		t.Errorf("on record when the request arrived: %+v", before)
	}
	if all := fmt.Sprint(w.Records()); strings.Contains(all, "private-path") || strings.Contains(all, "docs.") {
		t.Errorf("the record holds the URL: %s", all)
	}
}

func TestOtherFeaturesFetchUnderRulesOfTheirOwn(t *testing.T) {
	w := newWorld(t)
	hosts, err := fetch.ParseHosts("docs.example.com")
	testkit.Must(t, err)
	rules := fetch.Rules{Hosts: hosts}
	if body, result, err := fetch.Bytes(t.Context(), w.options.Web, rules, "https://docs.example.com/hello"); err != nil || string(body) != "hello\n" || result.MediaType != "text/plain" {
		t.Errorf("got %q, %+v, %v", body, result, err)
	}
	if _, _, err := fetch.Bytes(t.Context(), w.options.Web, rules, "https://example.com/hello"); !refusal.Is(err, refusal.AddressRefused) {
		t.Errorf("a host of the module's list gave %v", err)
	}
}
