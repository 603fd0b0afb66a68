package pattern

import "math/bits"

// Screen is a quick test that rules out names which no rule of some lists can match. For most
// names it needs only their first and last byte. The zero value has no rules.
type Screen struct {
	// first and last have, for each byte, a bit for each rule whose names can start or end with it. Beyond 64, rules share bits.
	first, last [256]uint64
	rules       [64]List
	count       int
}

// Add takes in a list's rules.
func (s *Screen) Add(list List) {
	for _, rule := range list {
		at := s.count % len(s.rules)
		s.rules[at] = append(s.rules[at], rule)
		s.count++
		suffix := rule.suffix
		if rule.shape == nothing {
			suffix = rule.prefix
		}
		mark(&s.first, rule.prefix[:min(len(rule.prefix), 1)], 1<<at)
		mark(&s.last, suffix[max(len(suffix)-1, 0):], 1<<at)
	}
}

// mark sets the bit under one byte, or under all if end is empty.
func mark(table *[256]uint64, end string, bit uint64) {
	if end != "" {
		table[end[0]] |= bit
		return
	}
	for b := range table {
		table[b] |= bit
	}
}

// MayMatch is false only for a name that no rule matches, in whatever folder.
func (s *Screen) MayMatch(name string) bool {
	if name == "" {
		return true
	}
	for set := s.first[name[0]] & s.last[name[len(name)-1]]; set != 0; set &= set - 1 {
		for _, rule := range s.rules[bits.TrailingZeros64(set)] {
			if rule.fits(name) {
				return true
			}
		}
	}
	return false
}
