// Package packs holds task sets, widgets and themes that somebody other than
// the owner wrote. A pack is checked whole before it is stored, and does nothing
// until the owner has accepted all that it asks for.
//
// Read pack.go, manifest.go and restrictions.go for what a pack may be; permission.go and install.go for how it is
// accepted; library.go for how it is stored; and tasks.go and widget.go for how it runs. The owner's commands
// are in manager.go, and the one tool that a client has is in tool.go.
package packs

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/fetch"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/internal/lib/lazy"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/theme"
)

const (
	// maxBytes limits a pack's files together.
	maxBytes = 5_000_000
	maxFiles = 500
	maxPath  = 200

	manifestName = "pack.yaml"
)

// mediaTypes lists the extensions that a pack may hold.
var mediaTypes = map[string]string{
	".yaml": "text/plain; charset=utf-8", ".md": "text/plain; charset=utf-8", ".txt": "text/plain; charset=utf-8",
	".json": "application/json", ".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8",
	".js": "text/javascript; charset=utf-8", ".mjs": "text/javascript; charset=utf-8", ".svg": "image/svg+xml",
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif", ".webp": "image/webp",
	".woff2": "font/woff2",
}

var plainPath = lazy.Regexp(`^\w[\w.-]*(/\w[\w.-]*)*$`)

// Files are a pack's contents by relative path.
type Files map[string][]byte

// Pack is a pack that has passed every check. It never changes.
type Pack struct {
	Manifest
	// Digest changes with any of its files.
	Digest  string
	BuiltIn bool

	files Files
	hosts fetch.Hosts
}

// newPack checks a whole pack. Folder is the name that it came under, if it had one.
func newPack(folder string, files Files) (*Pack, error) {
	if err := files.check(); err != nil {
		return nil, err
	}
	written, found := files[manifestName]
	if !found {
		return nil, noManifest()
	}
	p := &Pack{Digest: files.digest(), files: files}
	if err := p.load(folder, written); err != nil {
		return nil, invalid("%s: %s", manifestName, quote.Name(err.Error()))
	}
	return p, nil
}

func invalid(format string, args ...any) error {
	return packLimits.refuse(refusal.InvalidArgument, format, args...)
}

func noManifest() error { return invalid("it has no %s at its top", manifestName) }

func (p *Pack) load(folder string, written []byte) (err error) {
	if err := p.decode(written); err != nil {
		return err
	}
	if folder != "" && folder != p.ID {
		return fmt.Errorf("id: the pack's folder must be called %s too, and not %.60q", p.ID, folder)
	}
	if p.hosts, err = fetch.ParseHosts(p.Manifest.Hosts...); err != nil {
		return fmt.Errorf("hosts: %w", err)
	}
	if p.Widget != nil {
		if _, found := p.files[p.Widget.Page]; !found || path.Ext(p.Widget.Page) != ".html" {
			return fmt.Errorf("widget.page: %q is not an .html file of the pack, like widget/index.html", p.Widget.Page)
		}
	}
	if p.Theme == "" {
		return nil
	}
	content, found := p.files[p.Theme]
	if !found || path.Ext(p.Theme) != ".json" {
		return fmt.Errorf("theme: %q is not a .json file of the pack, like theme.json", p.Theme)
	}
	if _, err := theme.Parse(content); err != nil {
		return fmt.Errorf("theme: %s: %w", p.Theme, err)
	}
	return nil
}

// Hosts are those that the pack's widget may reach.
func (p *Pack) Hosts() fetch.Hosts { return p.hosts }

// File returns one of the pack's files, which the caller must not change.
func (p *Pack) File(name string) (content []byte, mediaType string, found bool) {
	content, found = p.files[name]
	return content, mediaTypeOf(name), found
}

func mediaTypeOf(name string) string {
	if name == "LICENSE" {
		name += ".txt"
	}
	return mediaTypes[strings.ToLower(path.Ext(name))]
}

func (f Files) check() error {
	size, folded := 0, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if len(name) > maxPath || !plainPath().MatchString(name) {
			return packLimits.refuse(refusal.InvalidPath,
				`%.200q is not a relative path of up to %d letters, digits, "_", "-" and ".", with "/" between its names`, name, maxPath)
		}
		if mediaTypeOf(name) == "" {
			kinds := strings.Join(slices.Sorted(maps.Keys(mediaTypes)), " ")
			return invalid("%s is of a kind that a pack cannot hold; it takes %s", name, kinds)
		}
		// Whoever unpacks it to read it must see the file that Hostkeep uses.
		if folded[strings.ToLower(name)] {
			return packLimits.duplicate(name)
		}
		folded[strings.ToLower(name)] = true
		size += len(f[name])
	}
	if size > maxBytes || len(f) > maxFiles {
		return packLimits.tooLarge()
	}
	return nil
}

func (f Files) digest() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		parts = append(parts, name, string(f[name]))
	}
	return digest.Of(parts...)
}
