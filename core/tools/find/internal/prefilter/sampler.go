package prefilter

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	maxGram   = 4
	hashBits  = 13
	maxHashed = 512
	// skimmed is how many samples [sampler.skim] tests with one branch.
	skimmed = 4
)

// sampler reads only a sample of a few bytes, a gram, at each stride. Every
// needle is long enough to cover one sample, so a sample that is part of no
// needle rules out all that lies around it.
//
// A stretch of the same width is taken from each needle, and gets a lane of that many
// bits in a word. Needles share a lane when there are too many.
type sampler struct {
	// tables[i][b] has a bit for each place in a lane where a gram with b as its byte i can start.
	tables        [maxGram][256]uint64
	width, stride int
	lanes         [][]stretch
	// hashed marks the hash of every gram, if they are few. It takes a quarter of the reads that the tables do.
	hashed *[1 << hashBits]uint8
}

// stretch is the part of a needle that a finder looks for.
type stretch struct {
	needle needle
	start  int
}

func (c choice) width() int {
	return len(slices.MinFunc(c, func(a, b needle) int { return len(a) - len(b) }))
}

// bestGram weighs longer strides against more stops.
func (c choice) bestGram() (best int, least float64) {
	width := c.width()
	var stops [maxGram + 1]float64
	for _, n := range c {
		part := n[n.rarest(width):][:width]
		for gram := 1; gram <= maxGram; gram++ {
			for at := 0; at+gram <= width; at++ {
				stops[gram] += part[at : at+gram].chance()
			}
		}
	}
	for gram := 1; gram <= min(width, maxGram); gram++ {
		// A stop here is also a branch that the processor did not foresee.
		perSample := sampleCost + 2*stopCost*stops[gram]
		if gram == maxGram {
			perSample -= sampleCost / 2 // such grams are mostly hashed
		}
		if cost := perSample / float64(width-gram+1); gram == 1 || cost < least {
			best, least = gram, cost
		}
	}
	return best, least
}

func newSampler(needles choice, gram int) *sampler {
	width := needles.width()
	s := &sampler{width: width, stride: width - gram + 1, lanes: make([][]stretch, 64/width)}
	for i, n := range needles {
		lane, start := i%len(s.lanes), n.rarest(width)
		s.lanes[lane] = append(s.lanes[lane], stretch{n, start})
		for place := range s.stride {
			for offset := range gram {
				for b := range n[start+place+offset].all() {
					s.tables[offset][b] |= 1 << (lane*width + place)
				}
			}
		}
	}
	for offset := gram; offset < maxGram; offset++ {
		for b := range s.tables[offset] {
			s.tables[offset][b] = ^uint64(0)
		}
	}
	if gram == maxGram {
		s.hashGrams()
	}
	return s
}

func hash(gram uint32) uint32 { return gram * 0x9E3779B1 >> (32 - hashBits) }

func (s *sampler) hashGrams() {
	hashed, room := new([1 << hashBits]uint8), maxHashed
	var mark func(rest needle, gram uint32)
	mark = func(rest needle, gram uint32) {
		if len(rest) == 0 {
			hashed[hash(gram)] = 1
			room--
			return
		}
		for b := range rest[0].all() {
			if room >= 0 {
				mark(rest[1:], gram>>8|uint32(b)<<24)
			}
		}
	}
	for _, st := range slices.Concat(s.lanes...) {
		for place := range s.stride {
			mark(st.needle[st.start+place:][:maxGram], 0)
		}
	}
	if room >= 0 {
		s.hashed = hashed
	}
}

// skim passes over the samples whose hashes are not marked, but for the last few of a text.
//
//go:noinline
func (s *sampler) skim(text []byte, at int) int {
	hashed, stride := s.hashed, s.stride
	// A window of fixed size, and offsets that cannot leave it, spare the loop its bounds checks.
	const windowBytes = skimmed * maxNeedleBytes
	second, third, fourth := stride&(windowBytes-1), 2*stride&(windowBytes-1), 3*stride&(windowBytes-1)
	for last := len(text) - windowBytes - maxGram; at <= last; at += skimmed * stride {
		window := (*[windowBytes + maxGram]byte)(text[at:])
		if hashed[hash(binary.LittleEndian.Uint32(window[:]))]|hashed[hash(binary.LittleEndian.Uint32(window[second:second+4]))]|
			hashed[hash(binary.LittleEndian.Uint32(window[third:third+4]))]|hashed[hash(binary.LittleEndian.Uint32(window[fourth:fourth+4]))] != 0 {
			break
		}
	}
	return at
}

func (s *sampler) find(text []byte, from int) int {
	for at := from + s.stride - 1; at < len(text); at += s.stride {
		var places uint64
		at, places = s.next(text, at)
		if at >= len(text) {
			break
		}
		for ; places != 0; places &= places - 1 {
			place := bits.TrailingZeros64(places)
			for _, st := range s.lanes[place/s.width] {
				if st.needle.isAt(text, at-place%s.width-st.start) {
					return at
				}
			}
		}
	}
	return len(text)
}

// next goes on to the first sample that could be part of a needle, and returns the places where it could.
func (s *sampler) next(text []byte, at int) (_ int, places uint64) {
	for last := len(text) - maxGram; at <= last; {
		end := last
		if s.hashed != nil {
			at = s.skim(text, at)
			end = min(last, at+(skimmed-1)*s.stride)
		}
		if at, places = s.sample(text, at, end); places != 0 {
			return at, places
		}
	}
	if at < len(text) {
		return at, s.tables[0][text[at]]
	}
	return at, 0
}

// sample is a function of its own, as skim is, so that its loop keeps everything in registers.
//
//go:noinline
func (s *sampler) sample(text []byte, at, last int) (int, uint64) {
	tables, stride := &s.tables, s.stride
	for ; at <= last; at += stride {
		gram := (*[maxGram]byte)(text[at : at+maxGram])
		if places := tables[0][gram[0]] & tables[1][gram[1]] & tables[2][gram[2]] & tables[3][gram[3]]; places != 0 {
			return at, places
		}
	}
	return at, 0
}
