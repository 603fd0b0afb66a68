package setup

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hostkeep/hostkeep/core/project"
)

// These types are the parts of a configuration that are proposed, in the order and style in which they are written.
type (
	projectEntry struct {
		Path     string           `yaml:"path"`
		Write    bool             `yaml:"write"`
		Approval project.Approval `yaml:"approval"`
		Scratch  []string         `yaml:"scratch,flow,omitempty"`
		Defaults defaultsEntry    `yaml:"task_defaults,omitempty"`
		Tasks    taskList         `yaml:"tasks,omitempty"`
	}
	defaultsEntry struct {
		Reads []string          `yaml:"reads,flow,omitempty"`
		Env   map[string]string `yaml:"env,omitempty"`
	}
	commandsEntry struct {
		Hosts []string `yaml:"hosts,flow"`
	}
	task struct {
		name      string
		parameter *parameter

		Description string                `yaml:"description"`
		Run         []string              `yaml:"run,flow"`
		Params      map[string]*parameter `yaml:"params,flow,omitempty"`
		Env         map[string]string     `yaml:"env,flow,omitempty"`
		Writes      []string              `yaml:"writes,flow,omitempty"`
		Network     []string              `yaml:"network,flow,omitempty"`
		Live        bool                  `yaml:"live,omitempty"`
		Ports       []int                 `yaml:"ports,flow,omitempty"`
		Timeout     string                `yaml:"timeout"`
	}
	parameter struct {
		name         string
		Type         string    `yaml:"type"`
		Default      *[]string `yaml:"default,omitempty"`
		Pattern      string    `yaml:"pattern,omitempty"`
		AllowOptions bool      `yaml:"allow_options,omitempty"`
	}
	taskList []task
)

// remarks explain a project's keys, beside their values or above their groups.
var remarks = map[string]string{
	"write":         "true, or sub-folders like [src, docs]",
	"approval":      "ask-tasks lets file changes go unasked; auto asks for nothing",
	"scratch":       "build output and packages, which are not kept for undo",
	"task_defaults": "For every task and command, so no secret belongs here.",
	"tasks":         "What a client may ask to run. These run the project's own code: remove any that you do not want.",
}

// MarshalYAML keeps the tasks in their order.
func (l taskList) MarshalYAML() (any, error) {
	all := &yaml.Node{Kind: yaml.MappingNode}
	for _, t := range l {
		all.Content = append(all.Content, pair(t.name, nodeOf(t)).Content...)
	}
	return all, nil
}

// explained returns the entry with the remarks as comments.
func (p projectEntry) explained() *yaml.Node {
	node := nodeOf(p)
	for both := range slices.Chunk(node.Content, 2) {
		if key, value := both[0], both[1]; value.Kind == yaml.MappingNode {
			key.HeadComment = remarks[key.Value]
		} else {
			value.LineComment = remarks[key.Value]
		}
	}
	return node
}

func nodeOf(value any) *yaml.Node {
	node := new(yaml.Node)
	_ = node.Encode(value) // These types hold nothing that cannot be encoded.
	return node
}

func pair(key string, value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{nodeOf(key), value}}
}

// render writes a node as YAML, with every line indented by that many spaces.
func render(node *yaml.Node, indent int) string {
	var plain bytes.Buffer
	encoder := yaml.NewEncoder(&plain)
	encoder.SetIndent(2)
	_ = encoder.Encode(node) // A node always encodes, and a buffer takes everything.
	var out strings.Builder
	for line := range strings.Lines(plain.String()) {
		out.WriteString(strings.Repeat(" ", indent) + line)
	}
	return out.String()
}
