package approval_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/adapters/journal"
	"github.com/hostkeep/hostkeep/adapters/statedir"
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/audittrail"
	"github.com/hostkeep/hostkeep/ports"
	"github.com/hostkeep/hostkeep/ports/porttest"
)

// fixture is two queues that share nothing but a state folder, as two processes would.
type fixture struct {
	*testing.T
	server, console *approval.Queue
	store           ports.Store
	journal         *failingJournal
	log             *audit.Log

	mu       sync.Mutex
	ahead    time.Duration
	arrivals int
}

// failingJournal takes no records while full is set.
type failingJournal struct {
	*journal.Journal
	full atomic.Bool
}

func (j *failingJournal) Append(day string, line []byte) (ports.Position, error) {
	if j.full.Load() {
		return ports.Position{}, errors.New("no space left")
	}
	return j.Journal.Append(day, line)
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f, folder := &fixture{T: t}, t.TempDir()
	open := func() *approval.Queue {
		store, err := statedir.Open(folder)
		f.must(err)
		t.Cleanup(func() { _ = store.Close() })
		f.store = store
		return approval.NewQueue(approval.Options{
			Store:   store,
			Log:     func() *audit.Log { return f.log },
			Arrived: func() { f.locked(func() { f.arrivals++ }) },
			Now: func() (now time.Time) {
				f.locked(func() { now = time.Now().Add(f.ahead) })
				return now
			},
		})
	}
	f.server, f.console = open(), open()
	days, err := journal.Open(filepath.Join(folder, "journal"))
	f.must(err)
	f.journal = &failingJournal{Journal: days}
	f.log = audit.NewLog(f.journal, f.store, "a", time.Now, func(error) {})
	t.Cleanup(func() { _ = errors.Join(f.log.Close(), days.Close()) })
	return f
}

func (f *fixture) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) pass(d time.Duration) { f.locked(func() { f.ahead += d }) }

func (f *fixture) try(p ports.Proposal) (ports.Verdict, error) {
	ctx, cancel := context.WithTimeout(f.Context(), 0)
	defer cancel()
	verdict, err := f.server.Approve(ctx, p)
	if verdict.Done != nil {
		verdict.Done(ports.Outcome{})
	}
	return verdict, err
}

// ask does not wait, and returns the request's id.
func (f *fixture) ask(p ports.Proposal, want ports.Decision) string {
	f.Helper()
	verdict, err := f.try(p)
	if err != nil || verdict.Decision != want {
		f.Fatalf("Approve = %+v, %v; want decision %d", verdict, err, want)
	}
	return verdict.Request
}

func (f *fixture) answer(p ports.Proposal, choice approval.Choice) string {
	f.Helper()
	id := f.ask(p, ports.Undecided)
	f.must(f.console.Decide(id, choice))
	return id
}

func (f *fixture) wantEvents(want ...string) {
	f.Helper()
	var events []string
	for record := range audittrail.Select(f.Context(), f.journal, audittrail.Filter{}) {
		events = append(events, record.Event)
	}
	if !slices.Equal(events, want) {
		f.Errorf("events = %v, want %v", events, want)
	}
}

func (f *fixture) requests() []approval.Request {
	f.Helper()
	overview, err := f.console.Overview()
	f.must(err)
	return overview.Requests
}

func (f *fixture) wantStates(want ...string) {
	f.Helper()
	var states []string
	for _, request := range f.requests() {
		states = append(states, request.State)
	}
	if !slices.Equal(states, want) {
		f.Errorf("states = %v, want %v", states, want)
	}
}

// wait makes a call that stays until it is answered or cancelled, and returns once it is waiting.
func (f *fixture) wait(p ports.Proposal) (id string, cancel func(), verdict <-chan ports.Verdict) {
	ctx, cancel := context.WithCancel(f.Context())
	answered := make(chan ports.Verdict, 1)
	go func() {
		verdict, _ := f.server.Approve(ctx, p)
		answered <- verdict
	}()
	for ; ; time.Sleep(time.Millisecond) {
		for _, request := range f.requests() {
			if request.State == "waiting" && request.CallWaits {
				return request.ID, cancel, answered
			}
		}
	}
}

func edit(digest string) ports.Proposal {
	return ports.Proposal{Client: "claude", Project: "shop", Root: "/shop", Tool: "edit_file", Digest: digest, Subject: ports.FileChanges, Diff: "+" + digest}
}

func TestQueueIsAnApprover(t *testing.T) {
	porttest.Approver(t, func(t *testing.T) (ports.Approver, porttest.Owner) {
		f := newFixture(t)
		return f.server, func(t *testing.T, decision ports.Decision) ports.Proposal {
			for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
				overview, err := f.console.Overview()
				if f.must(err); len(overview.Requests) > 0 {
					id := overview.Requests[0].ID
					shown, err := f.console.Proposal(id)
					f.must(err)
					f.must(f.console.Decide(id, map[ports.Decision]approval.Choice{ports.Denied: approval.Deny, ports.AllowedOnce: approval.Once, ports.Granted: approval.Hour}[decision]))
					return shown
				}
			}
			t.Fatal("no request arrived")
			return ports.Proposal{}
		}
	})
}

func TestTheSameCallJoinsAndALateAnswerIsKeptForIt(t *testing.T) {
	f := newFixture(t)
	first := f.ask(edit("a"), ports.Undecided)
	if again := f.answer(edit("a"), approval.Once); again != first || f.arrivals != 1 {
		t.Errorf("requests %s and %s, %d arrivals; want one", first, again, f.arrivals)
	}
	f.ask(edit("changed"), ports.Undecided)
	f.ask(edit("a"), ports.AllowedOnce)
	if f.ask(edit("a"), ports.Undecided) == first {
		t.Error("a spent request was joined")
	}
	f.wantEvents("asked", "allowed_once", "asked", "asked")
}

func TestOfCallsThatWaitTogetherOneRuns(t *testing.T) {
	f := newFixture(t)
	id := f.ask(edit("a"), ports.Undecided)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	const callers = 8
	decisions := make(chan ports.Decision, callers)
	for range callers {
		go func() {
			verdict, _ := f.server.Approve(ctx, edit("a"))
			if verdict.Done != nil {
				verdict.Done(ports.Outcome{})
			}
			decisions <- verdict.Decision
		}()
	}
	time.Sleep(50 * time.Millisecond)
	f.must(f.console.Decide(id, approval.Once))
	// A caller that was slow to start asks anew, and waits until this.
	defer time.AfterFunc(3*time.Second, cancel).Stop()
	allowed := 0
	for range callers {
		if <-decisions != ports.Undecided {
			allowed++
		}
	}
	if allowed != 1 {
		t.Errorf("%d calls were allowed, want 1", allowed)
	}
}

func TestACancelledCallLeavesTheAnswer(t *testing.T) {
	f := newFixture(t)
	f.answer(edit("a"), approval.Once)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := f.server.Approve(ctx, edit("a"))
	f.must(err)
	f.ask(edit("a"), ports.AllowedOnce)
}

func TestRequestsAndAnswersLapse(t *testing.T) {
	f := newFixture(t)
	id := f.ask(edit("a"), ports.Undecided)
	f.answer(edit("b"), approval.Once)
	f.pass(approval.Lifetime)
	if err := f.console.Decide(id, approval.Once); !refusal.Is(err, refusal.NotFound) {
		t.Errorf("answering a lapsed request gave %v", err)
	}
	f.ask(edit("b"), ports.Undecided)
	f.wantEvents("asked", "asked", "allowed_once", "lapsed", "asked")
	f.wantStates("lapsed", "unused", "waiting")
	if shown, err := f.console.Proposal(id); err != nil || shown.Diff != "+a" {
		t.Errorf("the lapsed request shows %+v, %v", shown, err)
	}
	f.pass(24 * time.Hour)
	f.wantStates("lapsed")
	if kept, _ := f.store.List("approvals/proposals"); len(kept) != 1 {
		t.Errorf("%d proposals are stored, want 1", len(kept))
	}
}

func TestAnHourEndsAndAlwaysLastsUntilRevoked(t *testing.T) {
	f := newFixture(t)
	f.ask(edit("queued"), ports.Undecided)
	f.answer(edit("a"), approval.Hour)
	f.pass(59 * time.Minute)
	f.ask(edit("b"), ports.Granted)
	f.pass(time.Minute)
	id := f.answer(edit("b"), approval.Always)
	f.pass(1000 * time.Hour)
	f.ask(edit("c"), ports.Granted)
	f.must(f.console.Revoke(id))
	f.ask(edit("c"), ports.Undecided)
	f.wantEvents("asked", "asked", "allowed_hour", "allowed_hour", "asked", "allowed_always", "grant_revoked", "asked")
}

func TestRevokingAGrantStopsTheCallThatLedToIt(t *testing.T) {
	f := newFixture(t)
	f.must(f.console.Revoke(f.answer(edit("a"), approval.Always)))
	f.wantStates("withdrawn")
	f.ask(edit("a"), ports.Undecided)
}

func TestChoicesThatAProposalForbidsAreRefused(t *testing.T) {
	f := newFixture(t)
	unconfined, oneOff := edit("a"), edit("b")
	unconfined.NeverAlways, oneOff.Subject = true, ""
	for _, c := range []struct {
		proposal ports.Proposal
		choice   approval.Choice
	}{{unconfined, approval.Always}, {oneOff, approval.Hour}, {oneOff, approval.Always}, {oneOff, "yes"}} {
		if err := f.console.Decide(f.ask(c.proposal, ports.Undecided), c.choice); !refusal.Is(err, refusal.InvalidArgument) {
			t.Errorf("%s gave %v", c.choice, err)
		}
	}
	f.answer(edit("c"), approval.Always)
	f.answer(unconfined, approval.Hour)
	f.ask(unconfined, ports.Granted)
}

func TestOneClientCannotFloodTheOwner(t *testing.T) {
	f := newFixture(t)
	for i := range 20 {
		f.ask(edit(strconv.Itoa(i)), ports.Undecided)
	}
	if _, err := f.try(edit("more")); !refusal.Is(err, refusal.Busy) {
		t.Errorf("one request too many gave %v", err)
	}
	other := edit("more")
	other.Client = "other"
	f.ask(other, ports.Undecided)
	f.answer(edit("0"), approval.Deny)
	f.ask(edit("more"), ports.Undecided)
}

func TestAForgottenClientKeepsNothing(t *testing.T) {
	f := newFixture(t)
	task, other := edit("t"), edit("a")
	task.Subject, other.Client = "task test", "other"
	f.answer(task, approval.Once)
	f.answer(edit("a"), approval.Always)
	f.answer(other, approval.Always)
	f.must(f.console.Forget("claude"))
	f.ask(task, ports.Undecided)
	f.ask(edit("a"), ports.Undecided)
	f.ask(other, ports.Granted)
}

func TestWithoutTheJournalTheOwnerCanOnlyDeny(t *testing.T) {
	f := newFixture(t)
	f.journal.full.Store(true)
	if err := f.console.Decide(f.ask(edit("a"), ports.Undecided), approval.Always); !refusal.Is(err, refusal.JournalUnavailable) {
		t.Errorf("allowing gave %v", err)
	}
	f.answer(edit("a"), approval.Deny)
	f.wantStates("denied")
}

func TestADamagedDocumentAllowsNothing(t *testing.T) {
	f := newFixture(t)
	f.answer(edit("a"), approval.Always)
	f.must(f.store.Put("approvals/ledger.json", []byte("{")))
	if verdict, err := f.try(edit("a")); err == nil || verdict.Decision != ports.Undecided {
		t.Errorf("Approve = %+v, %v", verdict, err)
	}
}

func TestADenialReachesOnlyTheCallThatWaits(t *testing.T) {
	f := newFixture(t)
	late := f.answer(edit("a"), approval.Deny)
	if err := f.console.Decide(late, approval.Once); !refusal.Is(err, refusal.Conflict) {
		t.Errorf("a second answer gave %v", err)
	}
	id, _, verdict := f.wait(edit("a"))
	f.must(f.console.Decide(id, approval.Deny))
	if got := <-verdict; id == late || got.Decision != ports.Denied {
		t.Errorf("after the late denial of %s, the next try was request %s and got %+v", late, id, got)
	}
	if requests := f.requests(); requests[0].CallWaits || !requests[1].CallWaits {
		t.Errorf("only the second was told, but: %+v", requests)
	}
}

func TestACancelledCallEndsItsRequest(t *testing.T) {
	f := newFixture(t)
	id, cancel, verdict := f.wait(edit("a"))
	cancel()
	<-verdict
	f.wantStates("cancelled")
	f.wantEvents("asked", "cancelled")
	if err := f.console.Decide(id, approval.Once); !refusal.Is(err, refusal.NotFound) {
		t.Errorf("answering it gave %v", err)
	}
}

func TestARequestFollowsItsCallToTheEnd(t *testing.T) {
	for _, choice := range []approval.Choice{approval.Once, approval.Hour} {
		f := newFixture(t)
		f.answer(edit("a"), choice)
		f.wantStates("allowed")
		verdict, err := f.server.Approve(t.Context(), edit("a"))
		f.must(err)
		f.pass(2 * approval.Lifetime)
		f.wantStates("running")
		verdict.Done(ports.Outcome{Refusal: "conflict"})
		if request := f.requests()[0]; request.State != "finished" || request.Outcome.Refusal != "conflict" {
			t.Errorf("%s: %+v", choice, request)
		}
	}
}

func TestARunWhoseProcessDiedIsInterrupted(t *testing.T) {
	f := newFixture(t)
	f.must(f.store.Put("approvals/ledger.json", []byte(`{"version": 2, "data": {"requests": [{"id": "0a", "state": "running"}]}}`)))
	f.wantStates("interrupted")
}

// The folder testdata/v1 was written by the first release.
func TestRequestsAndGrantsOfFormat1KeepWorking(t *testing.T) {
	f := newFixture(t)
	stored := os.DirFS("testdata/v1")
	f.must(fs.WalkDir(stored, ".", func(key string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(stored, key)
		return errors.Join(err, f.store.Put(key, content))
	}))
	f.pass(time.Until(time.Date(2027, 1, 1, 8, 36, 0, 0, time.UTC)))
	f.wantStates("waiting", "allowed", "denied", "finished", "finished", "finished")
	var proposals []ports.Proposal
	for _, request := range f.requests() {
		proposal, err := f.console.Proposal(request.ID)
		if f.must(err); request.Summary != proposal.Summary || request.Summary == "" {
			t.Errorf("%+v is listed as %q", proposal, request.Summary)
		}
		proposals = append(proposals, proposal)
	}
	if joined := f.ask(proposals[0], ports.Undecided); joined != f.requests()[0].ID {
		t.Error("the waiting request was not joined")
	}
	f.ask(proposals[1], ports.AllowedOnce)
	f.ask(proposals[3], ports.Undecided)
	f.ask(proposals[4], ports.Granted)
	f.ask(proposals[5], ports.Granted)
	if overview, _ := f.console.Overview(); overview.Grants[0].Concerns != "say" {
		t.Errorf("the task's grant is %+v", overview.Grants[0])
	}
}
