package porttest

import (
	"context"
	"reflect"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/ports"
)

// Owner plays the person behind an approver. It waits until a question is put,
// answers it with the decision, and returns what it was shown.
type Owner func(t *testing.T, decision ports.Decision) ports.Proposal

// Approver checks what the dispatcher relies on in a [ports.Approver]. Whether
// an approver remembers grants, or an answer that comes late, is not checked.
func Approver(t *testing.T, open func(t *testing.T) (ports.Approver, Owner)) {
	t.Helper()
	proposal := ports.Proposal{
		Client: "claude", Project: "shop", Root: "/code/shop", Tool: "run_task", Summary: "Run <b>test</b>",
		Digest: "d1", Subject: "task test", Diff: "+\u202e\n", Command: []string{"go", "", "a b"}, Confinement: "full",
		ChangedFiles: []string{"a.go"}, Details: []string{"Time limit: 1m"}, Input: "yes\n", Picture: []byte("\x89PNG"),
	}
	answered := func(t *testing.T, approver ports.Approver, owner Owner, decision ports.Decision) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var verdict ports.Verdict
		done := make(chan error, 1)
		go func() {
			var err error
			verdict, err = approver.Approve(ctx, proposal)
			done <- err
		}()
		if shown := owner(t, decision); !reflect.DeepEqual(shown, proposal) {
			t.Errorf("the owner saw %+v, want %+v", shown, proposal)
		}
		if err := <-done; err != nil || verdict.Decision != decision {
			t.Fatalf("Approve = %+v, %v; want decision %d", verdict, err, decision)
		}
		if verdict.Done != nil {
			verdict.Done(ports.Outcome{})
		}
	}
	unanswered := func(t *testing.T, approver ports.Approver, asked ports.Proposal) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		if verdict, err := approver.Approve(ctx, asked); err != nil || verdict.Decision != ports.Undecided {
			t.Errorf("Approve(%+v) = %+v, %v; want Undecided and no error", asked, verdict, err)
		}
	}

	t.Run("silence allows nothing", func(t *testing.T) {
		approver, _ := open(t)
		unanswered(t, approver, proposal)
	})
	t.Run("a denial reaches the call", func(t *testing.T) {
		approver, owner := open(t)
		answered(t, approver, owner, ports.Denied)
	})
	t.Run("once is once", func(t *testing.T) {
		approver, owner := open(t)
		answered(t, approver, owner, ports.AllowedOnce)
		unanswered(t, approver, proposal)
	})
	t.Run("a grant covers no other client, folder or subject", func(t *testing.T) {
		approver, owner := open(t)
		answered(t, approver, owner, ports.Granted)
		for _, alter := range []func(*ports.Proposal){
			func(p *ports.Proposal) { p.Client = "other" },
			func(p *ports.Proposal) { p.Project = "other" },
			func(p *ports.Proposal) { p.Root = "/other/shop" },
			func(p *ports.Proposal) { p.Subject = ports.FileChanges },
			func(p *ports.Proposal) { p.Subject = "" },
		} {
			other := proposal
			alter(&other)
			unanswered(t, approver, other)
		}
	})
}
