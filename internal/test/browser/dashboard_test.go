package browser_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/internal/test/browser"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

func writeLogs(t *testing.T, w widget) {
	put := func(name string, daysAgo int, content string) {
		when := time.Now().Add(-time.Duration(daysAgo*24+5) * time.Hour)
		path := w.data(strings.ReplaceAll(name, "DATE", when.Format(time.DateOnly)))
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
		testkit.Must(t, os.Chtimes(path, when, when))
	}
	const failed = "02:00:01 reading <b>prices.csv</b>\n02:00:03 4,180 rows staged\n\x1b[31m02:00:04 ERROR UNIQUE constraint failed: prices.sku (00417)\x1b[0m\n02:00:04 rolled back\nexit code: 1\n"
	for day := range 9 {
		put("import-DATE.log", day, map[bool]string{true: failed, false: "done\nexit code: 0\n"}[day == 0 || day == 5])
		put("backup/DATE.log", day, "\ufefferror: busy, trying again\r\n12.4 GB copied\r\nexit code: 0\r\n")
	}
	var rotated bytes.Buffer
	packer := gzip.NewWriter(&rotated)
	fmt.Fprint(packer, failed)
	testkit.Must(t, packer.Close())
	put("reports.log.1.gz", 4, rotated.String())
	put("reports.log", 3, "exit code: 0\n")
	put("tests.log", 0, "fatal: early on\n"+strings.Repeat("ok  one more test has passed\n", 40_000)+"212 passed, 0 failed\n")
	// These jobs' output has no line end of its own.
	put("ping.log.1", 1, `{"ok":true}exit code: 0`+"\n")
	put("ping.log", 0, "waiting... exit code: 7\n")
	put("notes.txt", 0, "error")
}

func usefulWidget(t *testing.T, i *internet) {
	b := i.newDashboard(t, "1m")
	t.Cleanup(b.wantNoErrors)
	enabled := make(chan error, 1)
	go func() { enabled <- b.keeper.Packs().Enable(t.Context(), "job-triage", packs.Acceptance{}) }()
	b.See(".card h2", "Accept pack job-triage")
	b.See(".card .gained", "Widget command errors runs grep")
	b.Until("!" + browser.Element("button", "Always allow"))
	b.picture("Accept")
	b.answer(".card", "Accept", "Installed")
	testkit.Must(t, <-enabled)
	b.Click("nav a", "Dashboard")
	b.See(".tile", "Nightly jobs")
	b.picture("Dashboard-empty")

	// The test sees into a copy of the pack, which differs only in its id and the puppet.
	pack, err := b.keeper.Packs().Get("job-triage")
	testkit.Must(t, err)
	files := map[string]string{}
	for _, name := range []string{"pack.yaml", "widget/index.html", "widget/logs.js", "widget/page.js", "widget/style.css"} {
		content, _, _ := pack.File(name)
		files[name] = string(content)
	}
	files["pack.yaml"] = strings.Replace(files["pack.yaml"], "id: job-triage", "id: nightly", 1)
	files[pack.Widget.Page] += puppet
	b.Click("nav a", "Requests")
	b.See("h1", "Requests")
	testkit.Must(t, b.keeper.Packs().Disable(t.Context(), "job-triage"))
	b.install("nightly", files)
	w := b.widget("nightly")
	writeLogs(t, w)
	b.Click("nav a", "Dashboard")
	w.until(`document.querySelector("#summary").innerText === "3 of 5 jobs need a look"`)
	w.gets(`Array.from(document.querySelectorAll("summary"), (row) => [...Array.from(row.children, (cell) => cell.textContent).slice(0, 3),
		Array.from(row.querySelectorAll("i"), (run) => run.className[0]).join("")].join("|")).join("\n")`,
		"Failed|import|02:00:04 ERROR UNIQUE constraint failed: prices.sku (00417)|gggbggggb\n"+
			"Failed|ping|waiting... exit code: 7|gb\n"+
			"Late|reports|It has not run when it was due|bg\n"+
			"No verdict|tests|No exit code, and no error near its end|p\n"+
			"Passed|backup|12.4 GB copied|ggggggggg")
	b.picture("Dashboard-light")
	w.click("details strong")
	w.until(`document.querySelector("details pre").innerText.includes("<b>prices.csv</b>")`)
	b.Prefer("dark")
	b.picture("Dashboard-dark")
	b.Prefer("light")
	w.click("details strong")
	w.until(`!document.querySelector("details").open`)

	const long = "details:nth-child(4) "
	w.click(long + "strong")
	w.until(`document.querySelector("` + long + `pre").innerText.includes("212 passed")`)
	w.click(long + "button")
	b.See("dialog:modal .command", "tests.log")
	b.Until(`!/project/i.test(document.querySelector("dialog").innerText)`)
	b.picture("Dashboard-prompt")
	b.press("dialog", "Allow once")
	w.until(`document.querySelector("` + long + `pre").innerText.startsWith("1:fatal: early on")`)
	b.Resize(360, 800)
	b.picture("Dashboard-narrow")
	w.until(`innerWidth < 360 && document.documentElement.scrollWidth <= innerWidth`)
	b.Until(`document.documentElement.scrollWidth <= innerWidth`)
}

func editMode(t *testing.T, i *internet) {
	b := i.newDashboard(t, "1m")
	t.Cleanup(b.wantNoErrors)
	first, second := b.installPuppet("first"), b.installPuppet("second")
	b.install("indigo", map[string]string{
		"pack.yaml":  "{format: 1, id: indigo, version: 1.0.0, description: A cooler look, theme: theme.json}",
		"theme.json": `{"format": 1, "light": {"color-accent": "#3b4fc4"}}`,
	})
	choose := func(selector, value string) {
		b.See(selector, "")
		browser.Eval[bool](b.Page, fmt.Sprintf(`((e) => ((e.value = %q), e.dispatchEvent(new Event("change"))))(document.querySelector(%q))`, value, selector))
	}
	const accent = `getComputedStyle(document.documentElement).getPropertyValue("--color-accent")`
	b.Click("nav a", "Dashboard")
	first.loaded()
	b.Until("!" + browser.Element("select", "") + " && " + accent + ` === "#0d7a6b"`)
	first.click("button")
	b.Click(".lead button", "Edit")
	choose(first.tile+" [name=width]", "3")
	choose(first.tile+" [name=height]", "160")
	choose(first.tile+" [name=zoom]", "200")
	b.press(second.tile, "Earlier")
	b.press(second.tile, "Hide")
	choose(".lead select", "indigo")
	b.Until(accent + ` === "#3b4fc4"`)
	b.picture("Dashboard-edit")

	b.Go("about:blank")
	b.Go(b.origin + "/#dashboard")
	first.until(`innerHeight === 80 && innerWidth < 240 && ` + accent + ` === "#3b4fc4"`)
	b.Until(`document.querySelectorAll("iframe").length === 1 && document.querySelector(".tile").dataset.pack === "second"`)

	// Tab stops at the tile's button, which hands the keyboard over.
	b.settled(func() { b.Type("j\t\r") })
	first.until(`document.hasFocus()`)
	b.Type("\tkeys")
	first.until(`document.querySelector("input").value === "keys"`)

	// A widget goes on running in a background tab, so it must be taken away there too.
	browser.Eval[bool](b.Page, `Object.defineProperty(document, "hidden", {value: true}).hidden`)
	testkit.Must(t, b.keeper.Packs().Disable(t.Context(), "first"))
	testkit.Must(t, b.keeper.Packs().Disable(t.Context(), "indigo"))
	b.Until(`!document.querySelector("iframe") && ` + accent + ` === "#0d7a6b"`)
	b.See(".empty", "No widgets to show")

	testkit.Must(t, b.keeper.Store().Put("console/dashboard.json", []byte("{")))
	b.Go("about:blank")
	b.Go(b.origin + "/#dashboard")
	b.See(".reset", "is damaged")
	b.picture("Dashboard-damaged")
	b.press(".reset", "Reset the layout")
	second.loaded()
}
