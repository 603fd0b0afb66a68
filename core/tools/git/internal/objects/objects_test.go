package objects_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/objects"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

func TestGitVerifiesAPack(t *testing.T) {
	testkit.Program(t, "git")
	for _, format := range []objects.Format{objects.SHA1, objects.SHA256} {
		folder := t.TempDir()
		body, err := os.Create(filepath.Join(folder, "body"))
		testkit.Must(t, err)
		defer body.Close()
		pack := objects.NewPack(format, body)
		for _, size := range []int{0, 15, 16, 2047, 2048, 100_000} {
			content := strings.Repeat("x", size)
			if id, err := pack.Add(objects.Blob, strings.NewReader(content), int64(size)); err != nil || id != format.ID(objects.Blob, content) {
				t.Errorf("%d bytes gave %s, %v", size, id, err)
			}
		}
		var data, index bytes.Buffer
		testkit.Must(t, errors.Join(pack.WriteData(&data), pack.WriteIndex(&index)))
		testkit.Must(t, os.WriteFile(filepath.Join(folder, "p.pack"), data.Bytes(), 0o600))
		testkit.Must(t, os.WriteFile(filepath.Join(folder, "p.idx"), index.Bytes(), 0o600))
		verify := exec.CommandContext(t.Context(), "git", "index-pack", "--object-format="+string(format), "--verify", "p.pack")
		verify.Dir = folder
		if output, err := verify.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", format, err, output)
		}
		if _, err := pack.Add(objects.Blob, strings.NewReader("short"), 6); !refusal.Is(err, refusal.Conflict) {
			t.Errorf("content that shrank gave %v", err)
		}
	}
}
