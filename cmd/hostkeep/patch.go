package main

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/mattn/go-isatty"

	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/review"
)

// colours are the terminal's codes for a diff's lines, by their first byte.
var colours = map[byte]string{'+': "32", '-': "31", '@': "36"}

// printTallies lists the files, with the lines that each gained and lost.
func printTallies(out io.Writer, diff review.Diff) {
	for _, file := range diff.Files {
		lines := fmt.Sprintf("+%d -%d", file.Added, file.Removed)
		if file.Added+file.Removed == 0 {
			lines = ""
		}
		fmt.Fprintf(out, "%12s  %s\n", lines, headline(file))
	}
}

func printPatches(out io.Writer, diff review.Diff) {
	coloured := isatty.IsTerminal(os.Stdout.Fd()) && os.Getenv("NO_COLOR") == ""
	for _, file := range diff.Files {
		fmt.Fprintln(out, headline(file))
		if file.Deferred {
			fmt.Fprintln(out, "There is too much to read at once; ask for this one with --file.")
		}
		for line := range strings.Lines(file.Patch) {
			bare := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
			text := escapeControls(bare)
			if colour := colours[line[0]]; coloured && colour != "" {
				text = "\x1b[" + colour + "m" + text + "\x1b[m"
			}
			fmt.Fprint(out, text, line[len(bare):])
		}
	}
}

func headline(file review.File) string {
	text := file.Headline
	if file.After != nil && file.After.Target != "" {
		text += ", which points to " + quote.Name(file.After.Target)
	}
	if file.Unseen {
		text += "; binary, too large or not kept"
	}
	if file.Mixed {
		text += "; someone else changed it in between"
	}
	return text
}

// escapeControls spells out what could garble a terminal or hide text in it, and leaves tabs.
func escapeControls(line string) string {
	if quote.Name(line) == line {
		return line
	}
	var out strings.Builder
	for _, r := range line {
		if char := string(r); r == '\t' || r == '"' || quote.Name(char) == char {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(char), `"`))
		}
	}
	return out.String()
}
