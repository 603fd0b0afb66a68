package tasks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/ports"
)

// Type says what a parameter accepts.
type Type string

// The types of parameter.
const (
	String  Type = "string"
	Integer Type = "integer"
	Enum    Type = "enum"
	Path    Type = "path"
	// List is any number of whole arguments, each of which is checked as a String is.
	List Type = "list"
)

// longestValue is far above real use, and inside what every system lets one argument be.
const longestValue = 8 << 10

// longestList bounds the arguments of a List, and those of a command.
const longestList = 1000

// Param defines one parameter of a task.
type Param struct {
	Type        Type   `koanf:"type"`
	Description string `koanf:"description"`
	// Default, or for a List DefaultList, is nil for a parameter that must be given.
	Default     *string  `koanf:"default"`
	DefaultList []string `koanf:"default[]" json:",omitzero"`
	// Pattern is an RE2 expression that the whole of a String, or of each item of a List, must match.
	Pattern string `koanf:"pattern"`
	// Min and Max bound an Integer.
	Min *int64 `koanf:"min"`
	Max *int64 `koanf:"max"`
	// Values are the choices of an Enum.
	Values []string `koanf:"values"`
	// AllowOptions lets a String, a Path or the items of a List start the way an option does.
	AllowOptions bool `koanf:"allow_options"`
}

// param is a Param as a task holds it.
type param struct {
	Param
	name    string
	pattern *regexp.Regexp
}

// check finds the faults of a definition, and compiles its pattern.
func (p *param) check(in *project.Project) error {
	switch {
	case !slices.Contains([]Type{String, Integer, Enum, Path, List}, p.Type):
		return fmt.Errorf("type is %q; use string, integer, enum, path or list", p.Type)
	case p.Pattern != "" && p.Type != String && p.Type != List:
		return errors.New("only a string or list has a pattern")
	case (p.Min != nil || p.Max != nil) && p.Type != Integer:
		return errors.New("only an integer has min and max")
	case p.Min != nil && p.Max != nil && *p.Min > *p.Max:
		return errors.New("min is above max")
	case (len(p.Values) > 0) != (p.Type == Enum):
		return errors.New("an enum, and nothing else, needs values")
	case p.AllowOptions && (p.Type == Integer || p.Type == Enum):
		return errors.New("only a string, path or list has allow_options")
	case p.Type == List && p.Default != nil, p.Type != List && p.DefaultList != nil:
		return errors.New("default: a list, and nothing else, has one like [] or [a, b]")
	}
	if p.Pattern != "" {
		// Compiled alone first, since "a)|(b" would be valid once wrapped and match in part.
		_, err := regexp.Compile(p.Pattern)
		if err == nil {
			p.pattern, err = regexp.Compile(`^(?:` + p.Pattern + `)$`)
		}
		if err != nil {
			return fmt.Errorf("pattern: %w", err)
		}
	}
	if _, err := p.arguments(in, p.defaults()); err != nil {
		return fmt.Errorf("default: %s", refusal.From(err).Message)
	}
	return nil
}

// defaults is nil for a parameter that must be given.
func (p param) defaults() []string {
	if p.Default != nil {
		return []string{*p.Default}
	}
	return p.DefaultList
}

// arguments is argument for each of the values.
func (p param) arguments(in *project.Project, values []string) (arguments []string, err error) {
	if len(values) > longestList {
		return nil, refusal.New(refusal.InvalidArgument, "give at most %d items", longestList)
	}
	arguments = make([]string, len(values))
	for i, value := range values {
		if arguments[i], err = p.argument(in, value); err != nil {
			return nil, err
		}
	}
	return arguments, nil
}

// argument checks a value without touching the disk, and returns it as the program gets it.
func (p param) argument(in *project.Project, value string) (string, error) {
	invalid := func(format string, args ...any) (string, error) {
		return "", refusal.New(refusal.InvalidArgument, format, args...)
	}
	if len(value) > longestValue || strings.ContainsRune(value, 0) {
		return invalid("give at most %d bytes, with no NUL character", longestValue)
	}
	windows := in.Settings().Syntax == project.Windows
	switch p.Type {
	case Integer:
		number, err := strconv.ParseInt(value, 10, 64)
		if err != nil || p.Min != nil && number < *p.Min || p.Max != nil && number > *p.Max {
			return invalid("give a whole number%s", p.bounds())
		}
		return strconv.FormatInt(number, 10), nil
	case Enum:
		if !slices.Contains(p.Values, value) {
			return invalid("give one of %s", strings.Join(p.Values, ", "))
		}
		return value, nil
	case Path:
		path, err := in.Parse(value)
		if err != nil {
			return "", err
		}
		// "./" stays, since to some programs, such as go, it marks a path.
		dotted := strings.HasPrefix(value, "./") || windows && strings.HasPrefix(value, `.\`)
		if dotted && path != project.Top {
			value = "./" + string(path)
		} else {
			value = cmp.Or(string(path), ".")
		}
	case String, List:
		if p.pattern != nil && !p.pattern.MatchString(value) {
			return invalid("the whole value must match %s", p.Pattern)
		}
	}
	if !p.AllowOptions && (strings.HasPrefix(value, "-") || windows && strings.HasPrefix(value, "/")) {
		return invalid("a value that starts with %q could act as an option; the owner can permit that with allow_options", value[:1])
	}
	return value, nil
}

func (p param) bounds() string {
	var text string
	if p.Min != nil {
		text = fmt.Sprintf(" from %d", *p.Min)
	}
	if p.Max != nil {
		text += fmt.Sprintf(" up to %d", *p.Max)
	}
	return text
}

// describe is the parameter's line in list_projects.
func (p param) describe() string {
	text := string(p.Type) + p.bounds()
	if p.Type == Enum {
		text += " of " + strings.Join(p.Values, ", ")
	}
	if p.Pattern != "" {
		text += " matching " + p.Pattern
	}
	switch {
	case p.Default != nil:
		text += "; default " + strconv.Quote(*p.Default)
	case p.DefaultList != nil:
		text += fmt.Sprintf("; default %q", p.DefaultList)
	default:
		text += "; required"
	}
	if p.Description != "" {
		text += "; " + oneLine(p.Description)
	}
	return text
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// textsOf returns the items that a client gave for a List, its one value for any other type, or else the default.
func (p param) textsOf(raw json.RawMessage) (texts []string, err error) {
	var items []json.RawMessage
	isNotScalar := func(item json.RawMessage) bool { return strings.ContainsAny(string(item[:1]), "[{n") }
	switch {
	case raw == nil || string(raw) == "null":
		if p.defaults() == nil {
			err = refusal.New(refusal.InvalidArgument, "it is missing (%s)", p.describe())
		}
		return p.defaults(), err
	case p.Type != List:
		items = append(items, raw)
	// A bare text is refused, since it may be several arguments that the client expects to be split.
	case json.Unmarshal(raw, &items) != nil || items == nil || slices.ContainsFunc(items, isNotScalar):
		return nil, refusal.New(refusal.InvalidArgument, `give a list with one text for each argument, like ["a", "b"]`)
	}
	texts = make([]string, len(items))
	for i, item := range items {
		if texts[i], err = p.textOf(item); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// textOf takes a JSON string or number as its text.
func (p param) textOf(raw json.RawMessage) (string, error) {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return text, nil
	}
	number, err := strconv.ParseFloat(string(raw), 64)
	if err != nil && string(raw) != "true" && string(raw) != "false" {
		return "", refusal.New(refusal.InvalidArgument, "give one %s, not a list or an object", p.Type)
	}
	// Some clients have only floating-point numbers, and send 7 as 7.0.
	if err == nil && p.Type == Integer && number == math.Trunc(number) && math.Abs(number) < 1<<53 {
		return strconv.FormatInt(int64(number), 10), nil
	}
	return string(raw), nil
}

// values checks what a client gave, and returns each parameter's arguments.
func (t *Task) values(in *project.Project, given map[string]json.RawMessage) (map[string][]string, error) {
	for name := range given {
		if !t.hasParam(name) {
			names := cmp.Or(strings.Join(slices.Sorted(maps.Keys(t.definition.Params)), ", "), "none")
			return nil, refusal.New(refusal.InvalidArgument, "task %s has no parameter %.70q; it has %s", t.name, name, names)
		}
	}
	values := map[string][]string{}
	for _, p := range t.params {
		texts, err := p.textsOf(given[p.name])
		if err == nil {
			values[p.name], err = p.arguments(in, texts)
		}
		if err != nil {
			return nil, p.blame(err)
		}
	}
	return values, nil
}

// checkPaths refuses a path parameter that is hidden or leads through a link. It need not exist.
func (t *Task) checkPaths(call *core.Call, values map[string][]string) error {
	for _, p := range t.params {
		if p.Type != Path {
			continue
		}
		if err := checkPath(call, values[p.name][0]); err != nil {
			return p.blame(err)
		}
	}
	return nil
}

func checkPath(call *core.Call, written string) error {
	path, err := call.Tree(written)
	if err != nil {
		return err
	}
	place, err := call.Project.Locate(path)
	if err != nil {
		return err
	}
	defer place.Close()
	if place.Info.Kind == ports.Link {
		return call.Project.RefuseLink(path, path)
	}
	return nil
}

// blame puts the parameter's name before a refusal.
func (p param) blame(err error) error {
	refused := refusal.From(err)
	return refused.WithPrefix("parameter %s: ", p.name)
}

// arguments fills the values in. A value is never searched for placeholders itself.
func (t *Task) arguments(values map[string][]string) (arguments []string) {
	for _, argument := range t.definition.Run[1:] {
		if name, whole := placeholder(argument); whole {
			arguments = append(arguments, values[name]...)
		} else {
			arguments = append(arguments, argument)
		}
	}
	return arguments
}

// requestDigest is equal for two calls only if they give the same values. Stored runs hold it.
func (t *Task) requestDigest(in *project.Project, values map[string][]string) string {
	texts := map[string]string{}
	for _, p := range t.params {
		texts[p.name] = strings.Join(values[p.name], "\x00")
		if p.Type == List {
			texts[p.name] += "\x00" + strconv.Itoa(len(values[p.name]))
		}
	}
	return digest.Of("task", in.Root(), t.name, asJSON(texts))
}
