package widgets

import (
	"context"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	maxFiles     = 10_000
	maxTextBytes = 1 << 20
)

// File is a file in a pack's data folder.
type File struct {
	Name     string    `json:"name"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

// data opens the one folder that a widget sees, as a project, so that the same walls apply.
func (d *Dashboard) data(id string) (*project.Project, error) {
	if _, err := d.Widget(id); err != nil {
		return nil, err
	}
	return d.Packs.Data(id)
}

// Files lists the regular files in a widget's data folder, at any depth, sorted by name. It leaves out dotfiles.
func (d *Dashboard) Files(ctx context.Context, id string) ([]File, error) {
	in, err := d.data(id)
	if err != nil {
		return nil, err
	}
	top, err := in.Find(project.Top)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	files := []File{}
	err = top.Walk(ctx, project.Walk{Visit: func(entry project.Entry) error {
		if entry.Kind != ports.RegularFile || strings.HasPrefix(entry.Name, ".") {
			return nil
		}
		if len(files) == maxFiles {
			return refusal.New(refusal.TooLarge, "the data folder holds more than %d files; remove the old ones", maxFiles)
		}
		info, err := entry.Info()
		// A log may be rotated away in mid-walk.
		if err == nil && info.Kind == ports.RegularFile {
			files = append(files, File{string(entry.Path), info.Size, info.Modified})
		}
		return nil
	}})
	return files, err
}

// Read returns the text of a file in a widget's data folder or, if last is above zero, that many lines from its end.
func (d *Dashboard) Read(ctx context.Context, id, name string, last int) (string, error) {
	in, err := d.data(id)
	if err != nil {
		return "", err
	}
	path, err := in.Parse(name)
	if err != nil {
		return "", err
	}
	file, err := in.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	document, err := text.Open(file, file.Info().Size, "")
	if err != nil {
		return "", err
	}
	offset := 1
	if last > 0 {
		offset = -last
	}
	page, err := document.Page(ctx, redact.Off(), offset, 0, maxTextBytes)
	if err == nil && (page.Next != 0 || page.LineCut) {
		return "", refusal.New(refusal.TooLarge,
			"that is over %d bytes of %s; ask for fewer lines from its end with last", maxTextBytes, path)
	}
	return page.Text, err
}
