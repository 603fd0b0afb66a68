// Package pattern matches paths against gitignore-style lines. pattern.go parses and matches them, screen.go
// rules out most names at once, glob.go reads a client's globs, and intent.go catches an owner's likely mistakes.
package pattern

import (
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hostkeep/hostkeep/internal/core/hostpath"
)

// Rule is one parsed line.
type Rule struct {
	// Lifts is set for a line that starts with "!".
	Lifts bool

	foldersOnly bool
	// Every entry of a walk meets every rule, so the plain ends of the last
	// segment are tested first, and the glob matcher only where they do not decide.
	shape          shape
	prefix, suffix string
	name           string
	// inner is the plain middle of a name such as *.tfstate*.
	inner string
	// path is the whole glob of a rule that holds a slash.
	path string
}

const special = `*?[]\`

// shape is what lies between a name's prefix and its suffix.
type shape uint8

const (
	nothing shape = iota
	anything
	globbed
)

// Parse reads one line. A blank line or a comment gives nil.
func Parse(line string) (*Rule, error) {
	glob := strings.TrimRight(line, " ")
	if strings.HasSuffix(glob, `\`) && len(glob) < len(line) {
		glob += " "
	}
	if glob == "" || glob[0] == '#' {
		return nil, nil
	}
	glob, lifts := strings.CutPrefix(glob, "!")
	rule := newRule(glob, lifts)
	if rule == nil {
		return nil, fmt.Errorf("%q is not a valid pattern", line)
	}
	return rule, nil
}

// newRule gives nil for a glob that is not valid.
func newRule(glob string, lifts bool) *Rule {
	rule := Rule{Lifts: lifts}
	glob, rule.foldersOnly = strings.CutSuffix(glob, "/")
	anchored := strings.Contains(glob, "/")
	glob = toDoublestar(strings.TrimPrefix(glob, "/"))
	if glob == "" || !doublestar.ValidatePattern(glob) {
		return nil
	}
	if anchored {
		rule.path = glob
	}
	rule.name = glob[strings.LastIndexByte(glob, '/')+1:]
	rule.shape, rule.prefix, rule.suffix = shapeOf(rule.name)
	if inner := strings.Trim(rule.name, "*"); rule.shape == globbed && rule.prefix+rule.suffix == "" && !strings.ContainsAny(inner, special) {
		rule.inner = inner
	}
	return &rule
}

// toDoublestar bridges the dialects: in gitignore braces are plain, "a/**"
// does not match a itself, and character classes have names.
func toDoublestar(glob string) string {
	if strings.ContainsAny(glob, "{}:") {
		glob = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
			"[:alpha:]", "a-zA-Z", "[:digit:]", "0-9", "[:alnum:]", "a-zA-Z0-9", "[:lower:]", "a-z",
			"[:upper:]", "A-Z", "[:xdigit:]", "0-9a-fA-F", "[:space:]", " \t-\r").Replace(glob)
	}
	if strings.HasSuffix(glob, "/**") {
		glob += "/*"
	}
	return glob
}

func shapeOf(segment string) (between shape, prefix, suffix string) {
	first, last := strings.IndexAny(segment, special), strings.LastIndexAny(segment, special)
	switch {
	case first < 0:
		return nothing, segment, ""
	case first == last && segment[first] == '*':
		return anything, segment[:first], segment[last+1:]
	case !doublestar.ValidatePattern(segment):
		// The slash was inside a character class; the whole path decides.
		return anything, "", ""
	}
	return globbed, segment[:first], segment[last+1:]
}

// fits tests the plain parts of the rule's last segment.
func (r *Rule) fits(name string) bool {
	rest, named := strings.CutPrefix(name, r.prefix)
	return named && strings.HasSuffix(rest, r.suffix) && (r.shape != nothing || rest == "") && strings.Contains(rest, r.inner)
}

func (r *Rule) matches(path, name string, isFolder bool) bool {
	named := r.fits(name) && (r.shape != globbed || doublestar.MatchUnvalidated(r.name, name))
	return named && (isFolder || !r.foldersOnly) && (r.path == "" || doublestar.MatchUnvalidated(r.path, path))
}

// rulesOut looks at the two ends of a name only, which settles most.
func (r *Rule) rulesOut(name string) bool {
	return name != "" && (r.prefix != "" && r.prefix[0] != name[0] || r.suffix != "" && r.suffix[len(r.suffix)-1] != name[len(name)-1])
}

// List is rules in the order in which they were written.
type List []*Rule

// Last returns the rule that decides about path, or nil. It judges the entry
// alone: as in git, the caller has already dealt with the folders above it.
func (l List) Last(path string, isFolder bool) *Rule {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for i := len(l) - 1; i >= 0; i-- {
		if !l[i].rulesOut(name) && l[i].matches(path, name, isFolder) {
			return l[i]
		}
	}
	return nil
}

// Matches reports whether a rule matches path and no later one lifts it.
func (l List) Matches(path string, isFolder bool) bool {
	rule := l.Last(path, isFolder)
	return rule != nil && !rule.Lifts
}

// ParseFolded reads lines that ignore letter case and Unicode form. Ask the list about paths that went through [hostpath.Fold].
func ParseFolded(lines []string) (list List, err error) {
	for _, line := range lines {
		rule, err := Parse(hostpath.Fold(line))
		if err != nil {
			return nil, err
		}
		if rule != nil {
			list = append(list, rule)
		}
	}
	return list, nil
}

// Covers is Matches for a path and for every folder above it.
func (l List) Covers(path string, isFolder bool) bool {
	for end := range len(path) {
		if path[end] == '/' && l.Matches(path[:end], true) {
			return true
		}
	}
	return l.Matches(path, isFolder)
}

// Folders returns the names that the rules have on the way to what they match, such as .github in **/.github/hooks.
func (l List) Folders() (names []string) {
	for _, rule := range l {
		if end := strings.LastIndexByte(rule.path, '/'); end > 0 && !rule.Lifts {
			names = append(names, strings.Split(rule.path[:end], "/")...)
		}
	}
	return names
}

// MayMatchInside is false only for a folder in which no rule can match a file.
func (l List) MayMatchInside(folder string) bool {
	for _, rule := range l {
		if !rule.Lifts && (rule.path == "" || rule.leadsInto(folder)) {
			return true
		}
	}
	return false
}

func (r *Rule) leadsInto(folder string) bool {
	rest := r.path
	for name := range strings.SplitSeq(folder, "/") {
		segment, after, more := strings.Cut(rest, "/")
		if strings.Contains(segment, "**") || !doublestar.ValidatePattern(segment) {
			return true
		}
		if !more || !doublestar.MatchUnvalidated(segment, name) {
			return false
		}
		rest = after
	}
	return true
}
