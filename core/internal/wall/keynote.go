package wall

import (
	"bytes"
	"strings"

	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// Keynote's presentations end in .key, as private keys do. Such a file is visible
// while its content shows it to be a presentation. Wherever there is just a name to go
// by, as in git's history or in an archive, the name stays hidden, and so it does for a task.
const keySuffix = ".key"

// MayBePresentation reports whether nothing hides a file but the default pattern *.key.
func (w *Wall) MayBePresentation(path string) bool {
	_, name := split(path)
	endsInKey := len(name) > len(keySuffix) && strings.EqualFold(name[len(name)-len(keySuffix):], keySuffix)
	isForRun := w.inScratch != nil
	if !endsInKey || isForRun || w.Why(path, name, false) != ByDefault {
		return false
	}
	// With another ending, the name shows whether any other pattern hides it or its folders.
	return w.byPlace(path, hostpath.Fold(name), false) == NoReason && !w.Holds(path+"note", ports.RegularFile)
}

// ShowsPresentation reports whether a hidden entry in a held folder is visible after all, because it is a presentation.
func (w *Wall) ShowsPresentation(folder ports.Folder, path string, kind ports.Kind) bool {
	if kind != ports.RegularFile || !w.MayBePresentation(path) {
		return false
	}
	_, name := split(path)
	file, err := folder.OpenFile(name)
	if err != nil {
		return false
	}
	defer file.Close()
	return IsPresentation(file)
}

// IsPresentation looks for Keynote's main part in the list with which a zip archive ends. Of a key it reads four bytes.
func IsPresentation(file ports.File) bool {
	const zipMagic, listBytes = "PK\x03\x04", 1 << 20
	// Looking would download the file, during a mere listing.
	if file.Info().Offline {
		return false
	}
	start := make([]byte, len(zipMagic))
	if _, err := file.ReadAt(start, 0); err != nil || string(start) != zipMagic {
		return false
	}
	size := file.Info().Size
	end := make([]byte, min(size, listBytes))
	n, _ := file.ReadAt(end, size-int64(len(end))) // a short read finds no part, and the file stays hidden
	for _, part := range []string{"Index/Document.iwa", "Index.zip", "index.apxl"} {
		if bytes.Contains(end[:n], []byte(part)) {
			return true
		}
	}
	return false
}
