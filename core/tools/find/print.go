package find

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/redact"
)

const (
	// shownLineBytes is how much of a line is shown, and leadBytes how much of that may come before the match.
	shownLineBytes = 500
	leadBytes      = 150
	ellipsis       = "…"
)

// findings is a part of the answer.
type findings struct {
	lines []byte
	// ends has, for each match, where it and the context after it end in lines.
	ends []int
	// paths are the files that match, if the output is those.
	paths  []project.Path
	report report
}

// enough reports whether these findings alone would cut the answer.
func (f *findings) enough(q *query) bool { return len(f.ends) > q.limit || len(f.lines) > q.budget }

// printer is given every line of one file in order, and writes the matches and their context.
type printer struct {
	found    *findings
	path     project.Path
	output   output
	context  int
	redactor redact.Redactor

	// name is the path as it is shown, once there is a match.
	name string
	// line is the number of the next line.
	line    int
	matches int
	// afterLeft counts the lines of context that the last match still lacks.
	afterLeft int
	// before is the latest lines that were not written, which the next match shows as its context.
	before [][]byte
}

// nextLine masks the line that begins at start, and returns it without its line end, and where the next one starts.
func (p *printer) nextLine(lines []byte, start int) (line []byte, next int) {
	next = len(lines)
	if length := bytes.IndexByte(lines[start:], '\n'); length >= 0 {
		next = start + length + 1
	}
	return withoutReturn(bytes.TrimSuffix(p.redactor.Bytes(lines[start:next]), newline())), next
}

// match takes a masked line whose match starts at where.
func (p *printer) match(line []byte, where int) {
	p.matches++
	if p.output != eachLine {
		p.line++
		return
	}
	if p.name == "" {
		p.name = p.path.String()
	}
	for i, earlier := range p.before {
		p.write(p.line-len(p.before)+i, '-', earlier)
	}
	p.write(p.line, ':', shown(line, where))
	p.found.ends = append(p.found.ends, len(p.found.lines))
	p.line++
	p.afterLeft, p.before = p.context, nil
}

// summarize writes the file's own line, if the output is files or counts.
func (p *printer) summarize() {
	if p.output == eachLine || p.matches == 0 {
		return
	}
	out := append(p.found.lines, p.path.String()...)
	if p.output == eachCount {
		out = strconv.AppendInt(append(out, ':'), int64(p.matches), 10)
	}
	p.found.lines = append(out, '\n')
	p.found.ends = append(p.found.ends, len(p.found.lines))
	p.found.paths = append(p.found.paths, p.path)
}

// miss takes a masked line that does not match.
func (p *printer) miss(line []byte) {
	switch {
	case p.afterLeft > 0:
		p.write(p.line, '-', shown(line, 0))
		p.found.ends[len(p.found.ends)-1] = len(p.found.lines)
		p.afterLeft--
	case p.context > 0:
		p.before = append(p.before[max(len(p.before)+1-p.context, 0):], slices.Clone(shown(line, 0)))
	}
	p.line++
}

// trail takes lines that do not match, writes those that the last match needs as context, and returns the others.
func (p *printer) trail(lines []byte) []byte {
	for p.afterLeft > 0 && len(lines) > 0 {
		line, next := p.nextLine(lines, 0)
		p.miss(line)
		lines = lines[next:]
	}
	return lines
}

// pass takes lines that do not match, each with its newline.
func (p *printer) pass(lines []byte) {
	lines = p.trail(lines)
	if len(lines) == 0 {
		return
	}
	start := len(lines)
	for count := 0; count < p.context && start > 0; count++ {
		start = bytes.LastIndexByte(lines[:start-1], '\n') + 1
	}
	p.line += bytes.Count(lines[:start], newline())
	p.redactor.Skip(lines[:start])
	for start < len(lines) {
		var line []byte
		line, start = p.nextLine(lines, start)
		p.miss(line)
	}
}

// write adds a line to the answer. The mark is ":" for a match and "-" for context.
func (p *printer) write(number int, mark byte, line []byte) {
	if !utf8.Valid(line) {
		line = bytes.ToValidUTF8(line, []byte("\uFFFD"))
		p.found.report.invalidUTF8++
	}
	out := append(append(p.found.lines, p.name...), mark)
	out = append(strconv.AppendInt(out, int64(number), 10), mark)
	p.found.lines = append(append(out, line...), '\n')
}

// shown cuts a long line to the part around where, between characters.
func shown(line []byte, where int) []byte {
	if len(line) <= shownLineBytes {
		return line
	}
	start := min(max(where-leadBytes, 0), len(line)-shownLineBytes)
	start, end := runeStart(line, start), runeStart(line, start+shownLineBytes)
	var part []byte
	if start > 0 {
		part = append(part, ellipsis...)
	}
	part = append(part, line[start:end]...)
	if end < len(line) {
		part = append(part, ellipsis...)
	}
	return part
}

func runeStart(line []byte, at int) int {
	for back := 1; back < utf8.UTFMax && at > 0 && at < len(line) && !utf8.RuneStart(line[at]); back++ {
		at--
	}
	return at
}
