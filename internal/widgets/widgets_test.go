package widgets_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/internal/widgets"
	"github.com/hostkeep/hostkeep/internal/wiring"
	"github.com/hostkeep/hostkeep/ports"
	"github.com/hostkeep/hostkeep/ports/porttest"
)

// owner gives one answer to every question.
type owner struct {
	decision ports.Decision
	asked    int
}

func (o *owner) Approve(context.Context, ports.Proposal) (ports.Verdict, error) {
	o.asked++
	return ports.Verdict{Decision: o.decision}, nil
}

type fixture struct {
	*testkit.World
	*widgets.Dashboard
	keeper   *wiring.Keeper
	owner    *owner
	internet *porttest.Internet
}

func site(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/away":
		http.Redirect(w, r, "https://docs.example.com/", http.StatusFound)
	case "/page":
		fmt.Fprint(w, "<p>hello")
	case "/huge":
		fmt.Fprintf(w, "%q", strings.Repeat("x", 1<<20))
	default:
		fmt.Fprint(w, "\ufeff[1]")
	}
}

// newFixture has the packs one and two, each with a widget and a theme.
func newFixture(t *testing.T) fixture {
	f := fixture{World: testkit.New(t), owner: &owner{}}
	f.Configure(testkit.Map{"modules": testkit.Map{"packs": true}}, nil)
	web, internet := f.Web(http.HandlerFunc(site))
	f.keeper, f.internet = f.Open(hostkeep.Options{Web: web, Approver: f.owner}).Keeper, internet
	f.Dashboard = widgets.NewDashboard(f.keeper.Keeper, f.keeper.Packs().Library, web)
	for _, id := range []string{"one", "two"} {
		f.Put(id+"/pack.yaml", "{format: 1, id: "+id+", version: 1.0.0, hosts: [example.com], theme: theme.json, widget: {title: A, page: a.html, commands: {where: {run: [whoami]}}}}")
		f.Put(id+"/a.html", "")
		f.Put(id+"/theme.json", `{"format": 1, "light": {"color-accent": "#3b4fc4"}}`)
		_, err := f.keeper.Packs().Install(t.Context(), f.Path(id), packs.Acceptance{Accept: true})
		testkit.Must(t, err)
	}
	return f
}

func codeOf(err error) refusal.Code {
	if err == nil {
		return ""
	}
	return refusal.From(err).Code
}

func (f fixture) run(id string) refusal.Code {
	result, err := f.Run(f.T.Context(), id, "where", nil)
	return cmp.Or(codeOf(err), result.Refusal)
}

func (f fixture) fetch(address string) (json.RawMessage, refusal.Code) {
	body, result, err := f.FetchJSON(f.T.Context(), "one", address)
	return body, cmp.Or(codeOf(err), result.Refusal)
}

func TestAWidgetCannotWearTheOwnerDown(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the command is a POSIX program")
	}
	f := newFixture(t)
	for f.run("one") == refusal.ApprovalRequired && f.owner.asked < 50 {
		continue
	}
	if f.owner.asked < 5 || f.owner.asked == 50 {
		t.Errorf("the owner was asked %d times in a row", f.owner.asked)
	}
	*f.owner = owner{decision: ports.Denied}
	if first, second := f.run("two"), f.run("two"); first != refusal.Denied || second != refusal.Busy || f.owner.asked != 1 {
		t.Errorf("a denied widget got %s, then %s, with %d questions", first, second, f.owner.asked)
	}
}

func TestAFetchThroughTheHostKeepsToTheWidgetsHosts(t *testing.T) {
	f := newFixture(t)
	if body, code := f.fetch("https://example.com/"); string(body) != "[1]" || !slices.Contains(f.Calls(), "widget_fetch ok") {
		t.Errorf("got %s, %s, and the journal has %v", body, code, f.Calls())
	}
	for address, want := range map[string]refusal.Code{
		"https://docs.example.com/": refusal.AddressRefused, "https://example.com/away": refusal.AddressRefused,
		"https://example.com:8443/": refusal.AddressRefused, "http://example.com/": refusal.AddressRefused,
		"https://example.com/page": refusal.NotText, "https://example.com/huge": refusal.TooLarge,
	} {
		if body, code := f.fetch(address); code != want || body != nil {
			t.Errorf("%s: %.20s, %s, want %s", address, body, code, want)
		}
	}
	if lookedUp, _ := f.internet.Traffic(); slices.ContainsFunc(lookedUp, func(name string) bool { return strings.HasPrefix(name, "docs") }) {
		t.Errorf("looked up %v", lookedUp)
	}
	f.internet.Name("example.com", "127.0.0.1")
	for tries, code := 0, refusal.AddressRefused; code != refusal.Busy; tries++ {
		if _, code = f.fetch("https://example.com/"); tries > 100 || code != refusal.AddressRefused && code != refusal.Busy {
			t.Fatalf("fetch %d of a name that leads to this machine: %q", tries, code)
		}
	}
	for address, allowed := range map[string]bool{"https://example.com/a": true, "https://docs.example.com/": false, "javascript:1": false, "file:///a": false} {
		if err := f.CheckLink("one", address); (err == nil) != allowed {
			t.Errorf("a link to %s: %v", address, err)
		}
	}
}

func TestAWidgetReadsOnlyItsOwnDataFolder(t *testing.T) {
	f := newFixture(t)
	folder, err := f.keeper.Packs().DataFolder("one")
	testkit.Must(t, err)
	for name, content := range map[string]string{
		"wide.log": "\xff\xfeh\x00i\x00", "long.log": strings.Repeat("line\n", 300_000) + "end\n", "id.pem": testkit.Secret, "binary": "\x00\x01", "empty": "",
	} {
		testkit.Must(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	type reading struct {
		id, name string
		last     int
		want     string
		code     refusal.Code
	}
	readings := []reading{
		{"one", "wide.log", 0, "hi", ""}, {"one", "empty", 5, "", ""}, {"one", "long.log", 2, "line\nend\n", ""},
		{"one", "long.log", 0, "", refusal.TooLarge}, {"one", "long.log", 1 << 30, "", refusal.TooLarge},
		{"one", "binary", 0, "", refusal.NotText}, {"one", "id.pem", 0, "", refusal.Hidden},
		{"two", "wide.log", 0, "", refusal.NotFound}, {"two", "../one/wide.log", 0, "", refusal.InvalidPath}, {"job-triage", "a", 0, "", refusal.NotFound},
	}
	if runtime.GOOS != "windows" {
		testkit.Must(t, os.Symlink(f.Root, filepath.Join(folder, "link")))
		readings = append(readings, reading{"one", "link/one/pack.yaml", 0, "", refusal.LinkRefused})
	}
	for _, r := range readings {
		if got, err := f.Read(t.Context(), r.id, r.name, r.last); got != r.want || codeOf(err) != r.code {
			t.Errorf("%v gave %.20q, %v", r, got, err)
		}
	}
	files, err := f.Files(t.Context(), "one")
	var listed []string
	for _, file := range files {
		listed = append(listed, fmt.Sprint(file.Name, " ", file.Size))
	}
	if !slices.Equal(listed, []string{"binary 2", "empty 0", "long.log 1500004", "wide.log 6"}) || err != nil {
		t.Errorf("listed %v, %v", listed, err)
	}
}

func TestAThemeIsCheckedAgainBeforeUse(t *testing.T) {
	f := newFixture(t)
	testkit.Must(t, f.Arrange(widgets.Layout{Theme: "one"}))
	if err := f.Arrange(widgets.Layout{Tiles: []widgets.Tile{{Pack: "one", Width: 6, Height: 100_000, Zoom: 100}}}); !refusal.Is(err, refusal.InvalidArgument) {
		t.Errorf("a tile far too high: %v", err)
	}
	if css := f.Theme().CSS(); !strings.Contains(css, "#3b4fc4") {
		t.Errorf("the chosen theme is %q", css)
	}
	pack, err := f.Widget("one")
	testkit.Must(t, err)
	// This stands for any way in which other bytes might come to be served than were checked.
	held, _, _ := pack.File("theme.json")
	copy(held[strings.Index(string(held), "#"):], "url(/a)")
	if css := f.Theme().CSS(); css != "" {
		t.Errorf("a spoilt theme gave %q", css)
	}
}
