package delta

import (
	"bytes"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/ports"
)

// ComparedBytes bounds a file that is read to be compared.
const ComparedBytes = 16 << 20

// FileDiff is what a step does, as the owner is shown it. Nothing in it is masked.
type FileDiff struct {
	Kind ports.Kind `json:"kind"`
	// Before is nil for what was made, and After for what was deleted.
	Before *Version `json:"before,omitempty"`
	After  *Version `json:"after,omitempty"`
	// Moved and Mixed are as in [Step].
	Moved bool `json:"moved,omitempty"`
	Mixed bool `json:"mixed,omitempty"`
	// Headline says what happened in one line.
	Headline string `json:"headline"`
	// Recoded is like "from UTF-8 to UTF-16LE", since no line of the patch would show that.
	Recoded string `json:"recoded,omitempty"`
	// Patch is a unified diff. Added and Removed count its lines.
	Patch   string `json:"patch,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	// Unseen says that Patch lacks content which is binary, too large or not kept.
	Unseen bool `json:"unseen,omitempty"`
}

// Version is an entry on one side of a [FileDiff].
type Version struct {
	Path project.Path `json:"path"`
	Size int64        `json:"size"`
	Mode fs.FileMode  `json:"mode"`
	// Target is where a link points.
	Target string `json:"target,omitempty"`
}

func (s *State) version(path project.Path) *Version {
	if s == nil {
		return nil
	}
	return &Version{path, s.Size, s.Permissions.Mode, string(s.LinkTarget)}
}

// Outline is the part of [Step.Compare] that needs no file read.
func (s Step) Outline() FileDiff {
	return FileDiff{
		Kind: s.Kind(), Before: s.Before.version(s.From), After: s.After.version(s.To),
		Moved: s.Moved, Mixed: s.Mixed, Headline: s.headline(),
	}
}

// ComparedSize is how many bytes [Step.Compare] reads at most.
func (s Step) ComparedSize() (size int64) {
	for _, side := range []*State{s.Before, s.After} {
		if side != nil && s.Before != s.After && side.Size <= ComparedBytes {
			size += side.Size
		}
	}
	return size
}

// Compare describes the step, with a patch if it writes or deletes text.
func (s Step) Compare() (FileDiff, error) {
	d := s.Outline()
	if d.Kind != ports.RegularFile || s.Before == s.After {
		return d, nil
	}
	after, err := s.After.text(s.To)
	if err != nil || after == nil {
		d.Unseen = true
		return d, err
	}
	before, err := s.Before.text(s.From)
	if err != nil {
		return d, err
	}
	if before == nil {
		// Text that replaces a binary file is still shown.
		d.Unseen, before = true, &text.Editable{}
	} else if s.Replaces() && before.EncodingName() != after.EncodingName() {
		d.Recoded = "from " + before.EncodingName() + " to " + after.EncodingName()
		d.Headline += ", " + d.Recoded
	}
	d.Patch = text.Diff(s.Path().String(), before.Text, after.Text)
	_, hunks, _ := strings.Cut(d.Patch, "\n@@")
	d.Added, d.Removed = strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-")
	return d, nil
}

// text returns a file's content, or nil if that is binary, too large or not available. No file at all is empty text.
func (s *State) text(path project.Path) (*text.Editable, error) {
	if s == nil {
		return &text.Editable{}, nil
	}
	if s.Open == nil || s.Size > ComparedBytes {
		return nil, nil
	}
	raw, err := s.Read(path)
	if err != nil {
		return nil, err
	}
	if editable, err := text.Decode(raw, ""); err == nil {
		return editable, nil
	}
	if isMostlyText(raw) {
		return &text.Editable{Text: string(raw)}, nil
	}
	return nil, nil
}

// isMostlyText allows for a few stray bytes: a script with one NUL in it still runs, so the owner must see it.
func isMostlyText(raw []byte) bool {
	return bytes.Count(raw, []byte{0})*50 < len(raw) && len(bytes.ToValidUTF8(raw, nil))*10 > len(raw)*9
}

// MayBeText judges by a file's start whether [Step.Compare] would show it.
func MayBeText(start []byte) bool {
	start = start[:min(len(start), 4<<10)]
	_, err := text.Sniff(start, "")
	return err == nil || isMostlyText(start)
}

func (s Step) headline() string {
	switch {
	case s.Moved && s.Writes():
		return fmt.Sprintf("move %s and change it, to %s", s.From, s.After.label(s.To))
	case s.Moved:
		return fmt.Sprintf("move %s to %s", s.From, s.To)
	case s.SetsMode():
		return fmt.Sprintf("change the mode of folder %s from %o to %o", s.To, s.Before.Permissions.Mode, s.After.Permissions.Mode)
	case s.After == nil:
		return "delete " + s.Before.label(s.From)
	case s.Before == nil:
		return "create " + s.After.label(s.To)
	}
	return "change " + s.After.label(s.To)
}

func (s *State) label(path project.Path) string {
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
