package documents_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/documents"
	"github.com/hostkeep/hostkeep/core/tools/find"
	"github.com/hostkeep/hostkeep/internal/test/fake"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

const header = "%PDF-\n"

// typewriter stands in for the engine. Its files are text in which a form feed ends a page, and every character is as wide.
type typewriter struct {
	opened, pages atomic.Int64
	// beforeReading, if set, is called when a file is opened.
	beforeReading func()
}

type typed struct {
	engine *typewriter
	pages  []string
}

func (e *typewriter) Open(_ context.Context, file io.ReaderAt, size int64) (ports.PDF, error) {
	e.opened.Add(1)
	if e.beforeReading != nil {
		e.beforeReading()
	}
	content, err := io.ReadAll(io.NewSectionReader(file, int64(len(header)), size))
	return typed{e, strings.Split(string(content), "\f")}, err
}

func (d typed) Pages() int                     { return len(d.pages) }
func (typed) Picture(int, int) ([]byte, error) { return []byte("picture"), nil }
func (typed) Close() error                     { return nil }

func (d typed) Text(page int) (text ports.PDFText, err error) {
	d.engine.pages.Add(1)
	for row, line := range strings.Split(d.pages[page-1], "\n") {
		var words []ports.PDFWord
		column := 0
		for word := range strings.SplitSeq(line, " ") {
			if word != "" {
				box := ports.PDFBox{Left: float32(5 * column), Right: float32(5 * (column + len(word))), Bottom: float32(-12 * row), Top: float32(10 - 12*row)}
				words = append(words, ports.PDFWord{Text: word, PDFBox: box})
			}
			column += len(word) + 1
		}
		if words != nil {
			text.Lines = append(text.Lines, words)
		}
	}
	return text, map[string]error{"damaged": ports.ErrPDFDamaged, "endless": ports.ErrPDFLimit}[d.pages[page-1]]
}

// open serves the tools with a typewriter for an engine, as typed_read_document and typed_search_text.
func open(w *testkit.World) (*testkit.Session, *typewriter) {
	engine := new(typewriter)
	reader := documents.New(engine)
	tools := []core.Tool{reader.Tool(), find.Tools(reader)[1]}
	for i := range tools {
		tools[i].Name = "typed_" + tools[i].Name
	}
	return w.Open(hostkeep.Options{Tools: tools}), engine
}

const read, search = "typed_read_document", "typed_search_text"

func TestAPDFsTableKeepsItsEmptyCellsAndItsProseIsNoTable(t *testing.T) {
	w := testkit.New(t)
	w.Put("a.pdf", header+`The ﬁrst line
goes on.

Item      Debit   Credit
Rent        900
Wages               1200
Tax          15        2

Done, and said at some length here,
in prose.

      Name        Town
Al          Ely
Bo          Rye

1.   one point
2.   another`)
	s, _ := open(w)
	want := "## Page 1\n\nThe first line\ngoes on.\n\n| Item | Debit | Credit |\n| --- | --- | --- |\n| Rent | 900 |  |\n| Wages |  | 1200 |\n| Tax | 15 | 2 |\n\n" +
		"Done, and said at some length here,\nin prose.\n\n| Name | Town |\n| --- | --- |\n| Al | Ely |\n| Bo | Rye |\n\n1. one point\n2. another\n\n"
	if got := s.OK(read, args{"path": "a.pdf"}).Payload(); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestALongPDFComesInPartsAndEachPageIsConvertedOnce(t *testing.T) {
	const count = 400
	var pages []string
	want := ""
	for number := 1; number <= count; number++ {
		pages = append(pages, strings.Repeat(fmt.Sprintf("page %d goes on\n", number), 60))
		want += fmt.Sprintf("## Page %d\n\n%s\n", number, pages[number-1])
	}
	w := testkit.New(t)
	w.Put("a.pdf", header+strings.Join(pages, "\f"))
	s, engine := open(w)
	reply := s.OK(read, args{"path": "a.pdf"})
	if engine.pages.Load() > count/4 || !strings.HasSuffix(reply.Fact("pages"), " of 400") {
		t.Errorf("the first answer took %d pages, and says %q", engine.pages.Load(), reply.Fact("pages"))
	}
	got := reply.Payload()
	for ; reply.Fact("next_offset") != ""; got += reply.Payload() {
		reply = s.OK(read, args{"path": "a.pdf", "offset": reply.Fact("next_offset")})
	}
	if got != want || engine.pages.Load() != count {
		t.Errorf("got %d bytes of %d, from %d conversions", len(got), len(want), engine.pages.Load())
	}
	for written, shown := range map[string]string{"3": "3", "2 - 4": "2-4", "399-": "399-400", "399-900": "399-400"} {
		if got := s.OK(read, args{"path": "a.pdf", "pages": written}).Fact("pages"); got != shown+" of 400" {
			t.Errorf("pages %q gave %q", written, got)
		}
	}
	for _, written := range []string{"0", "401", "5-2", "1,3", "-2"} {
		s.Refused(refusal.InvalidArgument, read, args{"path": "a.pdf", "pages": written})
	}
}

func TestPagesThatGiveNoTextAreNamed(t *testing.T) {
	w := testkit.New(t)
	w.Put("scan.pdf", header+"\fdamaged\fwords\f\f")
	w.Put("slow.pdf", header+"one\fendless\fthree")
	s, _ := open(w)
	if reply := s.OK(read, args{"path": "scan.pdf", "pages": "1-3"}); !strings.Contains(reply.Fact("note"), "2 of these pages") || !strings.Contains(reply.Payload(), "[damaged]") {
		t.Error(reply.Text())
	}
	if reply := s.OK(read, args{"path": "scan.pdf", "image": true}); reply.Blocks[3].MediaType != "image/jpeg" || !strings.Contains(reply.Fact("note"), "pages: 5") {
		t.Error(reply.Text())
	}
	if got := s.Refused(refusal.Failed, read, args{"path": "slow.pdf"}).Text(); !strings.Contains(got, "page 2") {
		t.Error(got)
	}
	s.OK(read, args{"path": "slow.pdf", "pages": "3"})
	notes := s.OK(search, args{"pattern": "absent", "documents": true}).Fact("note")
	if !strings.Contains(notes, "such as scans: scan.pdf") || !strings.Contains(notes, "the first is slow.pdf") {
		t.Error(notes)
	}
}

func TestADocumentThatChangesWhileItIsReadGivesNoMixedText(t *testing.T) {
	w := testkit.New(t)
	filler := strings.Repeat(" ", 200_000)
	w.Put("a.pdf", header+"old"+filler+"old")
	s, engine := open(w)
	engine.beforeReading = func() { w.Put("a.pdf", header+"new"+filler+"old") }
	s.Refused(refusal.Busy, read, args{"path": "a.pdf"})
	engine.beforeReading = nil
	w.Put("a.pdf", header+"old"+filler+"old")
	if got := s.OK(read, args{"path": "a.pdf"}).Payload(); !strings.Contains(got, "old old") {
		t.Errorf("afterwards it reads as %q", got)
	}
}

func TestNoPageSearchOrPictureShowsAKey(t *testing.T) {
	block, secret := fake.Key(1)
	lines := strings.Split(block, "\n")
	w := testkit.New(t)
	w.Put("a.pdf", header+strings.Join(lines[:9], "\n")+"\f"+strings.Join(lines[9:18], "\n")+"\f"+strings.Join(lines[18:], "\n"))
	w.Put("a.docx", fake.DOCX(fake.Paragraphs(lines...)+"<w:tbl><w:tr><w:tc>"+fake.Paragraphs(lines...)+"</w:tc></w:tr></w:tbl>"))
	s, _ := open(w)
	for _, given := range []args{{"path": "a.pdf", "pages": "3"}, {"path": "a.pdf", "offset": 16}, {"path": "a.docx"}, {"path": "a.docx", "offset": 20}} {
		if got := s.OK(read, given).Text(); fake.Leak(got, secret...) != "" || strings.Contains(got, secret[len(secret)-1]) || !strings.Contains(got, "[redacted]") {
			t.Errorf("%v gave %s", given, got)
		}
	}
	if got := s.OK(search, args{"pattern": secret[12][:20], "literal": true, "documents": true}).Payload(); got != "" {
		t.Errorf("a search found %s", got)
	}
	if reply := s.OK(read, args{"path": "a.pdf", "pages": "2", "image": true}); reply.Blocks[0].Image != nil {
		t.Error("the page was shown")
	}
	w.Configure(nil, args{"show_secrets": true})
	if got := w.Open().OK(tool, args{"path": "a.docx"}).Payload(); !strings.Contains(got, secret[3]) {
		t.Error("show_secrets shows none")
	}
}

func TestASearchCountsTheDocumentsThatItPassesOverAndConvertsEachOnce(t *testing.T) {
	w := testkit.New(t)
	for i := range 10 {
		w.Put(fmt.Sprintf("%02d.pdf", i), fmt.Sprintf("%sinvoice %d", header, i))
	}
	w.Put("lease.docx", lease)
	w.Put("~$lease.docx", "\x00")
	w.Put("text.doc", "Rent is due")
	s, engine := open(w)
	pattern := "invoice 7|Rent is"
	if reply := s.OK(search, args{"pattern": pattern}); reply.Payload() != "text.doc:1:Rent is due\n" || !strings.Contains(reply.Fact("note"), "not searched: 11") {
		t.Error(reply.Text())
	}
	for range 2 {
		got := s.OK(search, args{"pattern": pattern, "documents": true}).Payload()
		if got != "07.pdf:3:invoice 7\nlease.docx:3:Rent is 900[^1]\ntext.doc:1:Rent is due\n" || engine.opened.Load() != 10 {
			t.Errorf("after %d conversions: %s", engine.opened.Load(), got)
		}
	}
	w.Put("07.pdf", header+"receipt 7")
	if got := s.OK(search, args{"pattern": " 7$", "documents": true}).Payload(); got != "07.pdf:3:receipt 7\n" {
		t.Errorf("after a change: %s", got)
	}
	if got := s.OK(read, args{"path": "07.pdf", "offset": 3}).Payload(); got != "receipt 7\n\n" {
		t.Errorf("the match's line is %q", got)
	}
}

func TestTheTextToolsNameTheReaderAndDestroyNoDocument(t *testing.T) {
	w := testkit.New(t)
	s := w.Open()
	for name, c := range map[string]struct{ content, reader string }{
		"a.pdf": {header + "words", tool}, "a.docx": {lease, tool}, "a.xlsx": {fake.Zip("a", ""), "query_data"},
	} {
		w.Put(name, c.content)
		one, many := s.Refused(refusal.NotText, "read_file", args{"path": name}), s.OK("read_files", args{"paths": []string{name}})
		if !strings.Contains(one.Text(), c.reader) || !strings.Contains(many.Text(), c.reader) {
			t.Errorf("%s: %s; %s", name, one.Text(), many.Text())
		}
		s.Refused(refusal.NotText, "write_file", args{"path": name, "content": "text"})
		s.Refused(refusal.NotText, "change_files", args{"steps": []args{{"path": name, "content": "text"}}})
		s.Refused(refusal.NotText, "edit_file", args{"path": name, "edits": []args{{"old": "words", "new": "text"}}})
		s.Call("replace_text", args{"pattern": "words", "with": "text"})
		if w.Get(name) != c.content {
			t.Errorf("%s was changed", name)
		}
	}
	for _, name := range []string{"text.doc", "n.ipynb"} {
		w.Put(name, notebook)
		s.OK("read_file", args{"path": name})
		s.OK("write_file", args{"path": name, "content": "{}"})
	}
}
