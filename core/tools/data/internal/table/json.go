package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/hostkeep/hostkeep/core/refusal"
)

// jsonTable collects records: the items of an array, or values one after another.
type jsonTable struct {
	*Table
	// keys name the columns, and places has the index of each.
	places  map[string]int
	keys    []string
	record  []cell
	objects int
}

func startsLikeJSON(start []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(start, "[ \t\r\n"), []byte("{"))
}

// isMostlyObjects recognises JSON Lines that start with other text, as a log does with a banner or a warning.
func isMostlyObjects(start []byte) bool {
	return bytes.Count(start, []byte("\n{\""))*2 > bytes.Count(start, []byte("\n"))
}

func (f *File) newJSON() *jsonTable {
	return &jsonTable{Table: f.newTable("JSON", "line"), places: map[string]int{}}
}

// readJSON reads JSON Lines, an array, an object that wraps an array, or values one after another.
// expectLines says that the name or the first lines of the file suggest JSON Lines.
func (f *File) readJSON(w *window, expectLines bool) (*Table, error) {
	t, first, rest := f.newJSON(), w.peek(), w.rest()
	line := rest[:lineLength(rest, true)]
	wholeObject := first == '{' && valueLength(line, false) > 0
	// A log line such as "[INFO] starting" opens no array.
	opensArray := first == '[' && (startsLikeJSON(rest) || !isMostlyObjects(rest))
	if wholeObject && len(bytes.TrimSpace(rest[len(line):])) > 0 || expectLines && !opensArray && len(bytes.TrimSpace(line)) > 1 {
		t.readLines(w)
	} else if first == '{' {
		t = f.readLongestArray(w)
		if w.peek() != 0 || w.err == nil && t.objects == 0 { // The object is a record, and wraps none. Start again.
			t, w = f.newJSON(), w.window()
		}
	}
	for w.peek() != 0 {
		t.readItems(w)
	}
	if errors.Is(w.err, errBadJSON) {
		return nil, refusal.New(refusal.InvalidArgument,
			"the JSON is broken or cut short in the value that starts in line %d; read_file shows it", w.line())
	} else if w.err != nil {
		return nil, w.err
	}
	return t.Table, t.finish(t.keys)
}

// readLongestArray takes an object, and returns the array among its members that has the most objects.
func (f *File) readLongestArray(w *window) *jsonTable {
	longest, siblings := f.newJSON(), -1
	for range w.inside('}') {
		name := w.key()
		siblings++
		if w.peek() != '[' {
			w.value()
			continue
		}
		t := f.newJSON()
		t.readItems(w)
		if t.objects > longest.objects {
			longest, t.Format = t, "JSON, the array "+quote(string(name))
		}
	}
	if siblings > 0 {
		longest.Format += fmt.Sprintf(" (not its %s)", count(siblings, "sibling"))
	}
	return longest
}

// readItems takes an array. Any other value is its own one item.
func (t *jsonTable) readItems(w *window) {
	one := func() {
		line, record := w.line(), w.value()
		if err := t.addRecord(record, line); err != nil && w.err == nil {
			w.start, w.err = w.start-len(record), err // The message then names the line in which the record starts.
		}
	}
	if w.peek() != '[' {
		one()
		return
	}
	for range w.inside(']') {
		one()
	}
}

// readLines reads JSON Lines, where one broken line does not spoil the next.
func (t *jsonTable) readLines(w *window) {
	var broken finding
	t.Format = "JSON Lines"
	for w.more() {
		number, err := w.line(), errBadJSON
		line := bytes.TrimSuffix(bytes.TrimSpace(w.take(lineLength)), []byte(","))
		if bytes.HasPrefix(line, []byte("{")) {
			err = t.addRecord(line, number)
		}
		if !errors.Is(err, errBadJSON) {
			w.fail(err)
		} else if len(line) > 0 {
			broken.add(line, number)
		}
	}
	if t.Rows() == 0 {
		w.fail(refusal.New(refusal.InvalidArgument,
			"no line holds a whole JSON object, starting with %s; read_file shows the file as it is", broken.at("line")))
	}
	t.report(broken, "left out %s without a whole JSON object, first %s")
}

// addRecord spreads an object's members over the columns. Any other value goes into a column "value".
func (t *jsonTable) addRecord(record []byte, line int) error {
	w, known := &window{textSource: textSource{lenient: true}, buffer: record, ended: true}, len(t.keys)
	t.record = t.record[:0]
	if record[0] == '{' {
		t.objects++
		for range w.inside('}') {
			w.fail(t.put(w.key(), w.cell()))
		}
	} else {
		w.fail(t.put([]byte("value"), w.cell()))
	}
	if w.err == nil && !w.more() {
		t.add(row{line: line, cells: t.record})
		return t.memory.check(0)
	}
	for _, key := range t.keys[known:] { // A broken record adds no column.
		delete(t.places, key)
	}
	t.keys = t.keys[:known]
	return cmp.Or(w.err, errBadJSON)
}

func (t *jsonTable) put(key []byte, value cell) error {
	place, ok := t.places[string(key)]
	if !ok {
		place = len(t.keys)
		if place == maxColumns {
			return errTooWide
		}
		t.places[string(key)], t.keys = place, append(t.keys, string(key))
	}
	t.record = withCell(t.record, place, value)
	return nil
}
