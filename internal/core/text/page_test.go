package text_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

func gzipped(raw []byte) []byte {
	var out bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = writer.Write(raw)
	_ = writer.Close()
	return out.Bytes()
}

func saved(content string) map[string][]byte {
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(content)
	return map[string][]byte{
		"plain": []byte(content), "BOM": []byte("\ufeff" + content), "UTF-16LE": []byte(little), "UTF-16BE": []byte(big),
		"gzip": gzipped([]byte(content)), "gzipped UTF-16": gzipped([]byte(little)),
	}
}

func TestPagesAddUpToTheTextHoweverItWasSaved(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for round := range 120 {
		// U+0A41 beside U+4100 holds the bytes of a line feed, out of step, in both byte orders.
		content, budget := randomText(random, 60, "a", "日本", "\u0a41\u4100\u0a41", "😀", "\n", "\r\n"), 400
		if round%60 == 0 {
			content, budget = strings.Repeat(content+"\n", 1000), 50_000
		}
		lines := slices.Collect(strings.Lines(content))
		for name, raw := range saved(content) {
			document, err := text.Open(bytes.NewReader(raw), int64(len(raw)), "")
			testkit.Must(t, err)
			from, limit := 1+random.IntN(len(lines)+2), random.IntN(3)*(1+len(lines)/3)
			for offset, want := range map[int][]string{from: lines[min(from-1, len(lines)):], -from: lines[max(len(lines)-from, 0):]} {
				var got strings.Builder
				for next := offset; next != 0; {
					page, err := document.Page(t.Context(), redact.Redactor{}, next, limit, budget)
					testkit.Must(t, err)
					if len(page.Text) > budget || limit > 0 && strings.Count(page.Text, "\n") > limit || page.Next == next {
						t.Fatalf("%s: a page of %d bytes, then %d", name, len(page.Text), page.Next)
					}
					if whole := page.Text == content && next == 1; whole && page.SHA256 != fmt.Sprintf("%x", sha256.Sum256(raw)) || page.Text != content && page.SHA256 != "" {
						t.Fatalf("%s: the hash of %q is %q", name, page.Text, page.SHA256)
					}
					got.WriteString(page.Text)
					next = page.Next
				}
				if got.String() != strings.Join(want, "") {
					t.Fatalf("%s, offset %d of %.200q: got %.200q", name, offset, content, got.String())
				}
			}
		}
	}
}

// counting is a file of endless lines that counts what is read of it.
type counting struct{ read int }

func (c *counting) ReadAt(into []byte, at int64) (int, error) {
	c.read += len(into)
	for i := range into {
		into[i] = "line\n"[(at+int64(i))%5]
	}
	return len(into), nil
}

func TestATailIsFoundFromTheEnd(t *testing.T) {
	var file counting
	document, err := text.Open(&file, 5<<40, "")
	testkit.Must(t, err)
	if page, err := document.Page(t.Context(), redact.Redactor{}, -2, 0, 1<<16); page.Text != "line\nline\n" || file.read > 1<<20 {
		t.Errorf("got %q, %v, after reading %d bytes", page.Text, err, file.read)
	}
}

func TestALongLineIsCutAndTheNextFollows(t *testing.T) {
	raw := strings.Repeat("é", 100_000) + "\nnext\n"
	document, err := text.Open(strings.NewReader(raw), int64(len(raw)), "")
	testkit.Must(t, err)
	if page, err := document.Page(t.Context(), redact.Redactor{}, 1, 0, 11); page != (text.Page{Text: "ééééé", Next: 2, LineCut: true, Rest: text.Range{Offset: 1, Column: 11}}) {
		t.Errorf("got %+v, %v", page, err)
	}
}

func TestWhatIsNotTextNamesTheCause(t *testing.T) {
	for want, raw := range map[string][]byte{"UTF-32": []byte("\xff\xfe\x00\x00a\x00\x00\x00"), "utf-16le": []byte("a\x00b\x00"), "damaged": gzipped([]byte("some text"))[:15]} {
		if _, err := text.Open(bytes.NewReader(raw), int64(len(raw)), ""); !refusal.Is(err, refusal.NotText) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}

func randomText(random *rand.Rand, most int, pieces ...string) string {
	var out strings.Builder
	for range random.IntN(most + 1) {
		out.WriteString(pieces[random.IntN(len(pieces))])
	}
	return out.String()
}
