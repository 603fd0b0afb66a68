package prefilter

import (
	"iter"
	"math/bits"
	"strings"
)

// byteSet is the bytes that one position of a needle accepts.
type byteSet struct {
	bits [4]uint64
	// share guesses how much of a typical text these bytes make up.
	share float64
}

func (s *byteSet) has(b byte) bool { return s.bits[b>>6]&(1<<(b&63)) != 0 }

// add leaves out the newline, so that what a needle finds lies within one line.
func (s *byteSet) add(b byte) {
	if b != '\n' && !s.has(b) {
		s.bits[b>>6] |= 1 << (b & 63)
		s.share += shareOf(b)
	}
}

func (s *byteSet) size() (size int) {
	for _, word := range s.bits {
		size += bits.OnesCount64(word)
	}
	return size
}

func (s *byteSet) all() iter.Seq[byte] {
	return func(yield func(byte) bool) {
		for b := range 256 {
			if s.has(byte(b)) && !yield(byte(b)) {
				return
			}
		}
	}
}

// shareOf is a rough share of source code and logs. A bad guess costs time, never a match.
func shareOf(b byte) float64 {
	for _, band := range [...]struct {
		bytes string
		share float64
	}{
		{" ", 0.12},
		{"etnri\t", 0.045},
		{"sao0", 0.03},
		{"cl_duf/,", 0.018},
		{"phm.g()1x2", 0.011},
		{"TSE*RIACbOP\"yv=:3468", 0.007},
		{"NLMDkw{}FV-579\r", 0.0045},
		{"UBG#;HXW[]", 0.0025},
	} {
		if strings.IndexByte(band.bytes, b) >= 0 {
			return band.share
		}
	}
	if b < ' ' || b > '~' {
		return 0.0002
	}
	return 0.001
}

// needle is a string to look for, with a set of bytes at each position. The empty one is found everywhere.
type needle []*byteSet

func (n needle) isAt(text []byte, start int) bool {
	if start < 0 || start+len(n) > len(text) {
		return false
	}
	for i, set := range n {
		if !set.has(text[start+i]) {
			return false
		}
	}
	return true
}

// clearOf returns the longest part of the needle that cannot be found in or across word. It may be empty.
func (n needle) clearOf(word string) needle {
	for length := len(n); length > 0; length-- {
		for start := 0; start+length <= len(n); start++ {
			if part := n[start : start+length]; !part.mayOverlap(word) {
				return part
			}
		}
	}
	return nil
}

// mayOverlap reports whether the needle fits word at some offset at which they share a byte.
func (n needle) mayOverlap(word string) bool {
	for start := 1 - len(n); start < len(word); start++ {
		fits := true
		for at := max(start, 0); at < min(start+len(n), len(word)); at++ {
			fits = fits && n[at-start].has(word[at])
		}
		if fits {
			return true
		}
	}
	return false
}

// chance guesses how often the needle starts at a given byte.
func (n needle) chance() float64 {
	// Letters follow each other far more often than their shares alone suggest.
	const correlation = 2
	chance := 1.0
	for i, set := range n {
		if i == 0 {
			chance = set.share
		} else {
			chance *= min(correlation*set.share, 1)
		}
	}
	return min(chance, 1)
}

// rarest returns where the least likely stretch of that length starts.
func (n needle) rarest(length int) (start int) {
	for at := 1; at+length <= len(n); at++ {
		if n[at:at+length].chance() < n[start:start+length].chance() {
			start = at
		}
	}
	return start
}
