package redact

// An alphabet is a set of bytes.
type alphabet [256]bool

// alphanumericAnd is the ASCII letters and digits, and the bytes of also.
func alphanumericAnd(also string) *alphabet {
	var a alphabet
	for _, b := range []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789" + also) {
		a[b] = true
	}
	return &a
}

var alphanumeric = alphanumericAnd("")

// leading counts the bytes at the start of text that are in the alphabet.
func (a *alphabet) leading(text string) int {
	for i := range len(text) {
		if !a[text[i]] {
			return i
		}
	}
	return len(text)
}

// nextRun finds the first run of the alphabet's bytes that has the least length or more, starting
// from an offset outside any run. If there is none, the span is empty and at the text's end.
//
// It reads backwards from where such a run would end, so that any other byte lets it skip ahead.
func (a *alphabet) nextRun(text string, from, least int) Span {
	for start := from; start+least <= len(text); {
		at := start + least - 1
		for at >= start && a[text[at]] {
			at--
		}
		if at < start {
			return Span{start, start + least + a.leading(text[start+least:])}
		}
		start = at + 1
	}
	return Span{len(text), len(text)}
}

// charCounts says how many characters of each kind a text has.
type charCounts struct{ upper, lower, digits int }

func countChars(text string) (c charCounts) {
	for i := range len(text) {
		switch b := text[i]; {
		case 'A' <= b && b <= 'Z':
			c.upper++
		case 'a' <= b && b <= 'z':
			c.lower++
		case '0' <= b && b <= '9':
			c.digits++
		}
	}
	return c
}

// mixed reports whether two kinds or more occur. They do not in a word, a number, or a placeholder such as YOUR_TOKEN.
func (c charCounts) mixed() bool { return min(c.upper, 1)+min(c.lower, 1)+min(c.digits, 1) >= 2 }
