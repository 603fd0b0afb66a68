package packs

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core/tasks"
)

// dataFolderName is what the owner reads where a task would say "the project".
const dataFolderName = "the pack's data folder"

// Permission is one thing that a pack asks for. Two are the same only if they are equal.
type Permission struct {
	// Of is the task, command, widget or theme that asks.
	Of string `json:"of"`
	// To is what it would do, and What is to what.
	To   string `json:"to"`
	What string `json:"what"`
}

func (p Permission) String() string { return p.Of + " " + p.To + " " + p.What }

// Permissions lists all that the pack asks for.
func (m Manifest) Permissions() (all []Permission) {
	for _, name := range slices.Sorted(maps.Keys(m.Tasks)) {
		all = append(all, taskPermissions(m.Tasks[name], "task "+name, "the project")...)
	}
	if m.Widget != nil {
		all = append(all, Permission{"the widget", "shows", "its own page and scripts on the console's dashboard"})
	}
	for _, host := range m.Hosts {
		all = append(all, Permission{"the widget", "reaches", "https://" + host})
	}
	for _, name := range slices.Sorted(maps.Keys(m.commands())) {
		all = append(all, taskPermissions(m.commands()[name], "widget command "+name, dataFolderName)...)
	}
	if m.Theme != "" {
		all = append(all, Permission{"the theme", "offers", "colours and sizes for the console"})
	}
	return all
}

func taskPermissions(t tasks.Definition, of, folder string) []Permission {
	all := []Permission{{of, "runs", command(t)}}
	for _, read := range t.Reads {
		all = append(all, Permission{of, "reads", word(read)})
	}
	for _, write := range t.Writes {
		if write == "." {
			all = append(all, Permission{of, "writes", "anywhere in " + folder})
		} else {
			all = append(all, Permission{of, "writes", strconv.Quote(write) + " in " + folder})
		}
	}
	for _, host := range t.Hosts {
		all = append(all, Permission{of, "reaches", word(host)})
	}
	if t.Network {
		all = append(all, Permission{of, "reaches", "the whole network, this machine's own ports included"})
	}
	return all
}

// command describes what a task runs. It has the variables and parameters too, since dropping or loosening one changes what runs.
func command(t tasks.Definition) string {
	parts := []string{words(t.Run)}
	for _, name := range slices.Sorted(maps.Keys(t.Env)) {
		parts = append(parts, "with "+name+"="+word(t.Env[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(t.Params)) {
		parts = append(parts, "${"+name+"} is "+accepts(t.Params[name]))
	}
	return strings.Join(parts, "; ")
}

// accepts describes the values that a parameter takes.
func accepts(p tasks.Param) string {
	text := "any " + string(p.Type)
	if len(p.Values) > 0 {
		text = "one of " + words(p.Values)
	}
	if p.Pattern != "" {
		text += " matching " + word(p.Pattern)
	}
	if p.Min != nil {
		text += fmt.Sprint(" from ", *p.Min)
	}
	if p.Max != nil {
		text += fmt.Sprint(" up to ", *p.Max)
	}
	if p.AllowOptions {
		text += ", options too"
	}
	if p.Default != nil {
		text += ", by default " + word(*p.Default)
	}
	if p.DefaultList != nil {
		text += ", by default [" + words(p.DefaultList) + "]"
	}
	return text
}

// word quotes what could be taken for several words, or for the text around it.
func word(text string) string {
	unclear := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`";,`, r) }
	if text == "" || strings.ContainsFunc(text, unclear) {
		return strconv.Quote(text)
	}
	return text
}

func words(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = word(text)
	}
	return strings.Join(quoted, " ")
}

// unaccepted returns the permissions that are asked for and have not been accepted.
func unaccepted(accepted, asked []Permission) []Permission {
	return slices.DeleteFunc(slices.Clone(asked), func(p Permission) bool { return slices.Contains(accepted, p) })
}
