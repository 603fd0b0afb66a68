package documents_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/test/fake"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

type args = testkit.Map

const tool = "read_document"

func expect(t *testing.T, name, content, want string) {
	t.Helper()
	w := testkit.New(t)
	w.Put(name, content)
	if got := w.Open().OK(tool, args{"path": name}).Payload(); got != want {
		t.Errorf("%s reads as\n%s\nwant\n%s", name, got, want)
	}
}

func run(text string) string { return "<w:r><w:t>" + text + "</w:t></w:r>" }

func paragraph(properties, content string) string {
	return "<w:p><w:pPr>" + properties + "</w:pPr>" + content + "</w:p>"
}

func item(list, depth int, text string) string {
	return paragraph(fmt.Sprintf(`<w:numPr><w:ilvl w:val="%d"/><w:numId w:val="%d"/></w:numPr>`, depth, list), run(text))
}

var lease = fake.DOCX(
	paragraph(`<w:pStyle w:val="Kapitel"/>`, run("Lease"))+
		paragraph("", run("Ren")+run("t is ")+`<w:del><w:r><w:delText>800</w:delText></w:r></w:del><w:ins>`+run("900")+`</w:ins>`+
			`<w:moveFrom>`+run("moved")+`</w:moveFrom><w:r><w:rPr><w:vanish/></w:rPr><w:t>unseen</w:t></w:r>`+
			`<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:footnoteReference w:id="7"/></w:r>`)+
		paragraph(`<w:rPr><w:del/></w:rPr>`, run("For 80 m")+`<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>2</w:t></w:r>`)+
		paragraph("", `<w:r><w:instrText>PAGE</w:instrText></w:r>`+run(", see ")+`<w:hyperlink r:id="web">`+run("the plan")+`</w:hyperlink>`)+
		item(1, 0, "Term")+item(1, 1, "a year")+item(1, 1, "or two")+item(1, 0, "Notice")+item(1, 1, "a month")+item(2, 0, "Again")+
		`<w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr>`+fake.Paragraphs("Room")+`</w:tc><w:tc>`+fake.Paragraphs("a|b", "c")+`</w:tc></w:tr>`+
		`<w:tr><w:trPr><w:del/></w:trPr><w:tc>`+fake.Paragraphs("gone")+`</w:tc></w:tr>`+
		`<w:tr><w:tc>`+fake.Paragraphs("Hall")+`</w:tc><w:tc><w:p/></w:tc><w:sdt><w:sdtContent><w:tc>`+fake.Paragraphs("4")+`</w:tc></w:sdtContent></w:sdt></w:tr></w:tbl>`+
		paragraph("", `<w:r><mc:AlternateContent><mc:Choice><w:txbxContent>`+fake.Paragraphs("Boxed")+`</w:txbxContent></mc:Choice>`+
			`<mc:Fallback><w:txbxContent>`+fake.Paragraphs("Boxed")+`</w:txbxContent></mc:Fallback></mc:AlternateContent></w:r>`)+
		`<w:sectPr><w:headerReference r:id="top"/></w:sectPr>`,
	"word/_rels/document.xml.rels", fake.Links("s styles styles.xml", "n numbering /word/Numbering.xml", "f footnotes notes.xml", "top header header.xml", "web hyperlink https://example.com/plan"),
	"word/styles.xml", `<w:styles><w:style w:styleId="Kapitel"><w:basedOn w:val="berschrift2"/></w:style><w:style w:styleId="berschrift2"><w:name w:val="heading 2"/></w:style></w:styles>`,
	"word/numbering.xml", `<w:numbering><w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="3"/><w:numFmt w:val="upperRoman"/><w:lvlText w:val="%1."/></w:lvl>`+
		`<w:lvl w:ilvl="1"><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="%1(%2)"/></w:lvl></w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>`+
		`<w:num w:numId="2"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num></w:numbering>`,
	"word/notes.xml", `<w:footnotes><w:footnote w:id="1">`+fake.Paragraphs("unused")+`</w:footnote><w:footnote w:id="7">`+fake.Paragraphs("A month.")+`</w:footnote></w:footnotes>`,
	"word/header.xml", "<w:hdr>"+fake.Paragraphs("Draft")+"</w:hdr>")

func TestAWordDocumentReadsAsWordShowsIt(t *testing.T) {
	expect(t, "lease.docx", lease, `## Lease

Rent is 900[^1]

For 80 m^2^, see [the plan](https://example.com/plan)

III. Term
    III(a) a year
    III(b) or two
IV. Notice
    IV(a) a month
I. Again

| Room |  | a\|b<br>c |
| --- | --- | --- |
| Hall |  | 4 |

Boxed

[^1]: A month.

[header: Draft]
`)
}

func TestAWordDocumentShowsItsPicturesBoxesAndFormulas(t *testing.T) {
	part := func(tag, text string) string { return "<m:" + tag + ">" + run(text) + "</m:" + tag + ">" }
	for content, want := range map[string]string{
		`<wp:inline><wp:docPr descr="cost > 'rent' &amp; more"/><a:graphic><a:graphicData><pic:pic/></a:graphicData></a:graphic></wp:inline>`: "[picture: cost > 'rent' & more]",
		`<v:imagedata/>`: "[picture]",
		`<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox><w:checkBox><w:default w:val="0"/></w:checkBox>`:                        "☒☐",
		`<w:sym w:font="Symbol" w:char="F061"/><w:sym w:font="Wingdings" w:char="F0FC"/><w:sym w:font="Wingdings" w:char="F021"/>`:          "α✓[symbol]",
		"<m:oMath><m:f>" + part("num", "a") + "<m:den><m:rad><m:deg/>" + part("e", "b") + "</m:rad></m:den></m:f></m:oMath>":                "(a)/(√(b))",
		`<m:oMath><m:nary><m:naryPr><m:chr m:val="∑"/></m:naryPr>` + part("sub", "i") + "<m:sup/>" + part("e", "x") + "</m:nary></m:oMath>": "∑_(i) x",
		`<m:oMath><m:d><m:dPr><m:begChr m:val="["/></m:dPr>` + part("e", "0") + part("e", "1") + "</m:d></m:oMath>":                         "[0, 1)",
		run("o\ufb03ce\u00adwork"): "officework",
	} {
		expect(t, "a.docx", fake.DOCX(paragraph("", content)), want+"\n")
	}
}

func TestALineTooLongForAnAnswerIsBrokenAtASpace(t *testing.T) {
	expect(t, "a.docx", fake.DOCX(fake.Paragraphs(strings.Repeat("sample ", 1200)+"end")),
		strings.Repeat("sample ", 1142)+"\n"+strings.Repeat("sample ", 58)+"end\n")
}

// Searching the rest of the tag at each repetition would take many minutes, and not stop with the call.
func TestARepeatedAttributeIsReadInOnePass(t *testing.T) {
	if testing.Short() {
		t.Skip("the tag is long")
	}
	style := "<w:pStyle " + strings.Repeat(`val="" `, 2_300_000) + `w:val="Heading1"/>`
	expect(t, "a.docx", fake.DOCX(paragraph(style, run("Title"))), "# Title\n")
}

func shape(role, paragraphs string) string {
	return `<p:sp><p:nvSpPr><p:nvPr><p:ph type="` + role + `"/></p:nvPr></p:nvSpPr><p:txBody>` + strings.ReplaceAll(paragraphs, "w:", "a:") + `</p:txBody></p:sp>`
}

func slide(attributes, shapes string) string {
	return "<p:sld " + attributes + "><p:cSld><p:spTree>" + shapes + "</p:spTree></p:cSld></p:sld>"
}

var deck = fake.Zip(
	"_rels/.rels", fake.Links("main officeDocument ppt/presentation.xml"),
	"ppt/presentation.xml", `<p:presentation><p:sldIdLst><p:sldId r:id="b" id="256"/><p:sldId id="257" r:id="a"/></p:sldIdLst></p:presentation>`,
	"ppt/_rels/presentation.xml.rels", fake.Links("a slide slides/slide1.xml", "b slide slides/slide2.xml"),
	"ppt/slides/slide1.xml", slide(`show="0"`, `<p:graphicFrame><c:chart r:id="c"/></p:graphicFrame>`),
	"ppt/slides/_rels/slide1.xml.rels", fake.Links("c chart ../chart.xml"),
	"ppt/chart.xml", `<c:chartSpace><c:chart><c:ser><c:tx><c:v>Sales</c:v></c:tx><c:cat><c:pt idx="0"><c:v>May</c:v></c:pt><c:pt idx="1"><c:v>June</c:v></c:pt></c:cat>`+
		`<c:val><c:pt idx="1"><c:v>7</c:v></c:pt></c:val></c:ser></c:chart></c:chartSpace>`,
	"ppt/slides/slide2.xml", slide("", "<p:grpSp>"+shape("body", fake.Paragraphs("one", "two"))+"</p:grpSp>"+shape("title", fake.Paragraphs("Plan"))),
	"ppt/slides/_rels/slide2.xml.rels", fake.Links("n notesSlide ../notes.xml"),
	"ppt/notes.xml", slide("", shape("sldNum", fake.Paragraphs("1"))+shape("body", fake.Paragraphs("Smile"))))

func TestSlidesComeInTheDecksOrderWithTheirNotes(t *testing.T) {
	expect(t, "talk.pptx", deck, `## Slide 1

### Plan

- one
- two

Notes:
Smile

## Slide 2

[hidden slide]

[chart]

|  | Sales |
| --- | --- |
| May |  |
| June | 7 |

`)
}

func TestASlideShowsItsTablesPicturesAndNumbers(t *testing.T) {
	cell := func(text string) string { return "<a:tc><a:txBody>" + fake.Paragraphs(text) + "</a:txBody></a:tc>" }
	numbered := paragraph(`<a:buAutoNum type="alphaLcParenR"/>`, run("step"))
	expect(t, "talk.pptx", fake.Zip(
		"_rels/.rels", fake.Links("main officeDocument presentation.xml"),
		"presentation.xml", `<p:presentation><p:sldIdLst><p:sldId r:id="a"/></p:sldIdLst></p:presentation>`,
		"_rels/presentation.xml.rels", fake.Links("a slide slide.xml"),
		"slide.xml", slide("", "<a:tbl><a:tr>"+cell("Room")+cell("Seats")+"</a:tr><a:tr>"+cell("")+cell("4")+"</a:tr></a:tbl>"+
			`<p:pic><p:nvPicPr><p:cNvPr descr="A map"/></p:nvPicPr></p:pic>`+shape("body", numbered+numbered)),
	), "## Slide 1\n\n| Room | Seats |\n| --- | --- |\n|  | 4 |\n\n[picture: A map]\n\na) step\nb) step\n\n")
}

func TestAnOpenDocumentPresentationHasASectionForEachSlide(t *testing.T) {
	box := func(class, text string) string {
		return `<draw:frame presentation:class="` + class + `"><draw:text-box><text:p>` + text + "</text:p></draw:text-box></draw:frame>"
	}
	expect(t, "talk.odp", fake.Zip("mimetype", "", "content.xml", `<office:document-content><office:automatic-styles>
		<style:style style:name="S"><style:text-properties style:text-line-through-style="solid"/></style:style>
		<style:style style:name="H"><style:text-properties text:display="none"/></style:style>
		</office:automatic-styles><office:body><office:presentation><draw:page>`+box("title", "Plan")+
		box("outline", `<text:span text:style-name="S">May</text:span> June<text:span text:style-name="H">unseen</text:span>`)+
		"<presentation:notes>"+box("notes", "Smile")+`</presentation:notes></draw:page><draw:page>
		<draw:frame><draw:image/><svg:desc>A map</svg:desc></draw:frame><draw:frame><draw:object xlink:href="./Object 1"/></draw:frame>
		</draw:page></office:presentation></office:body></office:document-content>`,
		"Object 1/content.xml", "<math><semantics><annotation>a over b</annotation></semantics></math>",
	), "## Slide 1\n\n### Plan\n\n~~May~~ June\n\nNotes:\nSmile\n\n## Slide 2\n\n[picture: A map]\n\na over b\n\n")
}

func odt(body string, parts ...string) string {
	styles := `<office:automatic-styles><text:list-style style:name="L"><text:list-level-style-number text:level="1" style:num-format="a" style:num-suffix=")"/></text:list-style></office:automatic-styles>`
	return fake.Zip(append(parts, "mimetype", "", "content.xml", "<office:document-content>"+styles+"<office:body><office:text>"+body+"</office:text></office:body></office:document-content>")...)
}

var minutes = odt(`<text:tracked-changes><text:deletion><text:p>gone</text:p></text:deletion></text:tracked-changes><text:h text:outline-level="2">Minutes</text:h>
	<text:p>We
		<text:span>met</text:span><text:s text:c="2"/>twice<text:note text:note-class="footnote"><text:note-citation>1</text:note-citation><text:note-body><text:p>In May.</text:p></text:note-body></text:note></text:p>
	<text:list text:style-name="L"><text:list-item><text:p>roof</text:p><text:list><text:list-item><text:p>tiles</text:p></text:list-item></text:list></text:list-item></text:list>
	<text:list text:style-name="L" text:continue-numbering="true"><text:list-item><text:p>door</text:p></text:list-item></text:list>
	<table:table><table:table-header-rows><table:table-row><table:table-cell table:number-columns-repeated="2"/><table:table-cell><text:p>Sum</text:p></table:table-cell></table:table-row></table:table-header-rows></table:table>`)

func TestAnOpenDocumentReadsAsItIsShown(t *testing.T) {
	expect(t, "minutes.odt", minutes, "## Minutes\n\nWe met  twice[^1]\n\na) roof\n    - tiles\nb) door\n\n|  |  | Sum |\n| --- | --- | --- |\n\n[^1]: In May.\n")
}

func TestAnOpenDocumentKeepsItsWideSpaces(t *testing.T) {
	expect(t, "form.odt", odt("<text:p>氏名\u3000\u3000山田\n  太郎</text:p>"), "氏名\u3000\u3000山田 太郎\n")
}

const notebook = `{"metadata": {"language_info": {"name": "python"}}, "cells": [
	{"cell_type": "markdown", "source": "![](data:image/png;base64,AAAA)"},
	{"cell_type": "code", "source": ["a\n", "b"], "outputs": [
		{"text": ["1%\r100%\r\n"]}, {"data": {"image/png": "AAAA", "text/plain": "<Figure>"}}, {"ename": "E", "traceback": ["\u001b[31mE: no"]}]}]}`

func TestANotebookHasItsOutputsAndNoPictures(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(notebook)
	for _, content := range []string{notebook, "\ufeff" + notebook, wide} {
		expect(t, "n.ipynb", content, "## Cell 1\n\n![](data:image/png;base64,…)\n\n## Cell 2\n\n```python\na\nb\n```\n\n```output\n100%\n```\n\n[picture]\n\n```output\nE: no\n```\n\n")
	}
}

func TestWhatCannotBeReadIsRefusedWithItsCause(t *testing.T) {
	compound := "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + strings.Repeat("\x00", 22) + "\x09" + strings.Repeat("\x00", 481)
	w := testkit.New(t)
	s := w.Open()
	for name, c := range map[string]struct{ content, cause string }{
		"empty.pdf":    {"", "empty"},
		"page.pdf":     {"<html>", "not what its name says"},
		"plain.txt":    {"words", "read_file"},
		"cut.docx":     {lease[:len(lease)/2], "damaged"},
		"unended.docx": {fake.DOCX("<w:p>"), "damaged"},
		"latin.docx":   {fake.DOCX(fake.Paragraphs("K\xf6ln")), "damaged"},
		"control.docx": {fake.DOCX(paragraph("", run("a&#1;"))), "damaged"},
		"entity.docx":  {fake.DOCX(paragraph("", run("a&nbsp;b"))), "damaged"},
		"quotes.docx":  {fake.DOCX(paragraph("<w:numPr><w:numId w:val=1 /></w:numPr>", run("a"))), "damaged"},
		"target.docx":  {fake.DOCX("", "word/_rels/document.xml.rels", fake.Links("a hyperlink https://example.com/?a&b")), "damaged"},
		"closed.docx":  {fake.DOCX("</w:p>"), "damaged"},
		"old.doc":      {compound, "old format"},
		"locked.docx":  {compound + strings.Join(strings.Split("EncryptedPackage", ""), "\x00"), "password"},
		"locked.odt":   {odt("", "META-INF/manifest.xml", "<m><manifest:encryption-data/></m>"), "password"},
		"book.xlsx":    {fake.Zip("a", ""), "query_data"},
		"other.zip":    {fake.Zip("a", ""), "zip archive"},
		"photo.heic":   {"\x00\x00\x00\x18ftypheic", "HEIC"},
		"merged.ipynb": {"<<<<<<< HEAD\n" + notebook, "merge conflict"},
	} {
		w.Put(name, c.content)
		if got := s.Refused(refusal.NotText, tool, args{"path": name}).Text(); !strings.Contains(got, c.cause) {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestASmallFileCannotExpandWithoutBound(t *testing.T) {
	if testing.Short() || fixture.UnderWine() {
		t.Skip("reaching the limits takes long")
	}
	long := strings.Repeat("a", 1<<20)
	var manyLinks strings.Builder
	for id := range 750_000 {
		fmt.Fprintf(&manyLinks, `<a Id="%d"/>`, id)
	}
	w := testkit.New(t)
	s := w.Open()
	for name, content := range map[string]string{
		"cells.ipynb":  `{"cells": [` + strings.Repeat("null,", 200_000) + `{ }]}`,
		"tag.docx":     fake.DOCX(`<w:rFonts a="` + strings.Repeat(long, 17) + `"/>`),
		"ids.docx":     fake.DOCX("", "word/_rels/document.xml.rels", "<r>"+manyLinks.String()+"</r>"),
		"deep.docx":    fake.DOCX(strings.Repeat("<w:p>", 1000) + strings.Repeat("</w:p>", 1000)),
		"links.docx":   fake.DOCX(paragraph("", strings.Repeat(`<w:hyperlink r:id="a">`+run("x")+"</w:hyperlink>", 100)), "word/_rels/document.xml.rels", fake.Links("a hyperlink https:"+long)),
		"repeated.odt": odt(`<table:table><table:table-row><table:table-cell table:number-columns-repeated="200"><text:p>` + long + `</text:p></table:table-cell></table:table-row></table:table>`),
		"chart.docx": fake.DOCX(paragraph("", `<c:chart r:id="c"/>`), "word/_rels/document.xml.rels", fake.Links("c chart c.xml"),
			"word/c.xml", `<c><chart><ser><val><pt idx="2000000000"/></val></ser></chart></c>`),
	} {
		w.Put(name, content)
		s.Refused(refusal.TooLarge, tool, args{"path": name})
	}
}
