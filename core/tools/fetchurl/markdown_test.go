package fetchurl_test

import (
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/test/fake"
)

func TestAPageCanComeAsMarkdown(t *testing.T) {
	w := newWorld(t)
	w.page("/docs/page", "text/html", `<meta charset="windows-1252"><script>run()</script><h1>Gr`+"\xf6\xdf"+`e</h1>
		<p>See <a href="next">this</a><img src="data:image/png;base64,AAAA">, ghp_`+fake.Random(1, 36)+`</p>
		<table><tr><th>a</th><th>b</th></tr><tr><td></td><td>2</td></tr></table>`)
	want := "# Größe\n\nSee [this](https://example.com/docs/next), ghp_[redacted]\n\n| a | b |\n|---|---|\n|  | 2 |\n"
	if got := w.OK(tool, args{"url": "https://example.com/docs/page", "markdown": true}).Payload(); got != want {
		t.Errorf("got %q", got)
	}
	if got := w.OK(tool, args{"url": "https://example.com/hello", "markdown": true}).Payload(); got != "hello\n" {
		t.Errorf("plain text became %q", got)
	}
	w.Refused(refusal.InvalidArgument, tool, args{"url": "https://example.com/docs/page", "markdown": true, "to": "page.md"})
}

func TestAPageCannotGrowWithoutBound(t *testing.T) {
	w := newWorld(t)
	for path, page := range map[string]string{
		"/spans":  `<table><tr><td colspan="99999" rowspan="99999">a</td></tr></table>`,
		"/ragged": "<table><tr>" + strings.Repeat("<td>", 5000) + strings.Repeat("<tr><td>", 5000),
		"/nested": strings.Repeat("<blockquote>", 400) + "<pre>" + strings.Repeat("a\n", 50_000),
	} {
		w.page(path, "text/html", page)
		w.Refused(refusal.TooLarge, tool, args{"url": "https://example.com" + path, "markdown": true})
	}
}
