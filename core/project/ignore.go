package project

import (
	"slices"

	"github.com/hostkeep/hostkeep/core/internal/gitignore"
	"github.com/hostkeep/hostkeep/ports"
)

// Ignores reports whether the .gitignore files leave out a path, which need not exist. That is no wall: a client can write them.
func (p *Project) Ignores(path Path, kind ports.Kind) bool {
	place, err := p.Locate(path)
	if err != nil {
		return false
	}
	defer place.Close()
	_, kept := (&walker{guard: place.guard}).ignoresAbove(place, kind)
	return !kept
}

// ignoresIn returns the .gitignore rules that hold inside a folder with these entries.
func (w *walker) ignoresIn(outer *gitignore.Rules, held *heldFolder, folder Path, entries []ports.Entry) (*gitignore.Rules, error) {
	rules, hasFile := outer.Enter(string(folder), held.Folder, entries, w.Cache)
	if !hasFile {
		return rules, nil
	}
	path := folder.Join(gitignore.File)
	if w.hidden.Holds(string(path), ports.RegularFile) {
		// What a search leaves out would tell what the file says.
		return rules, nil
	}
	file, err := newEntry(held, path, ports.RegularFile).Open()
	if err != nil {
		return rules, err
	}
	defer file.Close()
	return rules.With(string(folder), file)
}

// ignoresAbove gathers the rules from the folders that a place holds. They do
// not apply if they ignore the place itself, since it was asked for by name.
func (w *walker) ignoresAbove(pl *Place, kind ports.Kind) (rules *gitignore.Rules, apply bool) {
	for level, step := range slices.Collect(pl.path.Descent()) {
		folder, name := step.Split()
		if level < len(pl.chain) {
			held := &heldFolder{Folder: pl.chain[level], guard: pl.guard}
			var err error
			rules, err = w.ignoresIn(rules, held, folder, gitignore.Probe(held))
			w.reportIgnoreFile(folder, err)
		}
		var ignored bool
		rules, ignored = rules.Judge(string(step), name, step != pl.path || kind == ports.Directory)
		if ignored {
			return nil, false
		}
	}
	if rules.IgnoresAll() && kind == ports.Directory {
		return nil, false
	}
	return rules, true
}

// reportIgnoreFile passes on why a folder's .gitignore could not be used, if err says so.
func (w *walker) reportIgnoreFile(folder Path, err error) {
	if err != nil && w.Unreadable != nil {
		w.Unreadable(folder.Join(gitignore.File), err)
	}
}
