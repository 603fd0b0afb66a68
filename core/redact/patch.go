package redact

import (
	"io"
	"strings"
)

// wrappedKeyLine is the least that the usual tools write on a full line of a key.
const wrappedKeyLine = 60

// NewPatchWriter is [NewWriter] for a unified diff. A hunk can start
// inside a key, out of sight of its marker. So one that starts with wrapped
// base64 is masked as a key, also when it is in truth part of a certificate.
func NewPatchWriter(w io.Writer) io.WriteCloser {
	return &writer{to: w, mask: new(patch).mask}
}

// patch masks a unified diff.
type patch struct {
	// before and after follow the old and the new side.
	before, after Redactor
	// opening is a hunk's header and first lines, held until they show where it starts.
	opening []string
	// sign is the first byte of a line that has not ended yet, or zero.
	sign byte
	out  strings.Builder
}

func (p *patch) mask(lines string, last bool) string {
	// The header, and then enough for a short last line, a checksum and the marker.
	const openingLines = 4
	p.out.Reset()
	for line := range strings.Lines(lines) {
		ended := strings.HasSuffix(line, "\n")
		if len(p.opening) > 0 && (!ended || !strings.Contains(" +-", line[:1])) {
			p.open()
		}
		if len(p.opening) > 0 || p.sign == 0 && ended && strings.HasPrefix(line, "@@ ") {
			p.opening = append(p.opening, line)
		} else {
			p.write(line)
		}
		if len(p.opening) == openingLines {
			p.open()
		}
	}
	if last && len(p.opening) > 0 {
		p.open()
	}
	return p.out.String()
}

// open decides whether the hunk starts inside a key, and writes what was held.
func (p *patch) open() {
	header, lines := p.opening[0], p.opening[1:]
	p.opening = nil
	numbers, heading, _ := strings.Cut(header[1:], "@@")
	p.out.WriteString("@" + numbers + "@@" + maskHeading(heading))

	p.before = Redactor{}
	if len(lines) > 0 && startsInKey(lines) {
		p.before.key = keyState{reach: gapBytes, inBody: true, afterRun: true}
	}
	p.after = p.before
	for _, line := range lines {
		p.write(line)
	}
}

// maskHeading is for the line that git repeats after a hunk's numbers. It comes
// from anywhere above, so it may be any line of a key, and is cut without regard for a token.
func maskHeading(heading string) string {
	const cutAt, shortestPart = 80, 6
	line := strings.TrimSpace(heading)
	last := line[strings.LastIndexAny(line, " \t\"'")+1:]
	alone := last == line && keyAlphabet.leading(last) == len(last) && len(last) >= shortestPart
	cut := len(line) >= cutAt-1
	switch {
	case hasWrappedBase64(line), alone && (strings.HasSuffix(last, "=") || looksRandom(last)):
		return " " + Mask + "\n"
	case cut && (strings.Contains(last, "://") || opaque.leading(last) == len(last) && looksRandom(last)):
		return Redactor{}.Whole(" "+strings.TrimSuffix(line, last)) + Mask + "\n"
	}
	return Redactor{}.Whole(heading)
}

// startsInKey reports whether base64 or an END marker comes before any other marker.
func startsInKey(lines []string) bool {
	for _, line := range lines {
		if strings.Contains(line, "----") {
			_, ends := nextMarker(line, 0, "END ")
			return ends
		}
		if hasWrappedBase64(line[1:]) {
			return true
		}
	}
	return false
}

// hasWrappedBase64 looks for a full line of a key. The digests in lock files do not count: they are shorter or longer.
func hasWrappedBase64(line string) bool {
	const widest = 76 + len(`\r\n`)
	run := keyAlphabet.nextRun(line, 0, wrappedKeyLine)
	word := line[run.Start:run.End]
	return word != "" && len(word) <= widest && isBase64(word) && !strings.HasSuffix(line[:run.Start], "sha384-")
}

// write keeps the two sides apart, since each is a text of its own.
func (p *patch) write(line string) {
	sign := p.sign
	if sign == 0 {
		sign = line[0]
		if sign == '+' || sign == '-' || sign == ' ' {
			p.out.WriteByte(sign)
			line = line[1:]
		}
	}
	switch sign {
	case '-':
		p.out.WriteString(p.before.String(line))
	case '+':
		p.out.WriteString(p.after.String(line))
	case ' ':
		p.out.WriteString(Apply(line, merged(append(p.before.Find(line), p.after.Find(line)...))))
	case '\\':
		p.out.WriteString(line)
	default:
		p.before, p.after = Redactor{}, Redactor{}
		p.out.WriteString(Redactor{}.Whole(line))
	}
	p.sign = sign
	if strings.HasSuffix(line, "\n") {
		p.sign = 0
	}
}
