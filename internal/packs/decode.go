package packs

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/hostkeep/hostkeep/internal/lib/strictyaml"
)

const (
	// The owner is to read all that a manifest asks for.
	maxYAMLBytes  = 32 << 10
	maxValueBytes = 500
)

// decode reads one plain YAML document, and takes no unknown key.
func (m *Manifest) decode(written []byte) error {
	if len(written) > maxYAMLBytes {
		return fmt.Errorf("it is over %d KiB", maxYAMLBytes>>10)
	}
	settings, err := strictyaml.Parse(written, checkPlain)
	if err != nil {
		return err
	}
	if len(settings.Keys()) == 0 {
		return errors.New("it is empty")
	}
	// A newer format's keys are unknown too, and saying so would not help.
	if settings.Int("format") != manifestFormat {
		return fmt.Errorf(`format: this Hostkeep reads "format: %d"; a higher one needs a newer Hostkeep`, manifestFormat)
	}
	return strictyaml.Decode(settings, m, "docs/packs.md")
}

// checkPlain refuses values that the owner could not read in full: aliases, binary, very long ones and invisible characters.
func checkPlain(node, _ *yaml.Node) error {
	switch hidden := strings.TrimLeftFunc(node.Value, unicode.IsGraphic); {
	case node.Kind == yaml.AliasNode || node.Tag == "!!binary":
		return fmt.Errorf("line %d: write the value out, with no alias or binary tag", node.Line)
	case len(node.Value) > maxValueBytes:
		return fmt.Errorf("line %d: a value is at most %d bytes", node.Line, maxValueBytes)
	case hidden != "" && node.Style&(yaml.FoldedStyle|yaml.LiteralStyle) != 0 && hidden[0] == '\n':
		return fmt.Errorf(`line %d: a value is one line; to write it on several, start it with ">-" and leave no line blank`, node.Line)
	case hidden != "":
		return fmt.Errorf("line %d: take out the control or invisible character %+.1q; a value is one line of visible text",
			node.Line, hidden)
	}
	return nil
}
