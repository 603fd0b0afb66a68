package wall

import (
	"slices"
	"strings"
	"sync"

	"github.com/hostkeep/hostkeep/core/internal/pattern"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
)

// Patterns are the part of a wall that the settings fix. They ignore letter case and Unicode form.
type Patterns struct {
	defaults, owner, always pattern.List
	screen                  pattern.Screen
	// folders are the names that the patterns go through, such as .github in **/.github/hooks.
	folders map[string]bool
}

// NewPatterns parses the owner's patterns for the project at root. They can lift the defaults, but not those that always hold.
func NewPatterns(defaults, always pattern.List, owner []string, root string) (*Patterns, error) {
	if err := pattern.CheckIntent(owner, root); err != nil {
		return nil, err
	}
	ownerRules, err := pattern.ParseFolded(owner)
	if err != nil {
		return nil, err
	}
	p := &Patterns{defaults: defaults, owner: ownerRules, always: always, folders: map[string]bool{}}
	all := slices.Concat(p.defaults, p.owner, p.always)
	p.screen.Add(all)
	for _, name := range all.Folders() {
		p.folders[name] = true
	}
	return p, nil
}

// BuiltIn parses Hostkeep's own patterns, which have spaces between them, when they are first needed.
func BuiltIn(patterns string) func() pattern.List {
	return sync.OnceValue(func() pattern.List {
		list, err := pattern.ParseFolded(strings.Fields(patterns))
		if err != nil {
			panic(err)
		}
		return list
	})
}

// judge goes by a folded path's last name alone. Lifted says that the owner has taken the entry out of the wall.
func (p *Patterns) judge(folded string, isFolder bool) (reason Reason, lifted bool) {
	if p.always.Matches(folded, isFolder) {
		return Always, false
	}
	switch rule := p.owner.Last(folded, isFolder); {
	case rule != nil && rule.Lifts:
		return NoReason, true
	case rule != nil:
		return ByOwner, false
	case p.defaults.Matches(folded, isFolder):
		return ByDefault, false
	}
	return NoReason, false
}

// names reports whether a pattern matches a path's last name, as a file or as a folder.
func (p *Patterns) names(path string) bool {
	folded := hostpath.Fold(path)
	if _, name := split(folded); !p.screen.MayMatch(name) {
		return false
	}
	asFile, _ := p.judge(folded, false)
	asFolder, _ := p.judge(folded, true)
	return max(asFile, asFolder) != NoReason
}

// leadsThrough reports whether a pattern goes through a folder of that name.
func (p *Patterns) leadsThrough(name string) bool { return p.folders[hostpath.Fold(name)] }

// concerns reports whether a pattern matches a path's last name, or goes through it.
func (p *Patterns) concerns(path string) bool {
	_, name := split(path)
	return p.names(path) || p.leadsThrough(name)
}
