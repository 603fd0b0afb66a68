package arguments

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/core/internal/lookalike"
	"github.com/hostkeep/hostkeep/core/refusal"
)

// These are far above what a model writes, and bound the work that one call can ask for.
const (
	// maxItems is the length of one list.
	maxItems = 1000
	// maxValues is for all lists and objects together.
	maxValues = 50_000
)

// Split takes a call's arguments apart. None at all is an empty object.
func Split(raw json.RawMessage) (Object, error) {
	// The JSON decoder would swap such bytes for U+FFFD, and a write would store that.
	if !utf8.Valid(raw) {
		return nil, refusal.New(refusal.InvalidArgument, "the arguments are not valid UTF-8; send them as UTF-8")
	}
	raw, err := unwrap(raw)
	if err != nil {
		return nil, err
	}
	var object Object
	if len(raw) > 0 && json.Unmarshal(raw, &object) != nil {
		return nil, refusal.New(refusal.InvalidArgument, `the arguments are not a JSON object; send them like {"path": "README.md"}`)
	}
	return object, nil
}

// unwrap accepts the JSON text of a value in a string, as some clients send it.
// It refuses a value with so many parts that decoding would take far more memory than its text.
func unwrap(raw json.RawMessage) (json.RawMessage, error) {
	raw = bytes.TrimSpace(raw)
	var inner string
	if len(raw) > 0 && raw[0] == '"' && json.Unmarshal(raw, &inner) == nil && json.Valid([]byte(inner)) {
		raw = bytes.TrimSpace([]byte(inner))
	}
	if len(raw) > maxValues && countValues(raw) > maxValues {
		return nil, refusal.New(refusal.TooLarge, "the arguments hold more than %d values; send them in several calls", maxValues)
	}
	return raw, nil
}

// countValues counts the items and members in a JSON text at any depth, but for the first of each list or object.
func countValues(raw json.RawMessage) (count int) {
	quoted := false
	for i := 0; i < len(raw); i++ {
		switch {
		case raw[i] == '\\':
			i++
		case raw[i] == '"':
			quoted = !quoted
		case raw[i] == ',' && !quoted:
			count++
		}
	}
	return count
}

// TakeString removes a string argument that no struct holds.
func TakeString(given Object, name string) (value string, err error) {
	if raw, found := given[name]; found && json.Unmarshal(raw, &value) != nil {
		err = refusal.New(refusal.InvalidArgument, "%s must be a string", name)
	}
	delete(given, name)
	return value, err
}

// Decode fills the struct that the shape was made from.
func (s *Shape) Decode(given Object, into reflect.Value) error {
	return s.decodeFields(given, into, "")
}

func (s *Shape) decodeFields(given Object, into reflect.Value, prefix string) error {
	for name := range given {
		if !s.has(name) {
			return s.unknown(given, prefix)
		}
	}
	for _, field := range s.fields {
		raw := given[field.name]
		if field.shape.kind != "string" {
			var err error
			if raw, err = unwrap(raw); err != nil {
				return err
			}
		}
		if len(raw) > 0 && string(raw) != "null" {
			if err := field.shape.decode(raw, into.FieldByIndex(field.index), prefix+field.name); err != nil {
				return err
			}
		} else if field.required {
			return refusal.New(refusal.InvalidArgument, "%s%s is missing; send it as %s", prefix, field.name, field.shape.inWords())
		}
	}
	return nil
}

func (s *Shape) has(name string) bool {
	return slices.ContainsFunc(s.fields, func(field Field) bool { return field.name == name })
}

func (s *Shape) unknown(given Object, prefix string) error {
	name := slices.Min(slices.DeleteFunc(slices.Collect(maps.Keys(given)), s.has))
	var known []string
	for _, field := range s.fields {
		known = append(known, field.name)
	}
	advice := "the known ones are " + strings.Join(known, ", ")
	if alike := lookalike.Nearest(name, known); alike != "" {
		advice = "did you mean " + alike + "?"
	} else if known == nil {
		advice = "send none"
	}
	return refusal.New(refusal.InvalidArgument, "%.80q is not an argument here; %s", prefix+name, advice)
}

func (s *Shape) decode(raw json.RawMessage, into reflect.Value, name string) error {
	wrong := func() error { return refusal.New(refusal.InvalidArgument, "%s must be %s", name, s.inWords()) }
	if string(raw) == "null" {
		return wrong()
	}
	switch {
	case s.kind == "integer":
		var number float64
		if json.Unmarshal(raw, &number) != nil || number != math.Trunc(number) || math.Abs(number) > 1<<53 {
			return wrong()
		}
		into.SetInt(int64(number))
	case s.kind == "array":
		var items []json.RawMessage
		if json.Unmarshal(raw, &items) != nil {
			return wrong()
		}
		return s.decodeItems(items, into, name)
	case s.fields != nil:
		raw, err := unwrap(raw)
		if err != nil {
			return err
		}
		var object Object
		if json.Unmarshal(raw, &object) != nil {
			return wrong()
		}
		return s.decodeFields(object, into, name+".")
	case json.Unmarshal(raw, into.Addr().Interface()) != nil:
		return wrong()
	}
	return nil
}

func (s *Shape) decodeItems(items []json.RawMessage, into reflect.Value, name string) error {
	if len(items) > maxItems {
		return refusal.New(refusal.TooLarge, "%s has more than %d items; send them in several calls", name, maxItems)
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if err := s.items.decode(item, into.Index(i), fmt.Sprintf("%s[%d]", name, i)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Shape) inWords() string {
	switch s.kind {
	case "boolean":
		return "true or false"
	case "integer":
		return "a whole number"
	case "number":
		return "a number"
	case "array":
		return "a list of " + s.items.kind + "s"
	case "object":
		return "an object"
	}
	return "a string"
}
