package project

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
)

// Path is a tidy path inside a project, with "/" between its names.
type Path string

// Top is the project's own folder.
const Top Path = ""

// Syntax says which system's naming rules apply to paths.
type Syntax uint8

// The syntaxes.
const (
	POSIX Syntax = iota
	Windows
)

const (
	maxPathBytes = 4096
	// maxDepth bounds the folders that one operation holds open.
	maxDepth = 256
)

// Parse checks and tidies a path that a client wrote.
func (s Syntax) Parse(written string) (Path, error) {
	if len(written) > maxPathBytes {
		return Top, refusal.New(refusal.InvalidPath, "the path is longer than %d bytes", maxPathBytes)
	}
	if s == Windows {
		written = strings.ReplaceAll(written, `\`, "/")
	}
	if strings.HasPrefix(written, "/") || s == Windows && len(written) > 1 && written[1] == ':' {
		return Top, refusal.New(refusal.InvalidPath, "the path is absolute; give it relative to the project's folder, like src/main.go")
	}
	names := slices.DeleteFunc(strings.Split(written, "/"), func(name string) bool { return name == "" || name == "." })
	if len(names) > maxDepth {
		return Top, refusal.New(refusal.InvalidPath, "the path is more than %d folders deep", maxDepth)
	}
	for _, name := range names {
		if fault := s.fault(name); fault != "" {
			return Top, refusal.New(refusal.InvalidPath, "%s", fault)
		}
	}
	return Path(strings.Join(names, "/")), nil
}

// NamesFolder reports whether a written path ends in a separator, which Parse drops.
func (s Syntax) NamesFolder(written string) bool {
	return strings.HasSuffix(written, "/") || s == Windows && strings.HasSuffix(written, `\`)
}

// fault says what is wrong with one name of a path, or returns "".
func (s Syntax) fault(name string) string {
	switch {
	case name == "..":
		return `a path cannot hold ".."; give it from the project's folder down`
	case strings.ContainsRune(name, 0):
		return "a path cannot hold a NUL character; leave it out"
	case s != Windows:
		return ""
	case strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || strings.ContainsRune(`<>:"|?*`, r) }):
		return `on Windows a name cannot hold a control character or any of <>:"|?*; choose another`
	case strings.HasSuffix(name, ".") || strings.HasSuffix(name, " "):
		return "on Windows a name cannot end in a dot or space; leave it off"
	case isDevice(name):
		return quote.Name(name) + " names a device on Windows; choose another name"
	}
	return ""
}

// isDevice uses the widest list of any Windows version, so that a file made on one opens on all.
func isDevice(name string) bool {
	stem, _, _ := strings.Cut(strings.ToUpper(name), ".")
	stem = strings.TrimRight(stem, " ")
	switch stem {
	case "CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$":
		return true
	}
	if !strings.HasPrefix(stem, "COM") && !strings.HasPrefix(stem, "LPT") {
		return false
	}
	return utf8.RuneCountInString(stem) == 4 && strings.ContainsAny(stem[3:], "0123456789¹²³")
}

// Join returns the path of a name, or of a relative path, inside p.
func (p Path) Join(below string) Path {
	if p == Top || below == "" {
		return p + Path(below)
	}
	return p + "/" + Path(below)
}

// Split returns the folder that holds p, and p's own name.
func (p Path) Split() (Path, string) {
	slash := strings.LastIndexByte(string(p), '/')
	return p[:max(slash, 0)], string(p[slash+1:])
}

// Names returns the path's names from the top down.
func (p Path) Names() []string {
	if p == Top {
		return nil
	}
	return strings.Split(string(p), "/")
}

// Descent yields every path on the way from the top down to p, p included and the top not.
func (p Path) Descent() iter.Seq[Path] {
	return func(yield func(Path) bool) {
		for i := range len(p) {
			if p[i] == '/' && !yield(p[:i]) {
				return
			}
		}
		if p != Top {
			yield(p)
		}
	}
}

// Within reports whether p is folder or lies inside it.
func (p Path) Within(folder Path) bool {
	return folder == Top || strings.HasPrefix(string(p), string(folder)) && (len(p) == len(folder) || p[len(folder)] == '/')
}

// Below returns p relative to a folder that it lies within.
func (p Path) Below(folder Path) Path {
	return Path(strings.TrimPrefix(string(p[len(folder):]), "/"))
}

// String is the path as an answer shows it.
func (p Path) String() string {
	if p == Top {
		return "."
	}
	return quote.Name(string(p))
}

// MarshalText escapes the path, since JSON would damage a name that is not UTF-8.
func (p Path) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(p))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

// UnmarshalText reverses MarshalText.
func (p *Path) UnmarshalText(text []byte) error {
	plain, err := strconv.Unquote(`"` + string(text) + `"`)
	*p = Path(plain)
	return err
}
