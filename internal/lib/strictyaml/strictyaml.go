// Package strictyaml reads the configuration and packs' manifests into structs
// with koanf tags. An unknown key or a value of the wrong type is an error that
// names the key. YAML's own typing is not used, since it would turn 0123 into
// 83: every value is text until its field says what it is.
package strictyaml

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-viper/mapstructure/v2"
	"github.com/knadh/koanf/v2"
	"go.yaml.in/yaml/v3"
)

// Parse reads one document. Check is given each of its nodes, to refuse what its caller does not take.
func Parse(content []byte, check func(node, parent *yaml.Node) error) (*koanf.Koanf, error) {
	var document, more yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(content))
	err := documents.Decode(&document)
	for err == nil {
		if err = documents.Decode(&more); err == nil && more.Content[0].Tag != "!!null" {
			return nil, fmt.Errorf("line %d: what comes after --- would be ignored; keep all settings in one document", more.Line)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("it is not YAML (%s); indent with plain spaces, and put patterns and Windows paths in single quotes",
			strings.TrimPrefix(err.Error(), "yaml: "))
	}
	// A project's name may hold dots, so no key is split.
	settings := koanf.New("\x00")
	if document.IsZero() {
		return settings, nil
	}
	if top := document.Content[0]; top.Kind != yaml.MappingNode && top.Tag != "!!null" {
		return nil, fmt.Errorf("line %d: this is not a group of settings; write them as key: value", top.Line)
	}
	if err := asText(&document, check); err != nil {
		return nil, err
	}
	return settings, settings.Load(tree{&document}, nil)
}

// asText checks the nodes below parent, and marks each value as text.
func asText(parent *yaml.Node, check func(node, parent *yaml.Node) error) error {
	for _, node := range parent.Content {
		if err := check(node, parent); err != nil {
			return err
		}
		if node.Kind == yaml.ScalarNode && node.Tag != "!!null" && node.Tag != "!!merge" {
			node.Tag = "!!str"
		}
		if err := asText(node, check); err != nil {
			return err
		}
	}
	return nil
}

// tree is a parsed document as a [koanf.Provider].
type tree struct{ *yaml.Node }

func (t tree) ReadBytes() ([]byte, error) { return nil, errors.ErrUnsupported }

func (t tree) Read() (settings map[string]any, err error) {
	err = t.Decode(&settings)
	return settings, err
}

// Decode fills a struct. A field's type can take a short form by being an
// [encoding.TextUnmarshaler]. A key that can be a list too has a second field
// for that, tagged KEY[]. Manual is the page that lists the keys.
func Decode[T any](settings *koanf.Koanf, into *T, manual string) error {
	var seen mapstructure.Metadata
	err := settings.UnmarshalWithConf("", into, koanf.UnmarshalConf{DecoderConfig: &mapstructure.DecoderConfig{
		Metadata: &seen, DecodeHook: convert, MatchName: func(key, field string) bool { return key == field && field != "-" },
	}})
	faults := wordFaults(err)
	for _, key := range seen.Unused {
		faults = append(faults, dotted(key)+": no such setting; "+manual+" lists them")
	}
	if len(faults) == 0 {
		return nil
	}
	slices.Sort(faults)
	return errors.New(strings.Join(faults, "\n"))
}

// wordFaults words each wrong value as "key: what is wrong".
func wordFaults(err error) (faults []string) {
	switch err := err.(type) { //nolint:errorlint // this is the walk through the wrappings
	case nil:
	case *mapstructure.DecodeError:
		return []string{dotted(err.Name()) + ": " + err.Unwrap().Error()}
	case interface{ Unwrap() []error }:
		for _, inner := range err.Unwrap() {
			faults = append(faults, wordFaults(inner)...)
		}
	case interface{ Unwrap() error }:
		return wordFaults(err.Unwrap())
	default:
		return []string{err.Error()}
	}
	return faults
}

// dotted writes projects[a].path as projects.a.path.
func dotted(key string) string { return strings.NewReplacer("[", ".", "]", "").Replace(key) }

var wanted = map[reflect.Kind]string{
	reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Int64: "a whole number",
	reflect.String: "text; put it in quotes", reflect.Slice: "a list; write it like [a, b]",
	reflect.Map: "a group of settings; write them as key: value",
}

// withListKeys moves each list to the field that a struct has for it.
func withListKeys(to reflect.Type, value any) any {
	settings, isGroup := value.(map[string]any)
	if !isGroup {
		return value
	}
	settings = maps.Clone(settings)
	for field := range to.Fields() {
		key, forList := strings.CutSuffix(field.Tag.Get("koanf"), "[]")
		if list, isList := settings[key].([]any); forList && isList {
			delete(settings, key)
			settings[key+"[]"] = list
		}
	}
	return settings
}

// convert turns a value's text into the type of its field, or says what that type takes.
func convert(from, to reflect.Type, value any) (any, error) {
	kind := to.Kind()
	if kind == reflect.Struct {
		kind, value = reflect.Map, withListKeys(to, value)
	}
	text, isText := value.(string)
	field := reflect.New(to)
	if short, has := field.Interface().(encoding.TextUnmarshaler); has && isText {
		err := short.UnmarshalText([]byte(text))
		return field.Elem().Interface(), err
	}
	switch {
	case to == reflect.TypeFor[time.Duration]():
		if duration, err := time.ParseDuration(text); err == nil && duration >= 0 {
			return duration, nil
		}
		return nil, fmt.Errorf("%v is not a length of time with its unit, like 45s or 5m", value)
	case kind == from.Kind() || kind == reflect.Pointer || kind == reflect.Interface:
		return value, nil
	case kind == reflect.Bool:
		switch strings.ToLower(text) {
		case "true", "yes", "on", "y":
			return true, nil
		case "false", "no", "off", "n":
			return false, nil
		}
	case kind == reflect.Int || kind == reflect.Int64:
		// Base 10 comes first, or 030 would be 24. Base 0 takes 1_000 and 0x10.
		for _, base := range []int{10, 0} {
			if number, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), base, 64); err == nil {
				return number, nil
			}
		}
	}
	return nil, fmt.Errorf("%v is not %s", value, wanted[kind])
}
