package packs

import (
	"context"
	"io"
	"io/fs"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/internal/lib/section"
	"github.com/hostkeep/hostkeep/ports"
)

// maxArchiveBytes bounds a pack's zip, with room for the metadata files that are skipped.
const maxArchiveBytes = 2 * maxBytes

// readPack checks the pack that is a folder or an archive in a project. Hidden files are no part of it.
func readPack(ctx context.Context, in *project.Project, at project.Path) (*Pack, error) {
	place, err := in.Find(at)
	if err != nil {
		return nil, err
	}
	defer place.Close()
	name := hostpath.Base(in.Root())
	if at != project.Top {
		_, name = place.Path.Split()
	}
	if place.Info.Kind == ports.Directory {
		return readFolder(ctx, in, place, name)
	}
	if name == manifestName {
		return nil, invalid("name the folder that holds %s, or a zip of it", manifestName)
	}
	file, err := place.Entry().Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readArchive(ctx, file, file.Info().Size)
}

func readFolder(ctx context.Context, in *project.Project, place *project.Place, name string) (*Pack, error) {
	// The manifest is looked for first. Otherwise a folder that was named by mistake is refused for some unrelated file in it.
	if manifest, err := in.Find(place.Path.Join(manifestName)); refusal.Is(err, refusal.NotFound) {
		return nil, noManifest()
	} else if err == nil {
		manifest.Close()
	}
	found := newCollector(packLimits)
	err := place.Walk(ctx, project.Walk{Visit: func(entry project.Entry) error {
		path := string(entry.Path.Below(place.Path))
		if isMetadata(path) && entry.Kind == ports.Directory {
			return fs.SkipDir
		}
		return found.add(path, entry.Kind, func() (io.ReadCloser, error) {
			file, err := entry.Open()
			if err != nil {
				return nil, err
			}
			return section.ReadCloser(file, file.Info().Size), nil
		})
	}})
	if err != nil {
		return nil, err
	}
	return newPack(name, found.files)
}

// readArchive checks the pack in an archive, which holds either the pack's folder or what is in it.
func readArchive(ctx context.Context, file io.ReaderAt, size int64) (*Pack, error) {
	found := newCollector(packLimits)
	folder, err := found.unpack(ctx, file, size)
	if err != nil {
		return nil, err
	}
	return newPack(folder, found.files)
}
