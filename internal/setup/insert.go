package setup

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	errPresent = errors.New("it is set already")
	errLayout  = errors.New(`it is laid out in a way that cannot be extended safely; paste the lines above under "projects:"`)
)

// insert adds a key to a top-level group of a YAML text, and keeps the other lines as they are.
// It returns the text unchanged with an error.
func insert(content, group, key string, value *yaml.Node) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(content), &document); err != nil {
		return content, err
	}
	top, added := new(yaml.Node), pair(key, value)
	if len(document.Content) > 0 {
		top = document.Content[0]
	}
	name, members := lookUp(top, group)
	if present, _ := lookUp(members, key); present != nil {
		return content, errPresent
	}
	if top.Style == yaml.FlowStyle || members.Kind != 0 && (members.Style == yaml.FlowStyle || members.Value != "") {
		// Lines cannot be put between braces, so the text is written anew, with its comments.
		if name == nil {
			top.Content = append(top.Content, nodeOf(group), members)
		}
		members.Kind, members.Tag, members.Value, members.Style, top.Style = yaml.MappingNode, "", "", 0, 0
		members.Content = append(members.Content, added.Content...)
		return render(&document, 0), nil
	}

	lines := slices.Collect(strings.Lines(strings.TrimSuffix(content, "\n") + "\n"))
	at, indent := len(lines), max(top.Column-1, 0)
	switch {
	case name == nil:
		added = pair(group, added)
		if strings.HasPrefix(lines[at-1], "...") {
			at--
		}
	case len(members.Content) == 0:
		at, indent = name.Line, indent+2
	default:
		at, indent = endOf(lines, top, name), members.Content[0].Column-1
	}
	inserted := render(added, indent)
	if strings.HasSuffix(lines[0], "\r\n") {
		inserted = strings.ReplaceAll(inserted, "\n", "\r\n")
	}
	return strings.Join(slices.Insert(lines, at, inserted), ""), nil
}

// lookUp returns a key of a group with its value, or nil and an empty node.
func lookUp(group *yaml.Node, name string) (key, value *yaml.Node) {
	for both := range slices.Chunk(group.Content, 2) {
		if both[0].Value == name {
			return both[0], both[1]
		}
	}
	return nil, new(yaml.Node)
}

// endOf returns the number of a top-level group's last line. Comments above the next group belong to that one.
func endOf(lines []string, top, name *yaml.Node) int {
	end := len(lines)
	if next := slices.Index(top.Content, name) + 2; next < len(top.Content) {
		end = top.Content[next].Line - 1
	}
	for end > name.Line && (strings.TrimSpace(lines[end-1]) == "" || strings.ContainsAny(lines[end-1][:1], "#.-")) {
		end--
	}
	return end
}
