package table

import (
	"bytes"
	"fmt"

	"golang.org/x/text/unicode/norm"

	"github.com/hostkeep/hostkeep/ports"
)

// Column says how a column's values are read.
type Column struct {
	Type    ports.SQLType
	Example string
	// Remarks each complete the sentence "column X …".
	Remarks []string

	// decimal is the mark of its numbers, and layout that of its dates. ambiguous says that the mark could not be told.
	reading   reading
	decimal   byte
	layout    string
	ambiguous bool
}

type reading uint8

const (
	asText reading = iota
	asNumber
	asTruth
	asDate
)

func (c *Column) remark(format string, args ...any) {
	c.Remarks = append(c.Remarks, fmt.Sprintf(format, args...))
}

// value converts a cell. The result may point into it.
func (c *Column) value(from cell) ports.SQLValue {
	text := bytes.TrimSpace(from.text)
	switch c.reading {
	case asNumber:
		n, ok := parseNumber(text)
		n.comma = n.comma && from.kind != numeric
		if ok && c.Type == ports.SQLReal {
			return ports.SQLValue{Type: ports.SQLReal, Real: n.real(c.decimal)}
		} else if ok {
			return n.value(c.decimal)
		}
	case asDate:
		if iso := asISO(c.layout, text); iso != nil {
			return ports.SQLValue{Type: ports.SQLText, Bytes: iso}
		}
	case asTruth:
		if word := wordOf(text); word >= falseWord {
			return ports.SQLValue{Type: ports.SQLInteger, Integer: int64(word - falseWord)}
		}
	}
	if c.reading != asText && wordOf(text) == missingWord {
		return ports.SQLValue{}
	}
	// macOS stores an accent apart from its letter, which would not match the same letter in a statement.
	return ports.SQLValue{Type: ports.SQLText, Bytes: norm.NFC.Bytes(from.text)}
}

// word sorts out the texts that have a meaning of their own. The truth values come last, in the order of their numbers.
type word uint8

const (
	otherWord word = iota
	missingWord
	falseWord
	trueWord
)

func wordOf(text []byte) word {
	var lower [8]byte
	if len(text) > len(lower) {
		return otherWord
	}
	switch string(fold(lower[:], text)) {
	case "", "na", "n/a", "nan", "<na>", "null", "none", `\n`, "-", "--", "–", "—",
		"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!":
		return missingWord
	case "true":
		return trueWord
	case "false":
		return falseWord
	}
	return otherWord
}

// fold copies a word into room with its ASCII letters in lower case. It returns nil for one that does not fit.
func fold(room, word []byte) []byte {
	if len(word) > len(room) {
		return nil
	}
	for i, b := range word {
		room[i] = b
		if b-'A' < 26 {
			room[i] += 'a' - 'A'
		}
	}
	return room[:len(word)]
}
