package redact

import "strings"

const (
	// shortestKeyLine is half of what PEM writes on a line.
	shortestKeyLine = 32
	// headerBytes is the room between a key's marker and its base64, for lines such as Proc-Type or Comment.
	headerBytes = 400
	// gapBytes is the room between two lines of base64, for indentation, quotes or a log's prefix.
	gapBytes = 200
)

// keyAlphabet has the backslash, so that a key in a JSON string is one run.
var keyAlphabet = alphanumericAnd(`+/=\`)

// keyState tracks whether the text so far ends inside a private key: PEM, OpenSSH or PGP.
// Keys are indented, quoted, commented out and joined into one line, so it
// follows the long runs of base64 after the marker, whatever lies between them.
type keyState struct {
	// reach is how many more bytes may come before the key's next run of base64. It is zero outside a key.
	reach int
	// inBody says that the first run has been seen.
	inBody bool
	// afterRun says that nothing but punctuation has come since a long run.
	afterRun bool
}

func (k *keyState) find(text string) (spans []Span) {
	for at := 0; at < len(text); {
		if k.reach > 0 {
			spans, at = k.follow(spans, text, at)
			continue
		}
		marker, found := nextMarker(text, at, "BEGIN ")
		if !found {
			break
		}
		at, *k = marker.End, keyState{reach: headerBytes}
	}
	return spans
}

// nextMarker finds a line such as -----BEGIN RSA PRIVATE KEY-----, without its dashes.
func nextMarker(text string, from int, verb string) (marker Span, found bool) {
	// The search starts at a rare letter, which makes it several times faster.
	const rare, longestKind = "VATE KEY", len("-BEGIN SSH2 ENCRYPTED PRI")
	for at := from; ; {
		i := strings.Index(text[at:], rare)
		if i < 0 {
			return Span{}, false
		}
		start := max(at+i-longestKind, from)
		lead := strings.LastIndex(text[start:at+i], verb)
		at += i + len(rare)
		if rest := strings.TrimPrefix(text[at:], " BLOCK"); lead >= 0 && strings.HasPrefix(strings.TrimPrefix(rest, " "), "----") {
			return Span{start + lead, len(text) - len(rest)}, true
		}
	}
}

// follow takes the next run of a key, or leaves the key. It returns how far it has read.
func (k *keyState) follow(spans []Span, text string, at int) (_ []Span, next int) {
	start := at
	for start < len(text) && start-at < k.reach && !keyAlphabet[text[start]] {
		start++
	}
	end := start + keyAlphabet.leading(text[start:])
	k.reach = max(k.reach-(start-at), 0)
	word := text[start:end]
	if k.reach == 0 || (word == "END" || word == "BEGIN") && strings.Contains(text[at:start], "----") {
		*k = keyState{}
		return spans, start
	}
	run := withoutEscapes(text, Span{start, end})
	word = text[run.Start:run.End]
	switch {
	case len(word) >= shortestKeyLine && (k.inBody || isBase64(word)):
		*k = keyState{reach: gapBytes, inBody: true, afterRun: true}
		return extend(spans, text, run), end
	case strings.Trim(word, "+/") == "":
		// A plus sign joins strings, and slashes start a comment.
	case k.afterRun && endsLine(text[end:]), k.inBody && strings.HasSuffix(word, "="):
		// The last line of base64 is short.
		spans, k.afterRun = extend(spans, text, run), false
	default:
		k.afterRun = false
	}
	k.reach = max(k.reach-(end-start), 0)
	return spans, end
}

// withoutEscapes takes the escaped line ends off both ends of a run.
func withoutEscapes(text string, run Span) Span {
	word := text[run.Start:run.End]
	for strings.HasPrefix(word, `\`) {
		word = strings.TrimLeft(word, `\`)
		if strings.HasPrefix(word, "n") || strings.HasPrefix(word, "r") {
			word = word[1:]
		}
	}
	start := run.End - len(word)
	for {
		word = strings.TrimRight(word, `\`)
		if !strings.HasSuffix(word, `\n`) && !strings.HasSuffix(word, `\r`) {
			return Span{start, start + len(word)}
		}
		word = word[:len(word)-len(`\n`)]
	}
}

// isBase64 tells a key's first line from a long name or path near a mere mention of the marker.
// In real base64, about two characters in five are capitals.
func isBase64(word string) bool {
	c := countChars(word)
	return c.lower > 0 && c.upper >= len(word)/6
}

// endsLine reports whether only punctuation comes before the line's end, or before a marker.
func endsLine(rest string) bool {
	for i := range min(len(rest), gapBytes) {
		if rest[i] == '\n' || rest[i] == '\r' || strings.HasPrefix(rest[i:], "----") {
			return true
		} else if alphanumeric[rest[i]] {
			return false
		}
	}
	return true
}

// extend adds a run to the spans. It joins the last span if only spaces lie between them.
func extend(spans []Span, text string, run Span) []Span {
	if last := len(spans) - 1; last >= 0 && strings.TrimLeft(text[spans[last].End:run.Start], " ") == "" {
		spans[last].End = run.End
		return spans
	}
	return append(spans, run)
}

// MayEndInKey reports whether these lines could end inside a private key. If not, a reader that
// starts after them needs nothing that came before. It looks at the last [Lookahead] bytes at most.
func MayEndInKey(lines []byte) bool {
	end := view(lines[max(len(lines)-headerBytes-2*shortestKeyLine, 0):])
	return strings.Contains(end, "VATE KEY") || keyAlphabet.nextRun(end, 0, shortestKeyLine).Start < len(end)
}
