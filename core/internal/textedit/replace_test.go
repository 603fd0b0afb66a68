package textedit_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core/internal/textedit"
	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
)

func TestAnEditFollowsTheLineEndsWhereItGoes(t *testing.T) {
	for _, c := range []struct{ content, old, replacement, want string }{
		{"a\r\nb\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\n"},
		{"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"a\r\nb\nc\r\n", "b", "b\nB", "a\r\nb\nB\nc\r\n"},
		{"a\r\nb\r\n", "\nb", "", "a\r\n"},
		{"a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"},
		{"a\r\n", "a", "x\r\ny", "x\r\ny\r\n"},
	} {
		if got, err := replace(c.content, c.old, c.replacement, false, 100); got != c.want {
			t.Errorf("%q: got %q, %v; want %q", c, got, err, c.want)
		}
	}
}

func TestARefusedEditSaysWhere(t *testing.T) {
	const content = "func a() {\n\treturn 1\n}\nfunc b() {\n\treturn 1\n}\naaa\n"
	for old, want := range map[string]string{
		"return 1":                 "ambiguous: the old text matches at lines 2, 5;",
		"aa":                       "ambiguous: the old text matches at lines 7, 7;",
		"func b() {\n    return 1": `line 5, "\treturn 1", where old has "    return 1": only spaces`,
		"FUNC B() {":               "line 4, \"func b() {\", where old has \"FUNC B() {\": the letter case",
		"func a() {\r\n\treturn 1": "the line ends differ",
		"something else entirely":  "no line is like it",
	} {
		if _, err := replace(content, old, "x", false, 100); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", old, err, want)
		}
	}
	if _, err := replace("one\rtwo\r", "one\ntwo", "x", false, 100); err == nil || !strings.Contains(err.Error(), "CR alone") {
		t.Errorf("a file with old Mac line ends gave %v", err)
	}
	if _, err := replace(strings.Repeat("a", 1000), "a", strings.Repeat("b", 1<<20), true, 2<<20); !refusal.Is(err, refusal.TooLarge) {
		t.Errorf("a gigabyte of replacements gave %v", err)
	}
}

// checkReplace compares with the standard library on a file of LF, and demands the same edit of its CRLF twin.
func checkReplace(t *testing.T, content, old, replacement string) {
	got, err := replace(content, old, replacement, true, 1<<30)
	if strings.Contains(content+old+replacement, "\r") || old == "" {
		return
	}
	if want := strings.ReplaceAll(content, old, replacement); (err == nil) != strings.Contains(content, old) || err == nil && got != want {
		t.Fatalf("%q, %q → %q: got %q, %v", content, old, replacement, got, err)
	}
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	if twin, _ := replace(crlf(content), old, replacement, true, 1<<30); strings.Contains(content, "\n") && twin != crlf(got) {
		t.Fatalf("%q, %q → %q: got %q, want %q", crlf(content), old, replacement, twin, crlf(got))
	}
}

func randomText(random *rand.Rand, most int, pieces ...string) string {
	var out strings.Builder
	for range random.IntN(most + 1) {
		out.WriteString(pieces[random.IntN(len(pieces))])
	}
	return out.String()
}

func TestAnEditChangesNoOtherByte(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	some := func(most int) string { return randomText(random, most, "a", "b", "\n", "\n", "é", "\xff") }
	for range 20_000 {
		checkReplace(t, some(20), some(3), some(3))
	}
}

func FuzzReplace(f *testing.F) {
	f.Add("a\nb\r\r\n", "\nb", "c\n")
	f.Fuzz(checkReplace)
}

func replace(content, old, replacement string, all bool, limit int) (string, error) {
	// The mark lets text beyond ASCII in among bytes that are not UTF-8.
	file, err := text.Decode([]byte("\ufeff"+content), "")
	if err != nil {
		return "", err
	}
	edited := textedit.New(file, redact.Off())
	if _, err := edited.Replace(context.Background(), []textedit.Edit{{Old: old, New: replacement, All: all}}, limit); err != nil {
		return "", err
	}
	return edited.Text(), nil
}

// Many edits are searched for in another way than a few, and must come to the same.
func TestManyEditsAtOnceAreTheSameAsOneByOne(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	word := func() string { return strconv.Itoa(random.IntN(3000)) + randomText(random, 2, " ", "\n", "\r\n") }
	for range 150 {
		var content strings.Builder
		for range 2000 {
			content.WriteString(word())
		}
		var edits []textedit.Edit
		want, at := content.String(), 0
		var refused error
		for len(edits) < 20 && refused == nil {
			// Many an edit takes in a part of what the one before it wrote.
			if at += random.IntN(20) - 10; at < 0 || at > len(want)-40 || random.IntN(3) == 0 {
				at = random.IntN(len(want) - 40)
			}
			edit := textedit.Edit{Old: want[at : at+4+random.IntN(30)], New: randomText(random, 3, word(), "\n"), All: random.IntN(2) == 0}
			if random.IntN(2) == 0 {
				edit.Old = strings.ReplaceAll(edit.Old, "\r\n", "\n")
			}
			edits = append(edits, edit)
			if next, err := replace(want, edit.Old, edit.New, edit.All, 1<<20); err == nil {
				want = next
			} else {
				refused = err
			}
		}
		edited := textedit.New(&text.Editable{Text: content.String()}, redact.Off())
		if _, err := edited.Replace(t.Context(), edits, 1<<20); edited.Text() != want || fmt.Sprint(err) != fmt.Sprint(refused) {
			t.Fatalf("%+v: got %v, want %v", edits, err, refused)
		}
	}
}

func TestEditsThatMatchAllOverMayComeAmongManyOthers(t *testing.T) {
	var content, want strings.Builder
	var edits []textedit.Edit
	for n := range 30_000 {
		fmt.Fprintf(&content, "line <%d>\n", n)
		if n%1000 == 0 {
			edits = append(edits, textedit.Edit{Old: fmt.Sprintf("<%d>", n), New: "-"})
			want.WriteString("ROW -\n")
		} else {
			fmt.Fprintf(&want, "ROW <%d>\n", n)
		}
	}
	edits = slices.Insert(edits, 3, textedit.Edit{Old: "line", New: "row", All: true})
	edits = slices.Insert(edits, 20, textedit.Edit{Old: "row", New: "ROW", All: true})
	edited := textedit.New(&text.Editable{Text: content.String()}, redact.Off())
	if made, err := edited.Replace(t.Context(), edits, 1<<20); made != len(edits) || edited.Text() != want.String() {
		t.Errorf("%d edits were made: %v", made, err)
	}
}

func BenchmarkEditsToALargeFile(b *testing.B) {
	var content strings.Builder
	for n := 0; content.Len() < 10<<20; n++ {
		fmt.Fprintf(&content, "\tsettings.value_%07d = compute(%d)\r\n", n, n)
	}
	for _, count := range []int{1, 1000} {
		var edits []textedit.Edit
		for n := range count {
			edits = append(edits, textedit.Edit{Old: fmt.Sprintf("settings.value_%07d =", n*200), New: "\n_ ="})
		}
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			for b.Loop() {
				if _, err := textedit.New(&text.Editable{Text: content.String()}, redact.Off()).Replace(b.Context(), edits, 20<<20); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
