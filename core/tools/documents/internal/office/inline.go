package office

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core/tools/documents/internal/markdown"
)

// linked makes a Markdown link, unless it leads to a place inside the document or the text already shows the address.
func (a *archive) linked(text, address string) string {
	shown := strings.HasSuffix(strings.TrimSuffix(address, "/"), strings.TrimSuffix(text, "/"))
	if shown || !strings.Contains(address, ":") {
		return text
	}
	return "[" + text + "](" + a.copied(address) + ")"
}

// look is the formatting that changes what a text means.
type look struct{ hidden, struck, raised bool }

func (l look) apply(text string) string {
	if l.hidden {
		return ""
	}
	// Without the marks, 10² would read as 102.
	if l.raised && strings.ContainsAny(text, "0123456789") && !strings.HasPrefix(text, "[^") {
		text = "^" + text + "^"
	}
	if l.struck && strings.TrimSpace(text) != "" {
		text = "~~" + text + "~~"
	}
	return text
}

// joinRuns merges neighbouring runs that are both struck through.
func joinRuns(text string) string { return strings.ReplaceAll(text, "~~~~", "") }

// picture returns the text that takes the place of a picture.
func picture(description string) string {
	description = markdown.OneLine(description)
	if description != "" {
		return "[picture: " + description + "]"
	}
	return "[picture]"
}

func checkBox(checked bool) string {
	if checked {
		return "☒"
	}
	return "☐"
}

// symbol translates a character of the Symbol or Wingdings font, which do not use Unicode: Greek letters and common signs.
func symbol(font, code string) string {
	const latin = "abcdefghijklmnopqrstuvwxyzDFGLPQSWXY£³±´¸¹»¥®¬°·"
	const greek = "αβχδεφγηιϕκλμνοπθρστυϖωξψζΔΦΓΛΠΘΣΩΞΨ≤≥±×÷≠≈∞→←°•"
	const dingbats, signs = "üûþý¨oà", "✓✗☒☒☐☐→"
	number, _ := strconv.ParseUint(code, 16, 16)
	from, to := latin, greek
	if font == "Wingdings" {
		from, to = dingbats, signs
	} else if font != "Symbol" {
		return string(rune(max(number, ' ')))
	}
	if at := slices.Index([]rune(from), rune(number&0xff)); at >= 0 {
		return string([]rune(to)[at])
	}
	return "[symbol]"
}

// formula writes Office's mathematics on one line.
func formula(e *element) string {
	part := func(tag string) string { return formula(e.child(tag)) }
	sign := func(name, otherwise string) string {
		if given := e.child(e.tag+"Pr", name); given != nil {
			return given.attr("val")
		}
		return otherwise
	}
	switch e.name() {
	case "", "del", "moveFrom":
		return ""
	case "t":
		return e.content()
	case "f":
		return "(" + part("num") + ")/(" + part("den") + ")"
	case "sup", "sub":
		if script := e.join(formula); script != "" {
			return map[string]string{"sup": "^(", "sub": "_("}[e.tag] + script + ")"
		}
		return ""
	case "rad":
		return part("deg") + "√(" + part("e") + ")"
	case "nary":
		return sign("chr", "∫") + part("sub") + part("sup") + " " + part("e")
	case "d", "mr", "eqArr":
		var items []string
		for item := range e.all("e") {
			items = append(items, formula(item))
		}
		return sign("begChr", "(") + strings.Join(items, ", ") + sign("endChr", ")")
	}
	return e.join(formula)
}
