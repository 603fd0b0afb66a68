// Package theme reads the console's themes. A theme is data: colours and lengths
// for known tokens. It can hold no code and load nothing, and it cannot make a
// request hard to read or one answer look like another.
// theme.go reads the file and writes its CSS, and colours.go has the rules for colours.
package theme

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/lib/lazy"
)

const (
	// format is the version of the file's layout.
	format = 1
	// maxBytes is the size of the largest file that [Parse] reads.
	maxBytes = 16 << 10

	pixelsPerRem = 16
)

// Theme is a theme that has been checked. The zero value changes nothing.
type Theme struct{ light, dark, lengths map[string]string }

// pixelRange holds the values of a length that leave every view legible.
type pixelRange struct{ min, max float64 }

var (
	lengths = map[string]pixelRange{
		"length-text": {13, 20}, "length-small": {12, 18}, "length-code": {12, 18}, "length-title": {18, 36},
		"length-space": {10, 24}, "length-radius": {0, 20}, "length-page": {720, 1600},
	}
	lengthSyntax = lazy.Regexp(`^([0-9]{1,4}(?:\.[0-9]{1,4})?)(px|rem)$`)
)

// Parse reads and checks a theme's JSON file. The error names the token at fault and the rule.
func Parse(data []byte) (Theme, error) {
	if len(data) > maxBytes {
		return Theme{}, fmt.Errorf("a theme is at most %d bytes", maxBytes)
	}
	decoded, err := text.Decode(data, "")
	if err != nil {
		return Theme{}, errors.New("a theme is a JSON file, and this one is not text")
	}
	var file struct {
		Schema  string            `json:"$schema"`
		Format  int               `json:"format"`
		Light   map[string]string `json:"light"`
		Dark    map[string]string `json:"dark"`
		Lengths map[string]string `json:"lengths"`
	}
	decoder := json.NewDecoder(strings.NewReader(decoded.Text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&file)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Theme{}, fmt.Errorf(`a theme is an object with the number "format", `+
			`and "light", "dark" and "lengths" that map tokens to strings; found a %s at byte %d`, wrong.Value, wrong.Offset)
	} else if err != nil {
		return Theme{}, fmt.Errorf("not a theme's JSON: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return Theme{}, errors.New("not a theme's JSON: something follows the closing brace")
	}
	if file.Format != format {
		return Theme{}, fmt.Errorf(`this Hostkeep reads themes that say "format": %d`, format)
	}
	if err := errors.Join(light.check(file.Light), dark.check(file.Dark), checkLengths(file.Lengths)); err != nil {
		return Theme{}, err
	}
	return Theme{file.Light, file.Dark, file.Lengths}, nil
}

func checkLengths(values map[string]string) error {
	for _, token := range sortedKeys(values) {
		allowed, known := lengths[token]
		if !known {
			return fmt.Errorf("lengths: a theme cannot set %q, only %s", token, strings.Join(sortedKeys(lengths), ", "))
		}
		parts := lengthSyntax().FindStringSubmatch(values[token])
		if parts == nil {
			return fmt.Errorf("lengths.%s: write a length like 14px or 0.875rem", token)
		}
		pixels, _ := strconv.ParseFloat(parts[1], 64) // the syntax admits only numbers
		if parts[2] == "rem" {
			pixels *= pixelsPerRem
		}
		if pixels < allowed.min || pixels > allowed.max {
			return fmt.Errorf("lengths.%s: %s is not between %gpx and %gpx", token, values[token], allowed.min, allowed.max)
		}
	}
	return nil
}

// CSS is the style sheet that follows the console's own tokens. A scheme's colours apply to
// that scheme alone, since they were checked against its other colours and no others.
func (t Theme) CSS() string {
	var css strings.Builder
	for _, block := range []struct {
		media  string
		values map[string]string
	}{{"all", t.lengths}, {"not (prefers-color-scheme: dark)", t.light}, {"(prefers-color-scheme: dark)", t.dark}} {
		if len(block.values) == 0 {
			continue
		}
		fmt.Fprintf(&css, "@media %s { :root {", block.media)
		for _, token := range sortedKeys(block.values) {
			fmt.Fprintf(&css, " --%s: %s;", token, block.values[token])
		}
		css.WriteString(" } }\n")
	}
	return css.String()
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
