package desktop

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

// The owner has to read all of the input.
const (
	mostCharacters = 4000
	mostKeys       = 50
)

// typed returns the strokes that type a text.
func typed(text string) (strokes []ports.Stroke, err error) {
	switch count := utf8.RuneCountInString(text); {
	case count == 0:
		return nil, refusal.New(refusal.InvalidArgument, "text is empty; give what to type")
	case count > mostCharacters:
		return nil, refusal.New(refusal.TooLarge, "text is over %d characters; type less at once", mostCharacters)
	}
	for _, character := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch {
		case character == '\n' || character == '\r':
			strokes = append(strokes, ports.Stroke{Key: "enter"})
		case character == '\t':
			strokes = append(strokes, ports.Stroke{Key: "tab"})
		case unicode.IsControl(character):
			return nil, refusal.New(refusal.InvalidArgument, "text holds the control character %U; use desktop_press for keys", character)
		default:
			strokes = append(strokes, ports.Stroke{Character: character})
		}
	}
	return strokes, nil
}

// pressed returns the strokes for keys like ctrl+s.
func pressed(keys []string) ([]ports.Stroke, error) {
	if len(keys) == 0 || len(keys) > mostKeys {
		return nil, refusal.New(refusal.InvalidArgument, "keys must name between 1 and %d keys", mostKeys)
	}
	strokes := make([]ports.Stroke, len(keys))
	for i, written := range keys {
		var known bool
		if strokes[i], known = parseKey(written); !known {
			return nil, refusal.New(refusal.InvalidArgument,
				"%.40q is not a key; after any of ctrl+, alt+ and shift+, name a letter, a digit or one of: %s", written, ports.KeyNames)
		}
		if leavesWindow(strokes[i]) {
			return nil, refusal.New(refusal.Protected,
				"%s goes to the system or another program, not to the window; use desktop_focus to change windows", spell(strokes[i]))
		}
	}
	return strokes, nil
}

// parseKey knows no Windows key, since the system takes nearly every combination with it.
func parseKey(written string) (stroke ports.Stroke, known bool) {
	modifiers := map[string]*bool{"ctrl": &stroke.Ctrl, "alt": &stroke.Alt, "shift": &stroke.Shift}
	for part := range strings.SplitSeq(strings.ToLower(written), "+") {
		part = strings.TrimSpace(part)
		if stroke.Key != "" || part == "" {
			return stroke, false
		}
		if modifier := modifiers[part]; modifier != nil {
			*modifier = true
		} else {
			stroke.Key = part
		}
	}
	plain := len(stroke.Key) == 1 && strings.Contains("abcdefghijklmnopqrstuvwxyz0123456789", stroke.Key)
	return stroke, plain || slices.Contains(strings.Fields(ports.KeyNames), stroke.Key)
}

// leavesWindow is true of the keys that switch windows or open the Start menu, and of ctrl+alt, which starts shortcuts.
func leavesWindow(stroke ports.Stroke) bool {
	return stroke.Ctrl && stroke.Alt || stroke.Alt && stroke.Key == "tab" || (stroke.Alt || stroke.Ctrl) && stroke.Key == "escape"
}

func pastes(stroke ports.Stroke) bool {
	return stroke.Ctrl && stroke.Key == "v" || stroke.Shift && stroke.Key == "insert"
}

// spell is a stroke's name as the owner reads it.
func spell(stroke ports.Stroke) string {
	name := stroke.Key
	if stroke.Shift {
		name = "shift+" + name
	}
	if stroke.Alt {
		name = "alt+" + name
	}
	if stroke.Ctrl {
		name = "ctrl+" + name
	}
	return name
}
