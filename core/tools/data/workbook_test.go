package data_test

import (
	"archive/zip"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

// book is an XLSX file. Each sheet is the attributes of its entry, and what its part holds.
type book struct {
	properties, strings string
	sheets              [][2]string
	// declared is what the first sheet claims to expand to, if it lies.
	declared uint64
}

func (b book) save(t *testing.T) string {
	link := func(id, kind, target string) string {
		return `<Relationship Id="` + id + `" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/` + kind + `" Target="` + target + `"/>`
	}
	entries, links := "", link("s", "sharedStrings", "sharedStrings.xml")+link("y", "styles", "/xl/styles.xml")
	parts := map[string]string{
		"_rels/.rels":          "<Relationships>" + link("w", "officeDocument", "xl/workbook.xml") + "</Relationships>",
		"xl/sharedStrings.xml": "<sst>" + b.strings + "</sst>",
		"xl/styles.xml": `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[$-407]dd\.mm\.yyyy\ hh:mm"/><numFmt numFmtId="165" formatCode="00000"/>
			<numFmt numFmtId="166" formatCode="[Red]0.0 &quot;days&quot;"/></numFmts><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs>
			<xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="20"/><xf numFmtId="46"/><xf numFmtId="165"/><xf numFmtId="166"/></cellXfs></styleSheet>`,
	}
	for i, sheet := range b.sheets {
		entries += fmt.Sprintf(`<sheet %s r:id="r%d"/>`, sheet[0], i)
		links += link(fmt.Sprint("r", i), "worksheet", fmt.Sprintf("worksheets/%d.xml", i))
		parts[fmt.Sprintf("xl/worksheets/%d.xml", i)] = "<worksheet>" + sheet[1] + "</worksheet>"
	}
	parts["xl/workbook.xml"] = `<workbook xmlns:r="r">` + b.properties + "<sheets>" + entries + "</sheets></workbook>"
	parts["xl/_rels/workbook.xml.rels"] = "<Relationships>" + links + "</Relationships>"
	var saved strings.Builder
	archive := zip.NewWriter(&saved)
	for name, content := range parts {
		create := archive.CreateHeader
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		if b.declared > 0 && name == "xl/worksheets/0.xml" {
			create, header = archive.CreateRaw, &zip.FileHeader{Name: name, UncompressedSize64: b.declared, CompressedSize64: uint64(len(content))}
		}
		part, err := create(header)
		testkit.Must(t, err)
		_, err = io.WriteString(part, content)
		testkit.Must(t, err)
	}
	testkit.Must(t, archive.Close())
	return saved.String()
}

func words(texts ...string) (cells string) {
	for _, text := range texts {
		cells += `<c t="inlineStr"><is><t>` + text + `</t></is></c>`
	}
	return cells
}

func rows(each ...string) string {
	return "<sheetData><row>" + strings.Join(each, "</row><row>") + "</row></sheetData>"
}

func oneSheet(content string) [][2]string { return [][2]string{{`name="One"`, content}} }

func TestAWorkbooksCellsComeOutAsTheSheetMeansThem(t *testing.T) {
	cell := func(b book, xml, want, note string) reading {
		b.sheets = oneSheet(rows(words("a", "v"), words("x")+xml))
		return reading{"a.xlsx", b.save(t), "select v from data", "v\n" + want + "\n", note}
	}
	checkReadings(t, []reading{
		cell(book{}, `<c s="1"><v>45351</v></c>`, "2024-02-29", `XLSX sheet "One", header in row 1`),
		cell(book{}, `<c s="1"><v>1</v></c>`, "1900-01-01", ""),
		cell(book{properties: `<workbookPr date1904="1"/>`}, `<c s="1"><v>43889</v></c>`, "2024-02-29", ""),
		cell(book{}, `<c s="2"><v>45351.354166666664</v></c>`, "2024-02-29 08:30:00", ""),
		cell(book{}, `<c s="3"><v>0.75</v></c>`, "18:00:00", ""),
		cell(book{}, `<c s="4"><v>1.5</v></c>`, "36:00:00", ""),
		cell(book{}, `<c t="d"><v>2024-02-29T00:00:00</v></c>`, "2024-02-29", ""),
		cell(book{}, `<c s="5"><v>1067</v></c>`, "01067", ""),
		cell(book{}, `<c s="6"><v>1.234</v></c>`, "1.234", ""),
		cell(book{}, `<c t="b"><v>1</v></c>`, "1", "1 for true"),
		cell(book{}, `<c><f>1+1</f><v>2</v></c>`, "2", ""),
		cell(book{}, `<c><f>1+1</f><v/></c>`, "", "1 formula saved without a result, first in row 2"),
		cell(book{}, `<c t="inlineStr"><v>1.0</v><is><r><t>1.</t></r></is></c>`, "1.", ""),
		cell(book{}, `<x:c t='inlineStr'><x:is><x:t><![CDATA[a<b]]>&#228;</x:t></x:is><x:v>0</x:v></x:c>`, "a<bä", ""),
		cell(book{}, `<c r="C2"><v>2</v></c>`, "", ""),
		cell(book{strings: `<si/><si><r><t>a_x000D_</t></r><r><t>&amp;b</t></r><rPh><t>sound</t></rPh></si>`}, `<c t="s"><v>1</v></c>`, "\"a\r&b\"", ""),
		{"a.xlsx", book{sheets: oneSheet(rows(words("Title"), "", words("a", "b"), words("x", "y"), words("", "z")) + `<mergeCells><mergeCell ref="A1:B1"/><mergeCell ref="B3"/><mergeCell ref="A4:A5"/></mergeCells>`)}.save(t),
			"", "a,b\nx,y\n,z\n", `merged across rows (1 area, first "A4:A5")`},
	})
}

func TestEverySheetIsATableAndTheFirstRealOneIsData(t *testing.T) {
	saved := book{sheets: [][2]string{
		{`name="Old" state="hidden"`, rows(words("id", "n"), words("1", "0"))},
		{`name="Cover"`, rows(words("Yearly report"))},
		{`name="Blank"`, ""},
		{`name="Sales"`, rows(words("id", "n"), words("1", "5"))},
		{`name="Shop's people"`, rows(words("id", "who"), words("1", "buyer"))},
	}}.save(t)
	checkReadings(t, []reading{
		{"a.xlsx", saved, "", "id,n\n1,5\n", `the other sheets are tables too: "Cover"`},
		{"a.xlsx", saved, `select who, n from data join "shop's people" using (id)`, "who,n\nbuyer,5\n", `XLSX sheet "Shop's people"`},
		{"a.xlsx", saved, "select n from old", "n\n0\n", ""},
	})
}

func TestAWorkbookCannotExpandWithoutBound(t *testing.T) {
	w := testkit.New(t)
	s := w.Open()
	table := rows(words("a", "b"), words("1", "2"))
	for name, c := range map[string]struct {
		book book
		code refusal.Code
	}{
		"a huge sheet":     {book{sheets: oneSheet(table), declared: 2 << 30}, refusal.TooLarge},
		"more than stated": {book{sheets: oneSheet(table), declared: 20}, refusal.NotText},
		"a huge cell":      {book{sheets: oneSheet(rows(words(strings.Repeat("x", 9<<20))))}, refusal.TooLarge},
		"one text often":   {book{sheets: oneSheet(rows(strings.Repeat(`<c t="s"><v>0</v></c>`, 100))), strings: "<si><t>" + strings.Repeat("x", 1<<20) + "</t></si>"}, refusal.TooLarge},
		"a far column":     {book{sheets: oneSheet(rows(`<c r="XFD1"><v>1</v></c>`))}, refusal.TooLarge},
		"an open element":  {book{sheets: oneSheet(table + "<a>")}, refusal.NotText},
		"a missing text":   {book{sheets: oneSheet(rows(`<c t="s"><v>7</v></c>`))}, refusal.NotText},
	} {
		w.Put("a.xlsx", c.book.save(t))
		if reply := s.Call("query_data", args{"path": "a.xlsx"}); reply.Refusal != c.code {
			t.Errorf("%s: %.200s", name, reply.Text())
		}
	}
}
