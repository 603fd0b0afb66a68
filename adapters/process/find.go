package process

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/internal/lib/realpath"
	"github.com/hostkeep/hostkeep/ports"
)

func (*processes) SearchPath(avoid []string) []string {
	var folders []string
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		folder = filepath.Clean(folder)
		if !filepath.IsAbs(folder) || inside(folder, avoid) || slices.Contains(folders, folder) {
			continue
		}
		if resolved, err := realpath.Of(folder); err == nil && !inside(resolved, avoid) {
			folders = append(folders, folder)
		}
	}
	return folders
}

func (p *processes) Find(name string, avoid []string) (ports.Program, error) {
	if filepath.IsAbs(name) {
		if program, ok := programAt(filepath.Clean(name)); ok {
			return p.unwrap(program, avoid), nil
		}
	} else if name == filepath.Base(name) {
		for _, folder := range p.SearchPath(avoid) {
			if program, ok := programAt(filepath.Join(folder, name)); ok && !inside(program.Target, avoid) {
				return p.unwrap(program, avoid), nil
			}
		}
	}
	return ports.Program{}, fmt.Errorf("%s: %w", filepath.Base(name), ports.ErrNoProgram)
}

func programAt(path string) (ports.Program, bool) {
	for _, candidate := range candidateNames(path) {
		info, err := os.Stat(candidate)
		if err != nil || !executable(candidate) {
			continue
		}
		if target, found := programTarget(candidate, info.Mode()); found {
			return ports.Program{Path: candidate, Target: target}, true
		}
	}
	return ports.Program{}, false
}

// programTarget returns where a program really lies. On Windows, one from the Store is
// an alias that can be started but not opened, and which Go calls irregular.
func programTarget(path string, mode fs.FileMode) (target string, found bool) {
	if mode.Type() == fs.ModeIrregular {
		folder, err := realpath.Of(filepath.Dir(path))
		return filepath.Join(folder, filepath.Base(path)), err == nil
	}
	target, err := realpath.Of(path)
	return target, err == nil && mode.IsRegular()
}

// inside ignores letter case, which errs towards avoiding too much.
func inside(path string, folders []string) bool {
	const separator = string(filepath.Separator)
	path = strings.ToLower(path) + separator
	return slices.ContainsFunc(folders, func(folder string) bool {
		return strings.HasPrefix(path, strings.TrimSuffix(strings.ToLower(folder), separator)+separator)
	})
}
