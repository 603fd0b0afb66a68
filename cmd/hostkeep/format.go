package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
)

// table prints rows in aligned columns, once it is flushed.
type table struct{ *tabwriter.Writer }

func newTable(out io.Writer, headings ...string) table {
	t := table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	t.row(headings...)
	return t
}

func (t table) row(cells ...string) { fmt.Fprintln(t, strings.Join(cells, "\t")) }

// clientLabel adds the start of a key's id, which tells the client from any other of its name.
func clientLabel(client string) string {
	if name, key, hasKey := strings.Cut(client, audit.KeyMark); hasKey {
		return fmt.Sprintf("%s (key %.4s)", name, key)
	}
	return client
}

func plural(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

func explainUnknown(id string, err error) error {
	if refusal.Is(err, refusal.NotFound) {
		return fmt.Errorf("no change %q is kept; `hostkeep undo` lists those that are", id)
	}
	return err
}

func summaryOf(change history.Listed) string { return quote.Name(change.Summary) + change.Status() }
