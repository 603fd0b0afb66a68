package update_test

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path"
	"runtime"
	"strings"
	"testing"

	"aead.dev/minisign"

	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/internal/update"
)

func fileName(product, version string) string {
	name := product + "_" + version + "_" + runtime.GOOS + "_" + runtime.GOARCH
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}

// release is the files at the release location.
type release map[string]string

func signed(key minisign.PrivateKey, name string) release {
	const program = "the new program"
	list := fmt.Sprintf("%x  %s\n%x  %s.tar.gz\n", sha256.Sum256([]byte(program)), name, sha256.Sum256(nil), name)
	return release{name: program, "checksums.txt": list, "checksums.txt.minisig": string(minisign.Sign(key, []byte(list)))}
}

func (r release) with(name, content string) release {
	r[name] = content
	return r
}

func (r release) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	content, found := r[path.Base(request.URL.Path)]
	if target, moved := strings.CutPrefix(content, "moved to "); moved {
		http.Redirect(w, request, target, http.StatusFound)
	} else if !found {
		http.NotFound(w, request)
	}
	fmt.Fprint(w, content)
}

func TestOnlyANewerReleaseWithTheRightNameAndSignatureIsInstalled(t *testing.T) {
	public, key, err := minisign.GenerateKey(rand.Reader)
	testkit.Must(t, err)
	_, otherKey, err := minisign.GenerateKey(rand.Reader)
	testkit.Must(t, err)
	newer, older := fileName("hostkeep", "1.10.0"), fileName("hostkeep", "1.2.0")
	relabelled := signed(key, older)
	relabelled.with(newer, relabelled[older]).with("checksums.txt", strings.ReplaceAll(relabelled["checksums.txt"], older, newer))

	for name, c := range map[string]struct {
		release release
		refusal string
	}{
		"newer":           {signed(key, newer), ""},
		"the same":        {signed(key, fileName("hostkeep", "1.9.0")), "up to date"},
		"older":           {signed(key, older), "older than this build"},
		"older, renamed":  {relabelled, "not signed"},
		"tampered":        {signed(key, newer).with(newer, "another program"), "signed checksum"},
		"another's key":   {signed(otherKey, newer), "not signed"},
		"no signature":    {signed(key, newer).with("checksums.txt.minisig", ""), "not signed"},
		"another edition": {signed(key, fileName("hostkeep-pilot", "1.10.0")), "exactly one file named"},
		"another system":  {signed(key, "hostkeep_1.10.0_plan9_mips"), "exactly one file named"},
		"sent elsewhere":  {signed(key, newer).with(newer, "moved to https://docs.example.com/x"), "address_refused"},
		"sent to HTTP":    {signed(key, newer).with(newer, "moved to http://example.com/x"), "address_refused"},
	} {
		t.Run(name, func(t *testing.T) {
			w := testkit.New(t)
			w.Put("hostkeep", "the old program")
			testkit.Must(t, os.Chmod(w.Path("hostkeep"), 0o750))
			before, _ := os.Stat(w.Path("hostkeep"))
			web, _ := w.Web(c.release)
			source := update.Source{Web: web, Location: "https://example.com/latest", PublicKey: public.String(), Product: "hostkeep", Version: "v1.9.0"}

			outcome, want := install(t, source, w.Path("hostkeep")), "the old program"
			if c.refusal == "" {
				want = "the new program"
			}
			after, _ := os.Stat(w.Path("hostkeep"))
			if left := testkit.Snapshot(t, w.Root); !strings.Contains(outcome, c.refusal) || len(left) != 1 || left["hostkeep"] != want || after.Mode() != before.Mode() {
				t.Errorf("it said %q and left %q with mode %v", outcome, left, after.Mode())
			}
		})
	}
}

func install(t *testing.T, source update.Source, installed string) (outcome string) {
	release, err := source.Newer(t.Context())
	if err == nil && release == nil {
		return "up to date"
	}
	if err == nil {
		err = source.Install(t.Context(), release, installed)
	}
	return fmt.Sprint(err)
}
