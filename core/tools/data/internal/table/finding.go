package table

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core/redact"
)

// finding counts how often something occurs, and keeps the first instance for a message.
type finding struct {
	text        string
	count, line int
}

func (f *finding) add(text []byte, line int) {
	f.count++
	if f.count == 1 {
		f.line, f.text = line, string(text[:min(len(text), 200)])
	}
}

// at quotes the first instance with its position. place is "line" or "row".
func (f finding) at(place string) string {
	return fmt.Sprintf("%s in %s %d", quote(f.text), place, f.line)
}

// quote makes a short, one-line quotation of the file's own text.
func quote(s string) string {
	const limit = 60
	// Secrets are masked first, because the dispatcher would not recognise one that has been cut.
	s = redact.Redactor{}.Whole(s)
	if len(s) > limit {
		s = strings.ToValidUTF8(s[:limit], "") + "…"
	}
	return strconv.Quote(s)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
