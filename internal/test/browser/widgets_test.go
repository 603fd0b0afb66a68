package browser_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/internal/test/browser"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

func serveTLS(t testing.TB, handler http.Handler, onConnection func(net.Conn, http.ConnState)) (address string) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog, server.Config.ConnState = log.New(io.Discard, "", 0), onConnection
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// sink is two loopback ports that count the connections and packets that reach them.
type sink struct {
	tcp, udp string
	arrivals atomic.Int64
}

func newSink(t testing.TB) *sink {
	s := &sink{}
	s.tcp = serveTLS(t, http.NotFoundHandler(), func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.arrivals.Add(1)
		}
	})
	port, err := net.ListenPacket("udp", "127.0.0.1:0")
	testkit.Must(t, err)
	t.Cleanup(func() { _ = port.Close() })
	s.udp = port.LocalAddr().String()
	go func() {
		for packet := make([]byte, 2048); ; s.arrivals.Add(1) {
			if _, _, err := port.ReadFrom(packet); err != nil {
				return
			}
		}
	}()
	return s
}

// internet is all that a widget can find in these tests, on loopback: example.com and its cdn,
// which the packs declare, and stranger.example.com, which none does.
type internet struct {
	*browser.Browser
	stranger *sink

	mu   sync.Mutex
	seen []*http.Request
}

func newInternet(t *testing.T) *internet {
	browser.Need(t)
	i := &internet{stranger: newSink(t)}
	declared := serveTLS(t, i, nil)
	i.Browser = browser.Start(t, browser.Site{Name: "example.com", Server: declared}, browser.Site{Name: "*.cdn.example.com", Server: declared},
		browser.Site{Name: "stranger.example.com", Server: i.stranger.tcp})
	return i
}

func (i *internet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	i.seen = append(i.seen, r)
	i.mu.Unlock()
	w.Header().Set("Access-Control-Allow-Origin", "*")
	switch r.URL.Path {
	case "/away":
		http.Redirect(w, r, "https://stranger.example.com/", http.StatusFound)
	case "/sign-in":
		http.SetCookie(w, &http.Cookie{Name: "session", Value: testkit.Secret, Secure: true, SameSite: http.SameSiteNoneMode})
		fmt.Fprint(w, "signed in")
	default:
		fmt.Fprint(w, `{"state": "green"}`)
	}
}

// request returns one that example.com has had for a path, or nil.
func (i *internet) request(path string) *http.Request {
	i.mu.Lock()
	defer i.mu.Unlock()
	if at := slices.IndexFunc(i.seen, func(r *http.Request) bool { return r.URL.Path == path }); at >= 0 {
		return i.seen[at]
	}
	return nil
}

// dashboard is an owner at a console that has packs.
type dashboard struct {
	*scene
	keeper *wiring.Keeper
	origin string
}

func (i *internet) newDashboard(t *testing.T, approvalWait string) *dashboard {
	t.Helper()
	s := &scene{World: testkit.New(t)}
	s.Configure(args{"approval_wait": approvalWait, "modules": args{"packs": true}}, nil)
	web, _ := s.Web(i)
	s.client = s.Open(hostkeep.Options{Web: web})
	running, err := s.client.Keeper.StartConsole(0)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = running.Close() })
	s.link = running.Link()
	s.Page = i.Open(t, s.link)
	s.See(".empty", "Nothing is waiting")
	origin, _, _ := strings.Cut(s.link, "/#")
	return &dashboard{s, s.client.Keeper, origin}
}

// puppet makes a widget run whatever the test sends it. That goes by message, so the browser takes none of it for the owner's doing.
const puppet = `<script>addEventListener("message", async ({data, ports}) => data.code &&
	ports[0].postMessage(await (async () => eval(data.code))().then((v) => String(v), (e) => "refused: " + (typeof e.code === "string" ? e.code : e.name))));
</script>`

// writePack makes a pack's folder from its files.
func writePack(t testing.TB, id string, files map[string]string) string {
	t.Helper()
	folder := filepath.Join(t.TempDir(), id)
	for name, content := range files {
		testkit.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		testkit.Must(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	return folder
}

func (b *dashboard) install(id string, files map[string]string) {
	b.T.Helper()
	_, err := b.keeper.Packs().Install(b.T.Context(), writePack(b.T, id, files), packs.Acceptance{Accept: true})
	testkit.Must(b.T, err)
}

// widget is one on the dashboard that has the puppet in its page.
type widget struct {
	*dashboard
	id, tile string
}

func (b *dashboard) widget(id string) widget {
	return widget{b, id, fmt.Sprintf(`.tile[data-pack=%q]`, id)}
}

func (b *dashboard) installPuppet(id string) widget {
	b.T.Helper()
	b.install(id, map[string]string{
		"pack.yaml": fmt.Sprintf(`{format: 1, id: %s, version: 1.0.0, hosts: [example.com, "*.cdn.example.com:8443"], tasks: {task: {run: [pwd]}},
			widget: {title: Hostile, page: index.html, commands: {mark: {run: [touch, "${name}"], params: {name: {type: string}}, writes: [.]}}}}`, id),
		"index.html": puppet + `<body style="margin: 0"><input style="width: 100vw; height: 50px"><a style="display: block; height: 50px">link</a><button>button</button>`,
		"own.js":     `export default "own"`,
		"other.html": "another page",
	})
	return b.widget(id)
}

// send is the JavaScript that has the widget run code, and promises its value as text, or "refused: " and why.
func (w widget) send(code string) string {
	quoted, _ := json.Marshal(code)
	return fmt.Sprintf(`new Promise((resolve) => {
		const {port1, port2} = new MessageChannel();
		port1.onmessage = ({data}) => resolve(data);
		document.querySelector('%s iframe')?.contentWindow[0]?.postMessage({code: %s}, "*", [port2]);
	})`, w.tile, quoted)
}

func (w widget) do(code string) string {
	w.T.Helper()
	return browser.Eval[string](w.Page, w.send(code))
}

func (w widget) gets(code, want string) {
	w.T.Helper()
	if got := w.do(code); got != want {
		w.T.Errorf("%s gave %q, want %q", code, got, want)
	}
}

// until waits for an expression to hold in the widget, which need not have loaded yet.
func (w widget) until(code string) {
	w.T.Helper()
	testkit.Eventually(w.T, code, func() bool {
		return browser.Eval[string](w.Page, `Promise.race([`+w.send("!!("+code+")")+`.catch(String), new Promise((wake) => setTimeout(wake, 100, ""))])`) == "true"
	})
}

func (w widget) loaded() { w.T.Helper(); w.until(`document.readyState === "complete"`) }

// click is a real one, on an element of the widget. A frame that has only just been placed may miss it, so it is repeated until it lands.
func (w widget) click(selector string) {
	w.T.Helper()
	var at [2]float64
	testkit.Must(w.T, json.Unmarshal([]byte(w.do(fmt.Sprintf(`{
		const element = document.querySelector(%q), box = element.getBoundingClientRect();
		window.pointed = false;
		element.addEventListener("pointermove", () => (window.pointed = true), {once: true});
		JSON.stringify([box.x + box.width / 2, box.y + box.height / 2]);
	}`, selector))), &at))
	frame := browser.Eval[struct{ X, Y float64 }](w.Page, fmt.Sprintf(`document.querySelector('%s iframe').getBoundingClientRect().toJSON()`, w.tile))
	x, y := frame.X+at[0], frame.Y+at[1]
	testkit.Eventually(w.T, "the pointer is on "+selector, func() bool {
		w.Point(x+1, y)
		w.Point(x, y)
		return w.do("pointed") == "true"
	})
	w.ClickAt(x, y)
}

// onClick clicks the widget's button, which runs code. Its outcome is then in the widget's variable of that name.
func (w widget) onClick(code string) {
	w.T.Helper()
	w.do(`window.outcome = null; document.querySelector("button").onclick = async () => (window.outcome = await (async () => ` + code + `)().catch((e) => e.code ?? e.name)); 0`)
	w.click("button")
}

func (w widget) data(name string) string {
	w.T.Helper()
	folder, err := w.keeper.Packs().DataFolder(w.id)
	testkit.Must(w.T, err)
	return filepath.Join(folder, name)
}

// picture saves the window if HOSTKEEP_SCREENSHOTS names a folder.
func (b *dashboard) picture(name string) {
	if folder := os.Getenv("HOSTKEEP_SCREENSHOTS"); folder != "" {
		browser.Eval[bool](b.Page, `new Promise((wake) => setTimeout(wake, 1000, true))`)
		b.Screenshot(filepath.Join(folder, name+".png"))
	}
}

func TestWidgetsInABrowser(t *testing.T) {
	i := newInternet(t)
	for _, c := range []struct {
		name string
		test func(*testing.T, *internet)
	}{
		{"a hostile one is kept in its frame", hostileInItsFrame},
		{"a hostile one acts only after a click", hostileAndClicks},
		{"a hostile one cannot wear the console down", hostileAndRelentless},
		{"the built-in one is accepted and tells of last night's jobs", usefulWidget},
		{"the owner arranges them and picks a theme", editMode},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, i) })
	}
}
