package text

import (
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// alignedLines bounds each side of a block that is searched for unchanged lines, which keeps the time linear.
const alignedLines = 250

// Diff returns a unified diff of a file, or "" if nothing differs.
func Diff(name, before, after string) string {
	// This is the anchored diff, which stays near linear on any input. Its first line repeats the names.
	_, unified, _ := strings.Cut(string(diff.Diff("a/"+name, []byte(before), "b/"+name, []byte(after))), "\n")
	return Valid(refine(unified))
}

// refine turns the lines that a block both removes and adds into context. The anchored diff matches only
// around lines that are unique in the file, so an edit among repeated lines would be lost in a block of unchanged ones.
func refine(unified string) string {
	var out strings.Builder
	out.Grow(len(unified))
	var removed, added []string
	for inHunk := false; unified != ""; {
		var line string
		line, unified = cutDiffLine(unified)
		switch {
		case inHunk && line[0] == '-':
			removed = append(removed, line[1:])
		case inHunk && line[0] == '+':
			added = append(added, line[1:])
		default:
			align(&out, removed, added)
			removed, added, inHunk = removed[:0], added[:0], inHunk || line[0] == '@'
			out.WriteString(line)
		}
	}
	align(&out, removed, added)
	return out.String()
}

// cutDiffLine keeps the remark on a missing line end with its line.
func cutDiffLine(unified string) (line, rest string) {
	end := strings.IndexByte(unified, '\n') + 1
	if strings.HasPrefix(unified[end:], `\`) {
		end += strings.IndexByte(unified[end:], '\n') + 1
	}
	return unified[:end], unified[end:]
}

// align writes a block with its longest common subsequence as context.
func align(out *strings.Builder, removed, added []string) {
	write := func(sign byte, lines ...string) {
		for _, line := range lines {
			out.WriteByte(sign)
			out.WriteString(line)
		}
	}
	var i, j int
	if n, m := len(removed), len(added); min(n, m) > 0 && max(n, m) <= alignedLines {
		// The cell for i and j holds how many lines removed[i:] and added[j:] have in common.
		table := make([]uint8, (n+1)*(m+1))
		common := func(i, j int) uint8 { return table[i*(m+1)+j] }
		for i := n - 1; i >= 0; i-- {
			for j := m - 1; j >= 0; j-- {
				if removed[i] == added[j] {
					table[i*(m+1)+j] = common(i+1, j+1) + 1
				} else {
					table[i*(m+1)+j] = max(common(i+1, j), common(i, j+1))
				}
			}
		}
		for common(i, j) > 0 {
			switch {
			case removed[i] == added[j]:
				write(' ', removed[i])
				i, j = i+1, j+1
			case common(i+1, j) >= common(i, j+1):
				write('-', removed[i])
				i++
			default:
				write('+', added[j])
				j++
			}
		}
	}
	write('-', removed[i:]...)
	write('+', added[j:]...)
}
