package project

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/wall"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

func (p *Project) hidden() *wall.Wall { return p.layout.Load().Hidden(nil) }

// CheckVisible refuses a path at which an entry of that kind would be hidden, itself or by a folder above it.
// It is for a name that comes from elsewhere, such as git's history: Locate, Find and Open check by themselves.
func (p *Project) CheckVisible(path Path, kind ports.Kind) error {
	return checkVisible(p.hidden(), path, kind)
}

func checkVisible(hidden *wall.Wall, path Path, kind ports.Kind) error {
	if hidden.Fault == nil && hidden.Holds(string(path), kind) {
		return refusal.New(refusal.Hidden, "%s is hidden, as secrets are; only the owner can change that, with the project's hide setting", path)
	}
	return hidden.Fault
}

// CheckWalls is CheckVisible, and also refuses a protected path. It ignores the write setting.
// While the project's links or git settings cannot be read it refuses every path, [Top] too.
func (p *Project) CheckWalls(path Path, kind ports.Kind) error {
	if err := p.CheckVisible(path, kind); err != nil {
		return err
	}
	return p.checkUnprotected(path, kind)
}

// CheckWritable refuses a path at which an entry of that kind may not be made, changed
// or removed: one that is hidden, outside the write setting, or protected.
func (p *Project) CheckWritable(path Path, kind ports.Kind) error {
	if path == Top {
		return refusal.New(refusal.InvalidPath, "that is the project's own folder; name something inside it")
	}
	if err := cmp.Or(p.CheckVisible(path, kind), p.checkGranted(path, kind)); err != nil {
		return err
	}
	return p.checkUnprotected(path, kind)
}

// MayBePresentation reports whether a file at path is hidden, as *.key is, unless its content shows it to be a Keynote presentation.
func (p *Project) MayBePresentation(path Path) bool {
	return p.hidden().MayBePresentation(string(path))
}

// CheckWritablePresentation is CheckWritable for a file that is known to be a Keynote presentation.
func (p *Project) CheckWritablePresentation(path Path) error {
	if !p.MayBePresentation(path) {
		return p.CheckWritable(path, ports.RegularFile)
	}
	return cmp.Or(p.checkGranted(path, ports.RegularFile), p.checkUnprotected(path, ports.RegularFile))
}

func (p *Project) checkUnprotected(path Path, kind ports.Kind) error {
	protected := p.layout.Load().ProtectedAt(string(path))
	switch {
	case protected.Fault != nil:
		return protected.Fault
	case protected.Holds(string(path), kind):
		return refusal.New(refusal.Protected, "%s is protected (see the project's protect setting); ask the owner to make this change", path)
	// A link named .github decides what .github/workflows is.
	case kind == ports.Link && (protected.MayLieBelow(string(path)) || p.hidden().MayLieBelow(string(path))):
		return refusal.New(refusal.Protected, "a link at %s decides where hidden or protected paths lie; ask the owner to make this change", path)
	}
	return nil
}

// checkGranted refuses a path outside the write setting. That names folders, except that a task's may name files.
func (p *Project) checkGranted(path Path, kind ports.Kind) error {
	for _, folder := range p.settings.Write {
		// On other systems SRC may be another folder than src, so letter case counts there.
		if p.settings.Syntax == Windows && len(path) >= len(folder) && strings.EqualFold(string(path[:len(folder)]), string(folder)) {
			folder = path[:len(folder)]
		}
		if path.Within(folder) && (path != folder || kind == ports.Directory || p.isForRun()) {
			return nil
		}
	}
	return refusal.New(refusal.ReadOnly, "%s cannot be changed: project %s is %s; the owner can widen its write setting", path, p.Name(), p.Access())
}

// Access says in words where the project may be written.
func (p *Project) Access() string {
	if len(p.settings.Write) == 0 {
		return "read-only"
	}
	if slices.Contains(p.settings.Write, Top) {
		return "writable"
	}
	folders := make([]string, len(p.settings.Write))
	for i, folder := range p.settings.Write {
		folders[i] = folder.String() + "/"
	}
	return "writable only in " + strings.Join(folders, ", ")
}

// WhyHidden is for building a sandbox from a walk. It judges the entry alone, not the folders above it. Zero means that it is not hidden.
func (p *Project) WhyHidden(path Path, kind ports.Kind) wall.Reason {
	_, name := path.Split()
	return p.hidden().Why(string(path), name, kind == ports.Directory)
}

// WhyProtected is WhyHidden for protected entries. It looks into no repository below the top.
func (p *Project) WhyProtected(path Path, kind ports.Kind) wall.Reason {
	_, name := path.Split()
	return p.layout.Load().Protected().Why(string(path), name, kind == ports.Directory)
}
