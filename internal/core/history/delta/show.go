package delta

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// shownBytes bounds the patches of all files together. Past it, only names are listed.
	shownBytes = 1 << 20
	shownSteps = 10_000
)

// Digest is equal for two lists of steps only if they find and leave the same things.
func Digest(steps []Step) string {
	hash := sha256.New()
	out := json.NewEncoder(hash)
	for _, s := range steps {
		s.Before, s.After = s.Before.forDigest(), s.After.forDigest()
		_ = out.Encode(s) // plain data always encodes
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// forDigest leaves the stamp out, unless it stands for the content of a file that was not read.
func (s *State) forDigest() *State {
	if s == nil || s.Kind == ports.RegularFile && s.SHA256 == "" {
		return s
	}
	plain := *s
	plain.Stamp = Stamp{}
	return &plain
}

// Show describes planned steps for approval: a unified diff for each text file and a line for all else.
// The warnings say what it leaves out. With linkTargets, it says where each new link points.
func Show(planned []Step, linkTargets bool) (diff string, warnings []string, err error) {
	steps := WithoutScratch(slices.Clone(planned))
	order := func(s Step) int32 {
		if !s.Writes() {
			return 0
		}
		return s.After.Order
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Compare(order(a), order(b)) })

	var out strings.Builder
	mayRead, unseen := int64(4*ComparedBytes), 0
	for _, s := range steps[:min(len(steps), shownSteps)] {
		file, room := s.Outline(), shownBytes-out.Len()
		switch {
		case s.Kind() != ports.RegularFile || s.Before == s.After:
		case s.ComparedSize() > mayRead || room <= 0:
			file.Unseen = true
		default:
			mayRead -= s.ComparedSize()
			if file, err = s.Compare(); err != nil {
				return "", nil, err
			}
		}
		if linkTargets && s.Kind() == ports.Link && s.Writes() {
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
	if scratch := len(planned) - len(steps); scratch > 0 {
		const warning = "Files and folders that change in scratch folders, which are not shown and cannot be undone: %d."
		warnings = append(warnings, fmt.Sprintf(warning, scratch))
	}
	if unseen > 0 {
		warnings = append(warnings, fmt.Sprintf("Files that are binary or too large to show in full: %d.", unseen))
	}
	if len(steps) > shownSteps {
		warnings = append(warnings, fmt.Sprintf("Only the first %d of %d steps are listed.", shownSteps, len(steps)))
	}
	return out.String(), warnings, nil
}
