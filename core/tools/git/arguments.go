package git

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

const maxMessageBytes = 16 << 10

// parseTarget checks the arguments that the reading tools have in common. The counts are offset and limit.
func parseTarget(call *core.Call, path, ref string, counts ...int) (project.Path, refRange, error) {
	if slices.Min(counts) < 0 {
		return "", refRange{}, refusal.New(refusal.InvalidArgument, "offset and limit cannot be negative; leave them out for the default")
	}
	parsed, pathErr := parsePath(call, path)
	refs, err := parseRange(ref)
	return parsed, refs, cmp.Or(pathErr, err)
}

func parsePath(call *core.Call, written string) (project.Path, error) {
	path, err := call.Tree(written)
	if err != nil {
		return path, err
	}
	// Git compares bytes, where the disk may take a name in either letter case.
	if place, err := call.Project.Locate(path); err == nil {
		if norm.NFC.String(string(place.Path)) != norm.NFC.String(string(path)) {
			path = place.Path
		}
		place.Close()
	}
	// History may have the path as a file or as a folder. If it is hidden only as a file, [repo.pathspec] asks for the folder.
	return path, call.Project.CheckVisible(path, ports.Directory)
}

func parsePaths(call *core.Call, written []string) (paths []project.Path, err error) {
	if len(written) == 0 {
		return nil, refusal.New(refusal.InvalidArgument, "paths is empty; name files or folders, or . for all")
	}
	paths = make([]project.Path, len(written))
	for i := range written {
		if paths[i], err = parsePath(call, written[i]); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func checkMessage(message string) error {
	if len(message) > maxMessageBytes || strings.ContainsRune(message, 0) {
		return refusal.New(refusal.InvalidArgument, "message must be text of at most %d bytes; shorten it", maxMessageBytes)
	}
	return nil
}
