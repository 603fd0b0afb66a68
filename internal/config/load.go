package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"unicode/utf8"

	"github.com/knadh/koanf/v2"
	"go.yaml.in/yaml/v3"

	"github.com/hostkeep/hostkeep/internal/lib/strictyaml"
	"github.com/hostkeep/hostkeep/internal/system"
)

// DefaultFile is HOSTKEEP_CONFIG, or else [UsualFile].
func DefaultFile() string { return cmp.Or(os.Getenv("HOSTKEEP_CONFIG"), UsualFile()) }

// UsualFile is hostkeep/config.yaml in the user's configuration folder. It is empty for a user who has none.
func UsualFile() string {
	base, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(base, "hostkeep", "config.yaml")
}

// Source says where a configuration comes from.
type Source struct {
	// File is a YAML file. Left empty it is [DefaultFile], which need not exist unless HOSTKEEP_CONFIG names it.
	File string
	// Overrides take the place of the file's settings. A later one wins over an earlier one.
	Overrides []koanf.Provider
}

// Path is the file that the source names, as it was given. It is empty for a user who has no configuration folder.
func (s Source) Path() string { return cmp.Or(s.File, DefaultFile()) }

// Load reads the configuration as it is now.
func (s Source) Load() (Config, error) {
	optional := s.File == "" && os.Getenv("HOSTKEEP_CONFIG") == ""
	file, err := system.Absolute("", s.Path())
	if err != nil {
		return Config{}, fmt.Errorf("read the configuration: %w", err)
	}
	content, err := os.ReadFile(file)
	if optional && (errors.Is(err, fs.ErrNotExist) || UsualFile() == "") {
		file = ""
	} else if err != nil {
		return Config{}, fmt.Errorf("read the configuration: %w", err)
	}
	return s.Decode(content, file)
}

// Decode reads content as the configuration that lies in file.
func (s Source) Decode(content []byte, file string) (Config, error) {
	config := Config{File: file}
	settings, err := strictyaml.Parse(content, func(node, parent *yaml.Node) error { return checkItem(node, parent, content) })
	if err != nil {
		return config, Blame(config, err)
	}
	for _, override := range s.Overrides {
		if err := settings.Load(override, nil); err != nil {
			return config, err
		}
	}
	err = strictyaml.Decode(settings, &config, "docs/configuration.md")
	return config, Blame(config, err)
}

// checkItem finds two items of a list that became one, since a dash or comma is missing or indented too far.
func checkItem(node, parent *yaml.Node, content []byte) error {
	plainItem := parent.Kind == yaml.SequenceNode && node.Kind == yaml.ScalarNode && node.Style == 0
	// UTF-16 does not hold an item's bytes as they are.
	if plainItem && !bytes.Contains(content, []byte(node.Value)) && utf8.Valid(content) {
		return fmt.Errorf("line %d: the item %q runs over several lines; "+
			"line up the list's dashes, add the missing dash or comma, or put it in quotes", node.Line, node.Value)
	}
	return nil
}

// Blame starts an error with the name of the configuration's file, if it has one.
func Blame(c Config, err error) error {
	if c.File == "" || err == nil {
		return err
	}
	return fmt.Errorf("%s: %w", c.File, err)
}

// OnlyStateDir reads nothing but the state_dir of a faulty configuration file, so that its state can still be reached.
func (s Source) OnlyStateDir(file string) (Config, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return Config{}, err
	}
	var only struct {
		StateDir string `yaml:"state_dir,omitempty"`
	}
	if yaml.Unmarshal(content, &only) != nil {
		// It is not even YAML, so the setting is found by its line.
		return s.Decode(regexp.MustCompile(`(?m)^\x{feff}?state_dir:.*`).Find(content), file)
	}
	setting, _ := yaml.Marshal(only) // a string always encodes
	return s.Decode(setting, file)
}
