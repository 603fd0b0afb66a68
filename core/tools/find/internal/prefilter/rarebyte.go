package prefilter

import "bytes"

// Rough nanoseconds. Only their proportions matter.
const (
	vectorCost = 0.02 // bytes.IndexByte passing over one byte
	sampleCost = 0.9  // a sampler taking one sample
	stopCost   = 12   // either of them stopping for a closer look
)

// rareByte finds needles by their least common byte, which bytes.IndexByte looks for with vector instructions.
type rareByte struct {
	value byte
	// anchors are the needles that were given this byte, and its position in each.
	anchors []stretch
}

func (c choice) rareBytes() (finders []finder) {
	var byValue [256]*rareByte
	for _, n := range c {
		at, _ := n.cheapestPlace()
		for value := range n[at].all() {
			if byValue[value] == nil {
				byValue[value] = &rareByte{value: value}
				finders = append(finders, byValue[value])
			}
			byValue[value].anchors = append(byValue[value].anchors, stretch{n, at})
		}
	}
	return finders
}

func (c choice) rareByteCost() (total float64) {
	for _, n := range c {
		_, cost := n.cheapestPlace()
		total += cost
	}
	return total
}

func (n needle) cheapestPlace() (at int, least float64) {
	for i, set := range n {
		if cost := float64(set.size())*vectorCost + set.share*stopCost; i == 0 || cost < least {
			at, least = i, cost
		}
	}
	return at, least
}

func (r *rareByte) find(text []byte, from int) int {
	for at := from; at < len(text); at++ {
		ahead := bytes.IndexByte(text[at:], r.value)
		if ahead < 0 {
			break
		}
		at += ahead
		for _, anchor := range r.anchors {
			if anchor.needle.isAt(text, at-anchor.start) {
				return at
			}
		}
	}
	return len(text)
}
