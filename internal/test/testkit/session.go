package testkit

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/audittrail"
	"github.com/hostkeep/hostkeep/internal/wiring"
	"github.com/hostkeep/hostkeep/ports"
)

// Session is one client of a keeper.
type Session struct {
	Keeper *wiring.Keeper
	Client core.Client
	t      testing.TB
}

func newSession(t testing.TB, keeper *wiring.Keeper) *Session {
	return &Session{keeper, core.Unrestricted("tester"), t}
}

// As returns another client of the same keeper.
func (s *Session) As(client core.Client) *Session { return &Session{s.Keeper, client, s.t} }

// Call makes a call, whatever comes of it. Any goroutine may use it.
func (s *Session) Call(tool string, args Map) Reply {
	encoded, err := json.Marshal(args)
	if err != nil {
		s.t.Error(err)
	}
	return Reply{s.Keeper.Call(s.t.Context(), s.Client, tool, encoded)}
}

// OK makes a call that must succeed.
func (s *Session) OK(tool string, args Map) Reply {
	s.t.Helper()
	reply := s.Call(tool, args)
	if reply.Refusal != "" {
		s.t.Fatalf("%s %.200v was refused: %.2000s", tool, args, reply.Text())
	}
	return reply
}

// Refused makes a call that must be refused with the code.
func (s *Session) Refused(code refusal.Code, tool string, args Map) Reply {
	s.t.Helper()
	reply := s.Call(tool, args)
	if reply.Refusal != code || strings.Contains(reply.Text(), Secret) {
		s.t.Errorf("%s %.200v: want %s, got %.400q", tool, args, code, reply.Text())
	}
	return reply
}

// Asked makes a call that must wait for the owner, and returns its request and what that shows.
func (s *Session) Asked(tool string, args Map) (request string, shown ports.Proposal) {
	s.t.Helper()
	request = s.Refused(refusal.ApprovalRequired, tool, args).Fact("approval")
	shown, err := s.Keeper.Approvals().Proposal(request)
	Must(s.t, err)
	return request, shown
}

// Allowed makes a call that must wait for the owner, allows it once, and makes it again.
func (s *Session) Allowed(tool string, args Map) Reply {
	s.t.Helper()
	request, _ := s.Asked(tool, args)
	s.Answer(request, approval.Once)
	return s.Call(tool, args)
}

// Answer decides a request as the owner.
func (s *Session) Answer(request string, choice approval.Choice) {
	s.t.Helper()
	Must(s.t, s.Keeper.Approvals().Decide(request, choice))
}

// Offers reports whether a tool is listed for the client.
func (s *Session) Offers(tool string) bool {
	for _, listing := range s.Keeper.Tools(s.Client) {
		if listing.Name == tool {
			return true
		}
	}
	return false
}

// Reply is a call's result, with ways to look at it.
type Reply struct{ core.Result }

// Payload is the first block.
func (r Reply) Payload() string {
	if len(r.Blocks) == 0 {
		return ""
	}
	return r.Blocks[0].Text
}

// Text is all the blocks.
func (r Reply) Text() string {
	texts := make([]string, len(r.Blocks))
	for i, block := range r.Blocks {
		texts[i] = block.Text
	}
	return strings.Join(texts, "\n")
}

// Fact joins the values that the last block gives for a key.
func (r Reply) Fact(key string) string {
	if !r.HasFacts {
		return ""
	}
	var values []string
	for line := range strings.SplitSeq(r.Blocks[len(r.Blocks)-1].Text, "\n") {
		if value, found := strings.CutPrefix(line, key+": "); found {
			values = append(values, value)
		}
	}
	return strings.Join(values, "\n")
}

// Records returns the journal's records, after checking that the chain holds.
func (w *World) Records() (records []audit.Record) {
	w.T.Helper()
	state, err := wiring.OpenState(hostkeep.Config{StateDir: w.State})
	Must(w.T, err)
	defer state.Close()
	_, err = audittrail.Verify(state.Journal, state.Store, nil)
	Must(w.T, err)
	for r, err := range audittrail.Select(w.T.Context(), state.Journal, audittrail.Filter{}) {
		Must(w.T, err)
		records = append(records, r)
	}
	return records
}

// Calls returns "tool outcome" for each recorded call.
func (w *World) Calls() (calls []string) {
	w.T.Helper()
	for _, record := range w.Records() {
		if record.Tool != "" {
			calls = append(calls, record.Tool+" "+record.Outcome)
		}
	}
	return calls
}
