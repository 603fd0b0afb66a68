package pattern

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/internal/core/hostpath"
)

// CheckIntent refuses an owner's pattern that is valid, but would not match
// what it was plainly meant to. Git lets those pass; here each would leave a secret in view.
func CheckIntent(lines []string, root string) error {
	for _, line := range lines {
		if advice := misses(strings.TrimPrefix(line, "!"), root); advice != "" {
			return fmt.Errorf("%q would not match what it seems to name; %s", line, advice)
		}
	}
	return nil
}

// misses returns how to mend a pattern that is likely a mistake, or "".
func misses(glob, root string) (advice string) {
	first, _ := utf8.DecodeRuneInString(glob)
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(glob, " "))
	// What is escaped was meant. An escaped * is far more often a Windows path.
	bare := strings.NewReplacer(`\[`, "_", `\]`, "_", `\{`, "_", `\}`, "_", `\#`, "_", `\!`, "_", `\?`, "_", `\ `, "_").Replace(glob)
	_, braced, _ := strings.Cut(bare, "{")
	choices, _, closed := strings.Cut(braced, "}")
	switch {
	case glob == "":
		return `put a pattern that starts with !, # or ~ in quotes, or YAML takes it for something else`
	case first == '#':
		return `it reads as a comment, so write the # as \#`
	case strings.ContainsAny(glob, "\r\n"), closed && strings.Contains(choices, ","):
		return `give a list with one pattern for each, like ["*.csv", "*.xlsx"]`
	case strings.Contains(bare, ", "):
		return `give a list with one pattern for each, or put a \ before the space`
	case isMachinePath(glob, root):
		return "write it from the project's folder down, like data/secrets, with no . or .. among its names"
	case strings.Contains(bare, `\`):
		return "separate folders with /, on Windows too"
	case unicode.In(first, unicode.White_Space, unicode.Pi, unicode.Pf) || unicode.IsSpace(last):
		return "retype it with straight quotes and no space around it, or write that character as ?"
	}
	return ""
}

// isMachinePath reports whether a glob is written as a path for a shell would be.
func isMachinePath(glob, root string) bool {
	inRoot := hostpath.Fold(strings.ReplaceAll(root, `\`, "/")) + "/"
	below, absolute := strings.CutPrefix(hostpath.Fold(glob), inRoot)
	if absolute && below != "" && root != "" || len(glob) > 2 && glob[1] == ':' && (glob[2] == '/' || glob[2] == '\\') {
		return true
	}
	names := "/" + strings.TrimSuffix(strings.TrimPrefix(glob, "/"), "/") + "/"
	return strings.HasPrefix(glob, "~/") || strings.Contains(names, "//") || strings.Contains(names, "/./") || strings.Contains(names, "/../")
}
