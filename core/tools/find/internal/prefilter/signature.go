package prefilter

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"
)

const (
	gramBytes = 3
	// caseBits, once set, give a letter's two cases one value. They join some other bytes too, which only lets more through.
	caseBits = 0x202020
	slotBits = 18
	// A signature is a Bloom filter. With these figures it takes one absent trigram in eleven for present.
	bitsPerGram, probes = 5, 3
	// maxSpellings bounds the trigrams that three positions of a needle are expanded to.
	maxSpellings = 8
)

// Signature is the trigrams of a text, in under a byte for each. It tells that a pattern cannot match without the text.
type Signature struct {
	words []uint64
	ascii bool
}

// Bytes is the memory that it takes.
func (s *Signature) Bytes() int { return 8*len(s.words) + 32 }

// slot is the hash of a trigram, which a few others share.
type slot uint32

func slotOf(gram uint32) slot {
	return slot((gram | caseBits) << 8 * 0x9E3779B1 >> (32 - slotBits))
}

// place returns the word and the bits of a slot. They lie in one word, so that a test is one read.
func (s *Signature) place(at slot) (*uint64, uint64) {
	mixed := (uint64(at) + 1) * 0x9E3779B97F4A7C15
	mixed = (mixed ^ mixed>>29) * 0xBF58476D1CE4E5B9
	var bits uint64
	for probe := range probes {
		bits |= 1 << (mixed >> (8 + 6*probe) & 63)
	}
	return &s.words[mixed>>32*uint64(len(s.words))>>32], bits
}

func (s *Signature) mayHave(at slot) bool {
	word, bits := s.place(at)
	return *word&bits == bits
}

// Signer makes the signatures of one text after another. The zero value is ready.
type Signer struct {
	// seen marks the slots that the first count of list hold.
	seen  [1 << slotBits]uint8
	list  [1<<slotBits + 1]slot
	count int
	all   uint32
}

// Add takes in whole lines.
func (s *Signer) Add(lines []byte) {
	// A trigram is read as four bytes, so the last ones come from a padded copy.
	var tail [2 * gramBytes]byte
	length := copy(tail[:], lines[max(len(lines)-gramBytes, 0):])
	s.add(lines)
	s.add(tail[:length+gramBytes])
}

func (s *Signer) add(text []byte) {
	count, all := s.count, s.all
	for ; len(text) > gramBytes; text = text[1:] {
		gram := binary.LittleEndian.Uint32(text)
		at := slotOf(gram)
		// Whether a trigram is new cannot be foreseen, so there is no branch on it.
		s.list[count] = at
		count += int(1 - s.seen[at])
		s.seen[at] = 1
		all |= gram
	}
	s.count, s.all = count, all
}

// Finish returns the signature of what was added, and starts afresh.
func (s *Signer) Finish() *Signature {
	signature := &Signature{words: make([]uint64, 1+s.count*bitsPerGram/64), ascii: byte(s.all) < utf8.RuneSelf}
	for _, at := range s.list[:s.count] {
		word, bits := signature.place(at)
		*word |= bits
		s.seen[at] = 0
	}
	s.count, s.all = 0, 0
	return signature
}

// trigrams is a needle as a signature knows it: of each list, one slot is present.
type trigrams [][]slot

func (n needle) trigrams() (all trigrams) {
	for start := 0; start+gramBytes <= len(n); start++ {
		grams := []uint32{0}
		for offset, set := range n[start : start+gramBytes] {
			var longer []uint32
			for b := range set.all() {
				for _, gram := range grams {
					longer = append(longer, gram|uint32(b)<<(8*offset)|caseBits)
				}
			}
			slices.Sort(longer)
			grams = slices.Compact(longer)
			if len(grams) > maxSpellings {
				break
			}
		}
		if len(grams) <= maxSpellings {
			slots := make([]slot, len(grams))
			for i, gram := range grams {
				slots[i] = slotOf(gram)
			}
			all = append(all, slots)
		}
	}
	return all
}

// trigrams returns nil if a needle has none, since that one could be in any text.
func (c choice) trigrams() (all []trigrams) {
	for _, n := range c {
		grams := n.trigrams()
		if grams == nil {
			return nil
		}
		all = append(all, grams)
	}
	return all
}

// UsesSignatures reports whether MayMatch can ever be false.
func (p *Prefilter) UsesSignatures() bool { return p.trigrams != nil }

// MayMatch is false only if no line of the text matches, masked or not.
func (p *Prefilter) MayMatch(s *Signature) bool {
	if !p.UsesSignatures() || p.hasOdd && !s.ascii {
		return true
	}
	lacking := func(slots []slot) bool { return !slices.ContainsFunc(slots, s.mayHave) }
	return slices.ContainsFunc(p.trigrams, func(grams trigrams) bool { return !slices.ContainsFunc(grams, lacking) })
}
