package textedit

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/core/internal/lookalike"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
)

func noMatch(content, old string) error {
	if strings.Contains(old, "\n") && !strings.Contains(content, "\n") && strings.Contains(content, "\r") {
		return refusal.New(refusal.NoMatch, `the old text is not in the file, whose lines end with CR alone; write the line ends in old and new as \r`)
	}
	if alike, start := lookalike.Find(content, old); alike != "" {
		return refusal.New(refusal.NoMatch, "the old text is not in the file; the text from line %d only looks the same. In code points, it has %s",
			1+strings.Count(content[:start], "\n"), lookalike.Contrast(alike, old))
	}
	return refusal.New(refusal.NoMatch, "the old text is not in the file; %s", nearestMiss(content, old))
}

// nearestMiss finds the line most like old's first, and says where the two texts part from there.
func nearestMiss(content, old string) string {
	wanted := strings.Split(strings.Trim(old, "\r\n"), "\n")
	lines := strings.Split(content, "\n")
	best, bestScore := -1, 0
	for i := range lines {
		// Following lines count too, or a first line such as "}" would be found anywhere.
		score := 0
		for j := 0; j < min(len(wanted), 3) && i+j < len(lines); j++ {
			score += likeness(lines[i+j], wanted[j])
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	if best < 0 || bestScore*4 < min(len(strings.TrimSpace(wanted[0])), 40) {
		return "no line is like it, so read the file again"
	}
	j := 0
	for j < len(wanted)-1 && best+j < len(lines)-1 && (lines[best+j] == wanted[j] || j == 0 && strings.HasSuffix(lines[best], wanted[0])) {
		j++
	}
	have := lines[best+j]
	return fmt.Sprintf("the nearest is line %d, %q, where old has %q: %s", best+j+1, text.Cut(have, 200), text.Cut(wanted[j], 200), difference(have, wanted[j]))
}

// likeness counts the bytes that two lines share at their starts and ends, letter case and indentation aside.
func likeness(a, b string) int {
	a, b = strings.TrimSpace(a), strings.TrimSpace(b)
	shorter, head, tail := min(len(a), len(b)), 0, 0
	for head < shorter && a[head]|0x20 == b[head]|0x20 {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail]|0x20 == b[len(b)-1-tail]|0x20 {
		tail++
	}
	return head + tail
}

func difference(have, wanted string) string {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	switch {
	case have != wanted && strings.TrimSuffix(have, "\r") == strings.TrimSuffix(wanted, "\r"):
		return "the line ends differ, so write old with plain line feeds"
	case squeeze(have) == squeeze(wanted):
		return "only spaces, tabs or blank lines differ"
	case strings.EqualFold(squeeze(have), squeeze(wanted)):
		return "the letter case differs"
	}
	// A letter from another script can pass for the one that was meant.
	if contrast := lookalike.Contrast(have, wanted); contrast != "" && utf8.RuneCountInString(have) == utf8.RuneCountInString(wanted) {
		return "in code points, it has " + contrast
	}
	return "copy the text from the file exactly"
}
