package notify_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/notify"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

func TestABurstOfRequestsRingsOnceWithNoContentAndBlocksNothing(t *testing.T) {
	posts, release := make(chan string, 10), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		dump, _ := httputil.DumpRequest(r, true)
		posts <- string(dump)
		<-release
	}))
	defer server.Close()
	w := testkit.New(t)
	w.Configure(testkit.Map{"approval_wait": "1ms", "notify_url": server.URL + "/topic"}, testkit.Map{"approval": "ask"})
	client := w.Open()
	for _, path := range []string{"private-a", "private-b"} {
		client.Refused(refusal.ApprovalRequired, "write_file", testkit.Map{"path": path, "content": "private"})
	}
	close(release)
	post := <-posts
	testkit.Must(t, client.Keeper.Close())
	if len(posts) > 0 || !strings.HasPrefix(post, "POST /topic ") || !strings.Contains(post, "A request waits") {
		t.Errorf("%d more posts followed %s", len(posts), post)
	}
	for _, word := range []string{"private", "demo", "tester", "write_file"} {
		if strings.Contains(post, word) {
			t.Errorf("the notice holds %q", word)
		}
	}
}

func TestAFailedNoticeIsReportedWithoutItsTopic(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"refused":    func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) },
		"redirected": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/elsewhere", http.StatusFound) },
		"dropped":    func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		server := httptest.NewServer(handler)
		reported := io.EOF
		notifier := notify.New(func(err error) { reported = err })
		notifier.Notify(server.URL + "/secret-topic")
		testkit.Must(t, notifier.Close())
		server.Close()
		if text := reported.Error(); !strings.HasPrefix(text, "notify_url") || strings.Contains(text, "secret-topic") {
			t.Errorf("%s: reported %q", name, text)
		}
	}
}

func TestAWrongAddressStopsStartUp(t *testing.T) {
	w := testkit.New(t)
	_, err := hostkeep.Open(t.Context(), hostkeep.Config{StateDir: w.State, NotifyURL: "ntfy.example.com/topic"}, hostkeep.Options{})
	if err == nil || !strings.Contains(err.Error(), "notify_url") {
		t.Errorf("Open = %v", err)
	}
}
