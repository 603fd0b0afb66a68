package fetchurl

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
)

const (
	maxPageBytes = 16 << 20
	// maxGrowth bounds the bytes that indentation, empty cells and whole addresses may add to a page.
	maxGrowth = 64 << 20
	// cellBytes is about what the converter needs for a cell.
	cellBytes = 32
)

var errTooComplex = refusal.New(refusal.TooLarge, "the page is too large or too deeply nested to convert; leave out markdown")

// asMarkdown converts a page that came from an address. Nothing is escaped, so that a token keeps the form by which it is masked.
func asMarkdown(ctx context.Context, page *text.Document, address string) (*text.Document, error) {
	source, err := readPage(page)
	if err != nil {
		return nil, err
	}
	tree, err := html.Parse(bytes.NewReader(source))
	if err != nil || prepare(tree, 0, len(address)) > maxGrowth {
		return nil, errTooComplex
	}
	convert := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(), strikethrough.NewStrikethroughPlugin(),
		commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false)),
		table.NewTablePlugin(
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve), table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal)),
	))
	for _, unseen := range []string{"svg", "template"} {
		convert.Register.TagType(unseen, converter.TagTypeRemove, converter.PriorityStandard)
	}
	markdown, err := convert.ConvertNode(tree, converter.WithContext(ctx), converter.WithDomain(address))
	if err != nil {
		return nil, err
	}
	markdown = append(markdown, '\n')
	return text.Open(bytes.NewReader(markdown), int64(len(markdown)), "utf-8")
}

// readPage returns a page as UTF-8. One that is not is decoded by the charset that its own HTML declares.
func readPage(page *text.Document) ([]byte, error) {
	r, err := page.Unmasked()
	if err != nil {
		return nil, err
	}
	source, err := io.ReadAll(io.LimitReader(r, maxPageBytes+1))
	if len(source) > maxPageBytes {
		return nil, errTooComplex
	} else if err != nil || utf8.Valid(source) {
		return source, err
	}
	declared, _, _ := charset.DetermineEncoding(source, "")
	return declared.NewDecoder().Bytes(source)
}

// prepare drops the pictures that are written into a page, and estimates how much converting it would add.
func prepare(node *html.Node, indent, addressBytes int) (growth int64) {
	if node.Type == html.TextNode {
		return int64(indent) * int64(1+strings.Count(node.Data, "\n"))
	}
	growth = int64(indent)
	switch node.Data {
	case "a", "img":
		growth += int64(addressBytes)
		node.Attr = slices.DeleteFunc(node.Attr, func(a html.Attribute) bool { return strings.HasPrefix(a.Val, "data:") })
	case "li", "blockquote":
		indent += len("    ")
	case "table":
		growth += cellBytes * gridCells(node)
	}
	for child := range node.ChildNodes() {
		growth = min(growth+prepare(child, indent, addressBytes), maxGrowth+1)
	}
	return growth
}

// gridCells estimates a table's size once its spans and short rows are filled in.
func gridCells(table *html.Node) int64 {
	var rows, width, inRow, tallest, spanned int64
	for node := range table.Descendants() {
		switch {
		case node.Type != html.ElementNode:
		case node.Data == "tr":
			rows, inRow = rows+1, 0
		case node.Data == "td", node.Data == "th":
			across, down := span(node, "colspan"), span(node, "rowspan")
			inRow += across
			width, tallest, spanned = max(width, inRow), max(tallest, rows+down), min(spanned+across*down, maxGrowth)
		}
	}
	return min(tallest, maxGrowth)*min(width, maxGrowth) + spanned
}

// span reads a cell's colspan or rowspan.
func span(cell *html.Node, name string) int64 {
	for _, a := range cell.Attr {
		if a.Key == name {
			number, _ := strconv.ParseInt(a.Val, 10, 32) // one that is too large comes as the largest
			return max(number, 1)
		}
	}
	return 1
}
