package packs

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"golang.org/x/mod/semver"

	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/lib/lazy"
	"github.com/hostkeep/hostkeep/internal/lib/strictyaml"
)

const (
	manifestFormat = 1
	maxTasks       = 50
	// These are small because the owner is to read all that a manifest asks for.
	maxYAMLBytes  = 32 << 10
	maxValueBytes = 500
)

// Manifest is a pack's pack.yaml; docs/packs.md explains each key.
type Manifest struct {
	Format      int                         `koanf:"format"`
	ID          string                      `koanf:"id"`
	Version     string                      `koanf:"version"`
	Description string                      `koanf:"description"`
	Tasks       map[string]tasks.Definition `koanf:"tasks"`
	Hosts       []string                    `koanf:"hosts"`
	Widget      *Widget                     `koanf:"widget"`
	Theme       string                      `koanf:"theme"`
}

// Widget is a pack's page on the console's dashboard.
type Widget struct {
	Title string `koanf:"title"`
	Page  string `koanf:"page"`
	// Commands run in the pack's data folder, and never in a project.
	Commands map[string]tasks.Definition `koanf:"commands"`
}

var (
	plainID   = lazy.Regexp(`^[a-z][a-z0-9-]{0,31}$`)
	plainName = lazy.Regexp(`^\w[\w-]{0,30}$`)
	// A browser, unlike package fetch, would go to this machine or its network, so such names are refused here.
	publicHost  = lazy.Regexp(`^(\*\.)?([a-z0-9-]+\.)+[a-z][a-z0-9-]*(:\d+)?$`)
	privateHost = lazy.Regexp(`\.(localhost|localdomain|local|internal|lan|home|arpa)(:\d+)?$`)
)

// CheckID refuses what cannot be a pack's id.
func CheckID(id string) error {
	if !plainID().MatchString(id) {
		return fmt.Errorf(`%.40q is not a pack's id: up to 32 of a to z, digits and "-", starting with a letter`, id)
	}
	return nil
}

func (m Manifest) check() error {
	switch badID := CheckID(m.ID); {
	case badID != nil:
		return fmt.Errorf("id: %w", badID)
	case semver.Canonical("v"+m.Version) != "v"+m.Version || len(m.Version) > 32:
		return fmt.Errorf("version: %.40q is not a version like 1.0.0", m.Version)
	case len(m.Tasks) == 0 && m.Widget == nil && m.Theme == "":
		return errors.New("it has no tasks, widget or theme")
	case len(m.Tasks)+len(m.commands()) > maxTasks:
		return fmt.Errorf("it has more than %d tasks and commands", maxTasks)
	case len(m.Hosts) > 0 && m.Widget == nil:
		return errors.New("hosts: they are what a widget may reach, and the pack has none; a task asks for network instead")
	case m.Widget != nil && (m.Widget.Title == "" || len(m.Widget.Title) > 60):
		return errors.New("widget.title: give a title of at most 60 bytes")
	}
	for _, host := range m.Hosts {
		if !publicHost().MatchString(host) || privateHost().MatchString(host) {
			return fmt.Errorf("hosts: %q is not a public name in lower case, like api.example.com, *.example.com or example.com:8443", host)
		}
	}
	if err := checkTasks(m.Tasks); err != nil {
		return fmt.Errorf("tasks.%w", err)
	}
	if err := checkTasks(m.commands()); err != nil {
		return fmt.Errorf("widget.commands.%w", err)
	}
	return nil
}

func (m Manifest) commands() map[string]tasks.Definition {
	if m.Widget == nil {
		return nil
	}
	return m.Widget.Commands
}

func checkTasks(all map[string]tasks.Definition) error {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !plainName().MatchString(name) {
			return fmt.Errorf(`%q: a name is up to 31 letters, digits, "_" and "-"`, name)
		}
		if err := checkTask(name, all[name]); err != nil {
			return fmt.Errorf("%s.%w", name, err)
		}
	}
	return nil
}

// decode reads and checks one plain YAML document.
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
	if err := strictyaml.Decode(settings, m, "docs/packs.md"); err != nil {
		return err
	}
	return m.check()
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
