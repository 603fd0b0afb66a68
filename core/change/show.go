package change

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/lib/text"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// shownBytes bounds the diff of all files together; names are listed past it.
	shownBytes = 1 << 20
	shownSteps = 10_000
)

// Digest is equal for two plans only if they find and leave the same things.
func (p *Plan) Digest() string {
	hash := sha256.New()
	out := json.NewEncoder(hash)
	for _, s := range p.steps() {
		s.Before, s.After = s.Before.essence(), s.After.essence()
		_ = out.Encode(s) // plain data always encodes
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// essence has a stamp only where that stands for a file's content.
func (s *state) essence() *state {
	if s == nil || s.Kind == ports.RegularFile && s.SHA256 == "" {
		return s
	}
	plain := *s
	plain.stamp = stamp{}
	return &plain
}

// Show describes the plan for the owner: a unified diff for each text file and
// a line for all else. Whatever it leaves out, the warnings say.
func (p *Plan) Show() (diff string, warnings []string, err error) {
	steps := withoutScratch(slices.Clone(p.steps()))
	order := func(s step) int32 {
		if !s.writes() {
			return 0
		}
		return s.After.order
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(order(a), order(b)) })

	var out strings.Builder
	unread, unseen := int64(4*comparedBytes), 0
	for _, s := range steps[:min(len(steps), shownSteps)] {
		file, room := FileDiff{Headline: s.headline()}, shownBytes-out.Len()
		switch {
		case s.kind() != ports.RegularFile || s.Before == s.After:
		case s.comparedSize() > unread || room <= 0:
			file.Unseen = true
		default:
			unread -= s.comparedSize()
			if file, err = s.compare(); err != nil {
				return "", nil, err
			}
		}
		// Only a run chooses where a link points, and what a run would land is shown to the owner alone.
		if s.kind() == ports.Link && s.writes() && p.origin.Run != "" {
			file.Headline += ", which points to " + quote.Name(string(s.After.LinkTarget))
		}
		out.WriteString(file.Headline + "\n")
		shown := text.Cut(file.Patch, max(room, 0))
		if file.Unseen || len(shown) < len(file.Patch) {
			unseen++
		}
		out.WriteString(shown)
		if shown != "" && !strings.HasSuffix(shown, "\n") {
			out.WriteString("\n")
		}
	}
	if p.origin.Scratch > 0 {
		warnings = append(warnings, fmt.Sprintf("Files and folders that change in scratch folders, which are not shown and cannot be undone: %d.", p.origin.Scratch))
	}
	if unseen > 0 {
		warnings = append(warnings, fmt.Sprintf("Files that are binary or too large to show in full: %d.", unseen))
	}
	if len(steps) > shownSteps {
		warnings = append(warnings, fmt.Sprintf("Only the first %d of %d steps are listed.", shownSteps, len(steps)))
	}
	return out.String(), warnings, nil
}

func (s step) headline() string {
	switch {
	case s.Moved && s.writes():
		return fmt.Sprintf("move %s and change it, to %s", s.From, s.After.describe(s.To))
	case s.Moved:
		return fmt.Sprintf("move %s to %s", s.From, s.To)
	case s.setsMode():
		return fmt.Sprintf("change the mode of folder %s from %o to %o", s.To, s.Before.Permissions.Mode, s.After.Permissions.Mode)
	case s.After == nil:
		return "delete " + s.Before.describe(s.From)
	case s.Before == nil:
		return "create " + s.After.describe(s.To)
	}
	return "change " + s.After.describe(s.To)
}

func (s *state) describe(path project.Path) string {
	switch {
	case s.Kind == ports.Directory:
		return "folder " + path.String()
	case s.Kind == ports.Link:
		return "link " + path.String()
	case s.Permissions.Mode&0o111 != 0:
		return fmt.Sprintf("%s (%d bytes, executable)", path, s.Size)
	}
	return fmt.Sprintf("%s (%d bytes)", path, s.Size)
}
