package setup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
)

// settings is part of another program's file, which may hold any keys.
type settings = map[string]any

// mergeJSON replaces Hostkeep's entry in a section of a file. It keeps comments, trailing commas, order and layout.
func mergeJSON(content, section string, entry func(earlier any) settings) (string, error) {
	if strings.TrimSpace(content) == "" {
		content = "{\n}\n"
	}
	document, err := hujson.Parse([]byte(content))
	if err != nil {
		return "", err
	}
	top, isObject := document.Value.(*hujson.Object)
	if !isObject {
		return "", errors.New("it does not hold a JSON object")
	}
	servers, isObject := member(top, section, 1).Value.(*hujson.Object)
	if !isObject {
		return "", fmt.Errorf("its %s is not a JSON object", section)
	}
	ours := member(servers, serverName, 2)
	plain := ours.Clone()
	plain.Standardize()
	var earlier any
	if err := json.Unmarshal(plain.Pack(), &earlier); err != nil {
		return "", err
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("    ", "  ")
	if err := encoder.Encode(entry(earlier)); err != nil {
		return "", err
	}
	replacement, err := hujson.Parse(encoded.Bytes())
	ours.Value = replacement.Value
	return document.String(), err
}

// member finds a name in an object, or adds it first with an empty object, where no comment has to move.
func member(object *hujson.Object, name string, depth int) *hujson.Value {
	for i, m := range slices.Backward(object.Members) {
		if literal, ok := m.Name.Value.(hujson.Literal); ok && literal.String() == name {
			return &object.Members[i].Value
		}
	}
	indent := func(depth int) hujson.Extra { return hujson.Extra("\n" + strings.Repeat("  ", depth)) }
	if len(object.Members) == 0 && len(object.AfterExtra) == 0 {
		object.AfterExtra = indent(depth - 1)
	}
	object.Members = slices.Insert(object.Members, 0, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: indent(depth), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: &hujson.Object{}},
	})
	return &object.Members[0].Value
}

// mergeTOML is mergeJSON for TOML. It works on lines, since no TOML library writes comments back. Parsing
// the result proves that nothing but our own table changed.
func mergeTOML(content, section string, entry func(earlier any) settings) (string, error) {
	before := settings{}
	if err := toml.Unmarshal([]byte(content), &before); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
		return "", err
	}
	servers, _ := before[section].(settings)
	table, err := toml.Marshal(settings{section: settings{serverName: entry(servers[serverName])}})
	if err != nil {
		return "", err
	}
	merged := strings.TrimPrefix(string(table), "["+section+"]\n")
	if others := strings.TrimRight(withoutOurTables(content, section), "\n"); others != "" {
		merged = others + "\n\n" + merged
	}
	after := settings{}
	err = toml.Unmarshal([]byte(merged), &after)
	if err != nil || !reflect.DeepEqual(withoutOurs(before, section), withoutOurs(after, section)) {
		return "", fmt.Errorf("its %s is written in a form that cannot be extended safely", section)
	}
	return merged, nil
}

// withoutOurTables removes the lines of Hostkeep's entry.
func withoutOurTables(content, section string) string {
	ourHeader := regexp.MustCompile(`^\[\s*` + section + `\s*\.\s*["']?` + serverName + `["']?\s*[.\]]`)
	var kept strings.Builder
	inOurs := false
	for line := range strings.Lines(content) {
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(trimmed, "[") {
			inOurs = ourHeader.MatchString(trimmed)
		}
		// A comment at the end of our table may head the next one.
		if !inOurs || strings.HasPrefix(trimmed, "#") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// withoutOurs removes Hostkeep's entry from a parsed file.
func withoutOurs(all settings, section string) settings {
	if servers, ok := all[section].(settings); ok {
		delete(servers, serverName)
		if len(servers) == 0 {
			delete(all, section)
		}
	}
	return all
}
