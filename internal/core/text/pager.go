package text

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
)

// pager takes one page from a text that is at the start of the page's first line.
type pager struct {
	Range
	in       io.Reader
	redactor redact.Redactor
	// number is that of the first line.
	number, budget int
	// behind is what the line has just before the column, where a secret may start.
	behind string
}

// enterLine goes to the column, or on to the end of the character that it lies in.
func (p *pager) enterLine(ctx context.Context) error {
	p.Column = max(p.Column, 1)
	if p.Column == 1 {
		return nil
	}
	in := bufio.NewReaderSize(p.in, secretBytes+utf8.UTFMax)
	p.in = in
	// The remainder goes first, so that the last chunk, which becomes p.behind, is long enough to hold any secret.
	for left := p.Column - 1; left > 0 && ctx.Err() == nil; {
		size := (left-1)%secretBytes + 1
		chunk, err := in.Peek(size + utf8.UTFMax - 1)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(chunk) < size || bytes.IndexByte(chunk[:size], '\n') >= 0 {
			return refusal.New(refusal.InvalidArgument, "column is past the end of the line; pass the offset of the line that next_column came with")
		}
		left -= size
		if left > 0 {
			p.redactor.Skip(chunk[:size])
		} else {
			for ; size < len(chunk) && !utf8.RuneStart(chunk[size]); size++ {
				p.Column++
			}
			p.behind = string(chunk[:size])
		}
		_, _ = in.Discard(size) // it was just peeked
	}
	return ctx.Err()
}

// take reads the page, and finds out whether more lines follow.
func (p *pager) take(ctx context.Context, expected int64) (page Page, lines int, more bool, err error) {
	window, err := fill(p.in, p.Limit, p.budget+redact.Lookahead, expected)
	if err != nil {
		return page, 0, false, err
	}
	taken := Cut(window, p.budget)
	if p.Limit > 0 {
		taken = taken[:endOfLines(taken, p.Limit)]
	}
	// A secret in a line that is cut is known only from what follows the cut.
	judged := taken
	if !strings.HasSuffix(taken, "\n") {
		judged = window
	}
	secrets := p.secretsIn(judged)
	page.Text, page.Garbled = p.show(taken, secrets)
	// Numbers, masks and replacement characters take room too.
	for len(page.Text) > p.budget {
		taken = Cut(taken, len(taken)*p.budget/len(page.Text))
		page.Text, page.Garbled = p.show(taken, secrets)
	}
	more = len(taken) < len(window)
	page.LineCut = more && !strings.HasSuffix(taken, "\n")
	if !page.LineCut {
		return page, strings.Count(taken, "\n"), more, nil
	}
	page.Rest = Range{Offset: p.Offset, Column: p.Column + len(taken)}
	rest, _, err := skip(ctx, io.MultiReader(strings.NewReader(window), p.in), 1, new(redact.Off()))
	if err == nil {
		_, err = rest.Peek(1)
	}
	if errors.Is(err, io.EOF) {
		return page, 1, false, nil
	}
	return page, 1, err == nil, err
}

// secretsIn finds the secrets in text, including one that began before the column.
func (p *pager) secretsIn(text string) (spans []redact.Span) {
	for _, span := range p.redactor.Find(p.behind + text) {
		if span.End > len(p.behind) {
			spans = append(spans, redact.Span{Start: max(span.Start-len(p.behind), 0), End: span.End - len(p.behind)})
		}
	}
	return spans
}

// show masks the text, makes it valid UTF-8, and numbers its lines if that was asked for.
func (p *pager) show(taken string, secrets []redact.Span) (shown string, garbled bool) {
	shown = redact.Apply(taken, secrets)
	garbled = !utf8.ValidString(shown)
	if garbled {
		shown = Valid(shown)
	}
	if !p.Numbered {
		return shown, garbled
	}
	var out strings.Builder
	number := p.number
	for line := range strings.Lines(shown) {
		out.WriteString(strconv.Itoa(number) + "\t" + line)
		number++
	}
	return out.String(), garbled
}

// fill reads until it has the end of the text, or something past the budget or the limit of lines.
func fill(r io.Reader, limit, budget int, expected int64) (string, error) {
	room := int(min(expected, int64(budget))) + 1
	if limit > 0 {
		room = min(room, chunkBytes)
	}
	// A long page is allocated once, as the string that it will be.
	var window strings.Builder
	window.Grow(room)
	chunk := make([]byte, min(max(room, 512), chunkBytes/2))
	for lines := 0; window.Len() <= budget; {
		enough := limit > 0 && lines >= limit
		n, err := r.Read(chunk[:min(len(chunk), budget+1-window.Len())])
		lines += bytes.Count(chunk[:n], []byte{'\n'})
		window.Write(chunk[:n])
		if errors.Is(err, io.EOF) || enough && n > 0 {
			break
		} else if err != nil {
			return "", err
		}
	}
	return window.String(), nil
}
