package remotetest

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/adapters/journal"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/exports"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

func withExports() object { return object{"modules": object{"exports": true}} }

// export returns a link's path.
func (s *server) export(key, path string) string {
	s.t.Helper()
	link, ours := strings.CutPrefix(s.fact(s.call(key, "export_file", object{"path": path}), "url"), s.url)
	if !ours {
		s.t.Fatalf("the link is %s", link)
	}
	return link
}

func TestALinkWorksOnceAsAnAttachmentAndIsRecordedWithoutItsToken(t *testing.T) {
	s := serve(t, withExports())
	name, content := "out/rep;ort ü%.html", strings.Repeat("<p>0123456789", 100_000)
	s.Put(name, content)
	link := s.export(s.newKey("laptop", "exports"), name)
	s.expect(s.send("HEAD", link, ""), http.StatusOK, "")
	s.expect(s.send("POST", link, ""), http.StatusMethodNotAllowed, "")

	var served atomic.Int32
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			if got := s.send("GET", link, ""); got.status != http.StatusNotFound {
				served.Add(1)
				kind, params, _ := mime.ParseMediaType(got.header.Get("Content-Disposition"))
				if got.body != content || kind != "attachment" || params["filename"] != "rep;ort ü%.html" || got.header.Get("Content-Type") != "application/octet-stream" {
					t.Errorf("the download has %d bytes and %v", len(got.body), got.header)
				}
			}
		})
	}
	all.Wait()
	if recorded := s.events("download"); served.Load() != 1 || len(recorded) != 1 || recorded[0].Client != "laptop" || len(recorded[0].Paths) != 1 {
		t.Errorf("it was served %d times, and recorded as %+v", served.Load(), recorded)
	}
	for name, stored := range testkit.Snapshot(t, s.State) {
		if strings.Contains(stored, strings.TrimPrefix(link, exports.Route)) {
			t.Errorf("%s holds the token", name)
		}
	}
}

func TestExportNeedsTheModuleTheScopeAndHTTP(t *testing.T) {
	off := serve(t, nil)
	off.expect(off.call(off.newKey("laptop", "exports"), "export_file", object{"path": "a"}), http.StatusOK, "no such tool")
	s := serve(t, withExports())
	s.Put("a", "A")
	s.expect(s.call(s.newKey("reader"), "export_file", object{"path": "a"}), http.StatusOK, "denied:")
	local := s.Open()
	if local.Refused(refusal.Unavailable, "export_file", object{"path": "a"}); local.Offers("export_file") {
		t.Error("it is offered to a client that has no address")
	}
}

func TestTheWallsHoldWhenALinkIsMadeAndWhenItIsUsed(t *testing.T) {
	s := serve(t, withExports())
	key := s.newKey("laptop", "exports")
	s.Put(".env", testkit.Secret)
	s.Put("out/secret.txt", "A")
	for path, code := range map[string]string{".env": "hidden:", "../outside/secret.txt": "invalid_path:", "out": "not_a_file:", "none": "not_found:"} {
		s.expect(s.call(key, "export_file", object{"path": path}), http.StatusOK, code)
	}
	link := s.export(key, "out/secret.txt")
	testkit.Must(t, os.RemoveAll(s.Path("out")))
	fixture.FolderLink(t, s.Outside, s.Path("out"))
	s.expect(s.send("GET", link, ""), http.StatusGone, "no longer there")
	if recorded := s.events("download"); len(recorded) != 1 || recorded[0].Outcome != string(refusal.LinkRefused) {
		t.Errorf("it was recorded as %+v", recorded)
	}
}

func TestALinkEndsWithItsTimeOrItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serveInBubble(t, withExports())
		s.Put("empty", "")
		key, revoked := s.newKey("laptop", "exports"), s.newKey("lost", "exports")
		early, late, lost := s.export(key, "empty"), s.export(key, "empty"), s.export(revoked, "empty")
		testkit.Must(t, s.keeper.Keys().Revoke(t.Context(), "lost"))
		s.newKey("lost", "exports")
		s.expect(s.send("GET", lost, ""), http.StatusNotFound, "")
		time.Sleep(10*time.Minute - time.Second)
		s.expect(s.send("GET", early, ""), http.StatusOK, "")
		time.Sleep(time.Second)
		s.expect(s.send("GET", late, ""), http.StatusNotFound, "")
	})
}

func TestUnusedLinksAreLimitedForEachClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serveInBubble(t, withExports())
		s.Put("a", "A")
		key := s.newKey("laptop", "exports")
		for range 100 {
			s.export(key, "a")
		}
		s.expect(s.call(key, "export_file", object{"path": "a"}), http.StatusOK, "busy:")
		s.export(s.newKey("other", "exports"), "a")
		time.Sleep(10 * time.Minute)
		s.export(key, "a")
	})
}

func TestRevocationCutsADownloadShort(t *testing.T) {
	s := serve(t, withExports())
	s.Put("big", "")
	testkit.Must(t, os.Truncate(s.Path("big"), 256<<20))
	request, err := http.NewRequestWithContext(t.Context(), "GET", s.url+s.export(s.newKey("laptop", "exports"), "big"), nil)
	testkit.Must(t, err)
	download, err := http.DefaultTransport.RoundTrip(request)
	testkit.Must(t, err)
	defer download.Body.Close()
	testkit.Must(t, s.keeper.Keys().Revoke(t.Context(), "laptop"))
	for ; err == nil; time.Sleep(10 * time.Millisecond) {
		_, err = io.CopyN(io.Discard, download.Body, 256<<10)
	}
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("the download ended with %v", err)
	}
}

type failingJournal struct {
	ports.Journal
	full atomic.Bool
}

func (j *failingJournal) Append(day string, line []byte) (ports.Position, error) {
	if j.full.Load() {
		return ports.Position{}, errors.New("the disk is full")
	}
	return j.Journal.Append(day, line)
}

func TestWithNoJournalNothingIsHandedOutButKeysCanBeRevoked(t *testing.T) {
	days, err := journal.Open(filepath.Join(t.TempDir(), "journal"))
	testkit.Must(t, err)
	t.Cleanup(func() { _ = days.Close() })
	failing := &failingJournal{Journal: days}
	s := serve(t, withExports(), hostkeep.Options{Journal: failing})
	s.Put("a", "content")
	key, lost := s.newKey("laptop", "exports"), s.newKey("lost", core.ScopeRead)
	link := s.export(key, "a")

	failing.full.Store(true)
	s.expect(s.call(key, "export_file", object{"path": "a"}), http.StatusOK, "journal_unavailable:")
	s.expect(s.send("GET", link, ""), http.StatusServiceUnavailable, "cannot be recorded")
	if _, _, err := s.keeper.Keys().Create(t.Context(), keys.Spec{Name: "unrecorded"}); err == nil {
		t.Error("a key was made with no record")
	}
	testkit.Must(t, s.keeper.Keys().Revoke(t.Context(), "lost"))
	s.expect(s.call(lost, "list_projects", nil), http.StatusUnauthorized, "")
	failing.full.Store(false)
	s.expect(s.send("GET", link, ""), http.StatusOK, "content")
}
