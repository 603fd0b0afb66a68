package prefilter

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	// maxNeedleBytes is long enough for a needle to be rare, and maxCrossed and
	// maxChoices keep the work of a pattern's analysis in proportion to its size.
	maxNeedleBytes = 32
	maxCrossed     = 32
	maxChoices     = 512
	// maxClassRunes is the largest class whose members are spelt out.
	maxClassRunes = 512
)

// choice is a set of needles, at least one of which is in every match.
type choice []needle

func anything() choice { return choice{nil} }

// cost guesses the nanoseconds that a byte of text takes with these needles as the prefilter.
func (c choice) cost() float64 {
	const confirming = 1000
	if len(c) > maxChoices || slices.ContainsFunc(c, func(n needle) bool { return len(n) == 0 }) {
		return useless
	}
	_, sampling := c.bestGram()
	cost := min(sampling, c.rareByteCost())
	for _, n := range c {
		cost += confirming * n.chance()
	}
	return cost
}

// useless is the cost of needles that rule out nothing.
const useless = 1e9

// then returns each needle of c followed by each of next, unless that is too much.
func (c choice) then(next choice) (choice, bool) {
	if len(c)*len(next) > maxCrossed {
		return nil, false
	}
	var crossed choice
	for _, first := range c {
		for _, second := range next {
			if len(first)+len(second) > maxNeedleBytes {
				return nil, false
			}
			crossed = append(crossed, slices.Concat(first, second))
		}
	}
	return crossed, true
}

// facts is what holds for every match of a part of the pattern.
type facts struct {
	// The match starts with a needle of starts, ends with one of ends, and contains one of holds.
	starts, ends, holds choice
	// whole says that the needles, the same in all three, span the match.
	whole bool
}

func exactly(c choice) facts { return facts{c, c, c, true} }

func unknown() facts { return facts{anything(), anything(), anything(), false} }

// then returns the facts of one part followed by another.
func (f facts) then(next facts) facts {
	joint, fits := f.ends.then(next.starts)
	if fits && f.whole && next.whole {
		return exactly(joint)
	}
	both := facts{starts: f.starts, ends: next.ends, holds: f.holds}
	cost := f.holds.cost()
	if other := next.holds.cost(); other < cost {
		both.holds, cost = next.holds, other
	}
	if !fits {
		return both
	}
	if joint.cost() < cost {
		both.holds = joint
	}
	if f.whole {
		both.starts = joint
	} else if next.whole {
		both.ends = joint
	}
	return both
}

func (f facts) or(other facts) facts {
	if len(f.starts)+len(other.starts) > maxChoices || len(f.ends)+len(other.ends) > maxChoices {
		return unknown()
	}
	return facts{
		starts: slices.Concat(f.starts, other.starts), ends: slices.Concat(f.ends, other.ends),
		holds: slices.Concat(f.holds, other.holds), whole: f.whole && other.whole,
	}
}

// analysis reads a simplified pattern.
type analysis struct {
	// odd has, for each length in bytes, the characters that a class matches
	// beside its shortest ones, as "k" in any case matches the Kelvin sign. The
	// facts pass over them, so a line that has one gets through the prefilter anyway.
	odd [utf8.UTFMax + 1]needle
}

func (a *analysis) of(re *syntax.Regexp) facts {
	all := exactly(anything())
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			ranges := []rune{r, r}
			for other := unicode.SimpleFold(r); re.Flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
				ranges = append(ranges, other, other)
			}
			all = all.then(a.ofClass(ranges))
		}
	case syntax.OpCharClass:
		return a.ofClass(re.Rune)
	case syntax.OpCapture, syntax.OpConcat:
		for _, sub := range re.Sub {
			all = all.then(a.of(sub))
		}
	case syntax.OpAlternate:
		all = a.of(re.Sub[0])
		for _, sub := range re.Sub[1:] {
			all = all.or(a.of(sub))
		}
	case syntax.OpQuest:
		return all.or(a.of(re.Sub[0]))
	case syntax.OpPlus:
		all = a.of(re.Sub[0])
		all.whole = false
	default:
		return unknown()
	}
	return all
}

// ofClass takes pairs of first and last rune.
func (a *analysis) ofClass(ranges []rune) facts {
	members, shortest, plain := 0, utf8.UTFMax, true
	for pair := range slices.Chunk(ranges, 2) {
		members += int(pair[1]-pair[0]) + 1
		shortest = min(shortest, utf8.RuneLen(pair[0]))
		// U+FFFD also matches any byte that is not UTF-8.
		plain = plain && utf8.ValidRune(pair[0]) && utf8.ValidRune(pair[1]) && (pair[1] < utf8.RuneError || pair[0] > utf8.RuneError)
	}
	if !plain || members > maxClassRunes {
		return ofWideClass(ranges)
	}
	usual := newNeedle(shortest)
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= pair[1]; r++ {
			encoded, into := string(r), usual
			if len(encoded) != shortest {
				if a.odd[len(encoded)] == nil {
					a.odd[len(encoded)] = newNeedle(len(encoded))
				}
				into = a.odd[len(encoded)]
			}
			for i := range len(encoded) {
				into[i].add(encoded[i])
			}
		}
	}
	return exactly(choice{usual})
}

// ofWideClass knows only that the first and last byte are each an ASCII member or no ASCII at all.
func ofWideClass(ranges []rune) facts {
	edge := newNeedle(1)
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= min(pair[1], unicode.MaxASCII); r++ {
			edge[0].add(byte(r))
		}
	}
	for b := utf8.RuneSelf; b <= 0xff; b++ {
		edge[0].add(byte(b))
	}
	return facts{choice{edge}, choice{edge}, choice{edge}, false}
}

func newNeedle(length int) needle {
	n := make(needle, length)
	for i := range n {
		n[i] = new(byteSet)
	}
	return n
}
