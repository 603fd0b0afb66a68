// Package prefilter finds the few lines of a text that a regular expression could
// match, many times faster than package regexp can rule the others out.
//
// It derives needles from the parsed pattern: runs of byte classes, of which
// every match holds at least one. It may let any line through, so the caller
// confirms each; it never holds back a line that matches. Read it in this order:
//
//   - needle.go and derive.go: what a needle is, and which ones a pattern has
//   - rarebyte.go and sampler.go: the two ways of finding them in a text
//   - signature.go: ruling out a whole file without reading it
package prefilter

import (
	"regexp/syntax"
	"slices"
)

// Prefilter is safe for concurrent use.
type Prefilter struct {
	finders []finder
	// NeedsMasks is set if a line could match by a part of its mask alone, so
	// that the text must be masked first. Otherwise only what gets through must be.
	NeedsMasks bool

	// trigrams are the needles as signatures see them. They leave out the characters of [analysis.odd], and hasOdd says if there are any.
	trigrams []trigrams
	hasOdd   bool
}

// finder returns a position inside the first needle that starts at or after from, or len(text).
type finder interface {
	find(text []byte, from int) int
}

// maskCost is the nanoseconds that masking takes for a byte.
const maskCost = 0.5

// New makes the prefilter for a pattern that is matched against single lines, any part of which may have been replaced by mask.
func New(pattern *syntax.Regexp, mask string) *Prefilter {
	var a analysis
	needles := a.of(pattern.Simplify()).holds
	if needles.cost() >= useless {
		return &Prefilter{finders: []finder{everywhere{}}, NeedsMasks: true}
	}
	apart := make(choice, len(needles))
	for i, n := range needles {
		apart[i] = n.clearOf(mask)
	}
	needsMasks := apart.width() == 0 || apart.cost() > needles.cost()+maskCost
	if !needsMasks {
		needles = apart
	}
	odd := slices.DeleteFunc(choice(a.odd[:]), func(n needle) bool { return n == nil })
	finders := slices.Concat(needles.finders(), odd.finders())
	return &Prefilter{finders: finders, NeedsMasks: needsMasks, trigrams: apart.trigrams(), hasOdd: len(odd) > 0}
}

// finders picks the way of finding that should take less time.
func (c choice) finders() []finder {
	if len(c) == 0 {
		return nil
	}
	if gram, cost := c.bestGram(); cost < c.rareByteCost() {
		return []finder{newSampler(c, gram)}
	}
	return c.rareBytes()
}

type everywhere struct{}

func (everywhere) find(_ []byte, from int) int { return from }

// Cursor goes through one text after another. It belongs to one goroutine.
type Cursor struct {
	finders []finder
	text    []byte
	// found remembers how far each finder has come, so that none reads a byte twice.
	found []int
}

// Cursor returns a new cursor.
func (p *Prefilter) Cursor() *Cursor {
	return &Cursor{finders: p.finders, found: make([]int, len(p.finders))}
}

// Start moves the cursor to the beginning of a new text.
func (c *Cursor) Start(text []byte) {
	c.text = text
	for i := range c.found {
		c.found[i] = -1
	}
}

// Next returns a position in the first line that could match, or the text's
// length. From is the start of a line, and never less than the last time.
func (c *Cursor) Next(from int) int {
	first := len(c.text)
	for i, f := range c.finders {
		if c.found[i] < from {
			c.found[i] = f.find(c.text, from)
		}
		first = min(first, c.found[i])
	}
	return first
}
