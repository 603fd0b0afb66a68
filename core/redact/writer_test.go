package redact_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core/redact"
)

func written(text string, piece int) string {
	var out strings.Builder
	r := redact.NewWriter(&out, "open sesame", "open sesame and more", "true", "hunter2hunter2")
	for part := range slices.Chunk([]byte(text), piece) {
		_, _ = r.Write(part)
	}
	_ = r.Close()
	return out.String()
}

func TestCredentialsAreRedactedHoweverOutputIsSplit(t *testing.T) {
	random, key := strings.Repeat("aB3", 12), "PRIVATE KEY-----"
	long := strings.Repeat("word ", 6553)
	for text, want := range map[string]string{
		"a open sesame b\nhunter2hunter2": "a [redacted] b\n[redacted]",
		"open sesame and more, true":      "[redacted], true",
		"t=ghp_" + random + " x":          "t=ghp_[redacted] x",
		"hka_0123456789ab_" + random:      "hka_[redacted]",
		"Authorization: Bearer " + random: "Authorization: Bearer [redacted]",
		"postgres://me:p%40ss@db:5432/x":  "postgres://me:[redacted]@db:5432/x",
		long + "hunter2hunter2 z":         long + "[redacted] z",
		"-----BEGIN " + key + "\r\n" + random + "\r\nb==\r\n-----END " + key + "\nok": "-----BEGIN " + key + "\r\n[redacted]\r\n[redacted]\r\n-----END " + key + "\nok",
		`"-----BEGIN ` + key + `\n` + random + `\nb==\n-----END"`:                     `"-----BEGIN ` + key + `\n[redacted]\n-----END"`,
	} {
		for _, piece := range []int{1, 7, len(text)} {
			if got := written(text, piece); got != want {
				t.Errorf("in pieces of %d: got %.200q, want %.200q", piece, got, want)
			}
		}
	}
}

func TestOrdinaryOutputIsNotRedacted(t *testing.T) {
	text := "npm_config_user_agent=x task-0123456789abcdef0123 http://localhost:8080/a@b ssh://git@host:22\nBearer authentication"
	if got := written(text, 5); got != text {
		t.Errorf("got %q", got)
	}
}

func FuzzRedactor(f *testing.F) {
	f.Add("a://b:c@d sk-aaaaaaaaaaaaaaaa1 PRIVATE KEY-----\\n", uint8(3))
	f.Fuzz(func(t *testing.T, text string, piece uint8) {
		if len(text) > longLine {
			return
		}
		if got := written(text+"open sesame", int(piece)+1); strings.Contains(got, "open sesame") {
			t.Errorf("the secret shows in %q", got)
		}
	})
}

const longLine = 16 << 10

func TestASecretIsMaskedWhereverAVeryLongLineIsSplit(t *testing.T) {
	token := strings.Repeat("aB3", 12)
	for secret, masked := range map[string]string{
		"Bearer " + token + " ":         "Bearer [redacted] ",
		`"authToken":"` + token + `",`:  `"authToken":"[redacted]",`,
		"open sesame and more ":         "[redacted] ",
		"t=ghp_" + token + "&":          "t=ghp_[redacted]&",
		"mysql://app:k9,x;z" + "@db/x ": "mysql://app:[redacted]@db/x ",
	} {
		for _, piece := range []int{997, 4099} {
			if got := written(strings.Repeat(secret, 8000), piece); got != strings.Repeat(masked, 8000) {
				t.Errorf("in pieces of %d, %d of 8000 became %q", piece, strings.Count(got, masked), masked)
			}
		}
	}
}
