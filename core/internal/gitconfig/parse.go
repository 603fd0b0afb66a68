// Package gitconfig reads git's configuration without starting git: parse.go reads one file,
// include.go follows its includes, and hooks.go finds the places that decide which hooks git runs.
package gitconfig

import (
	"slices"
	"strings"
)

// A Setting is one line of git's configuration. Section and Name are in lower case.
type Setting struct{ Section, Subsection, Name, Value string }

// Settings are in the order in which git reads them: the last one holds.
type Settings []Setting

// Get returns the value of a setting that has no subsection, or "".
func (all Settings) Get(section, name string) string {
	for _, s := range slices.Backward(all) {
		if s.Section == section && s.Subsection == "" && s.Name == name {
			return s.Value
		}
	}
	return ""
}

// IsTrue reads a value as a boolean.
func IsTrue(value string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(value))
}

// Parse reads one file. It passes over a line that git would refuse, and then reports that the file is not valid.
func Parse(text string) (all Settings, valid bool) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	var s Setting
	valid = true
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimLeft(text, " \t\r\n") {
		switch text[0] {
		case '#', ';':
			_, text, _ = strings.Cut(text, "\n")
		case '[':
			var header string
			s.Section, header = cutWord(text[1:])
			// A setting may follow on the header's own line.
			s.Subsection, text = cutValue(header, ']')
			valid = valid && strings.HasSuffix(strings.TrimSuffix(header, text), "]")
			if strings.HasPrefix(header, ".") {
				s.Subsection = strings.ToLower(strings.TrimPrefix(s.Subsection, "."))
			}
		default:
			s.Name, text = cutWord(text)
			value, assigned := strings.CutPrefix(strings.TrimLeft(text, " \t"), "=")
			s.Value, text = cutValue(value, '\n')
			valid = valid && s.Name != "" && (assigned || s.Value == "")
			if !assigned {
				s.Value = "true"
			}
			all = append(all, s)
		}
	}
	return all, valid
}

func cutWord(text string) (lowered, rest string) {
	rest = strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	})
	return strings.ToLower(text[:len(text)-len(rest)]), rest
}

// cutValue reads up to end or the line's end, through quotes, escapes and a comment.
func cutValue(text string, end byte) (value, rest string) {
	var out []byte
	// kept leaves out the spaces at the end that were not quoted.
	quoted, kept := false, 0
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '\n' || b == end && !quoted:
			return string(out[:kept]), text[i+1:]
		case b == '"':
			quoted, kept = !quoted, len(out)
		case b == '\\' && i+1 < len(text):
			i++
			out = append(out, unescaped(text[i])...)
			kept = len(out)
		case quoted || !strings.ContainsRune(" \t#;", rune(b)):
			out = append(out, b)
			kept = len(out)
		case b == '#' || b == ';':
			_, rest, _ = strings.Cut(text[i:], "\n")
			return string(out[:kept]), rest
		case len(out) > 0:
			out = append(out, b)
		}
	}
	return string(out[:kept]), ""
}

func unescaped(b byte) string {
	switch b {
	case '\n':
		return ""
	case 'n':
		return "\n"
	case 't':
		return "\t"
	case 'b':
		return "\b"
	}
	return string([]byte{b})
}
