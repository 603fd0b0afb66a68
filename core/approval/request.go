package approval

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

// Choice is the owner's answer to a request.
type Choice string

// The choices.
const (
	Once   Choice = "once"   // allows one run of exactly what was shown
	Hour   Choice = "hour"   // grants the request's subject for an hour
	Drafts Choice = "drafts" // grants its wider subject for an hour
	Always Choice = "always" // grants its subject until the grant is revoked
	Deny   Choice = "deny"
)

// The journal's events. Each has the request's id as its Ref, and a grant has the id of the request that led to it.
const (
	eventAsked        = "asked"
	eventLapsed       = "lapsed"
	eventCancelled    = "cancelled"
	eventWithdrawn    = "withdrawn"
	eventGrantRevoked = "grant_revoked"
)

var choiceEvents = map[Choice]string{
	Once: "allowed_once", Hour: "allowed_hour", Drafts: "allowed_drafts", Always: "allowed_always", Deny: "denied",
}

// The values of [Request.State].
const (
	stateWaiting     = "waiting"
	stateAllowed     = "allowed"
	stateRunning     = "running"
	stateFinished    = "finished"
	stateInterrupted = "interrupted"
	stateDenied      = "denied"
	stateLapsed      = "lapsed"
	stateUnused      = "unused"
	stateCancelled   = "cancelled"
	stateWithdrawn   = "withdrawn"
)

// Scope is who asks for what, and where. A grant covers exactly one.
type Scope struct {
	Client  string `json:"client"`
	Project string `json:"project,omitempty"`
	// Root counts because two folders can be served under one name.
	Root    string `json:"root,omitempty"`
	Subject string `json:"subject,omitempty"`
}

// Description is what a request or grant keeps of its [ports.Proposal], for lists and for the journal.
type Description struct {
	Tool     string `json:"tool,omitempty"`
	Summary  string `json:"summary,omitempty"`
	Concerns string `json:"concerns,omitempty"`
	Source   string `json:"source,omitempty"`
}

// Request is a question to the owner, and what came of it. [Queue.Proposal] has what it shows.
type Request struct {
	ID string `json:"id"`
	Scope
	Description
	// Wider and NeverAlways are as in [ports.Proposal].
	Wider       string `json:"wider,omitempty"`
	NeverAlways bool   `json:"never_always,omitempty"`
	// Installs says that it asks to accept packs.
	Installs bool `json:"installs,omitempty"`
	// Fingerprint is equal for two calls that ask the same question.
	Fingerprint string `json:"fingerprint"`

	// State is "waiting", then "allowed" until a call uses the answer, then "running". It ends as one of:
	//   - "finished", with an Outcome unless the first release ran it;
	//   - "interrupted", if its process died while it ran;
	//   - "denied";
	//   - "lapsed", if the owner did not answer in time;
	//   - "unused", if no call used the answer in time;
	//   - "cancelled", if its client gave up while it waited;
	//   - "withdrawn", if its client's key, or the grant that allowed it, was revoked before it ran.
	State string    `json:"state"`
	Asked time.Time `json:"asked"`
	// Lapses is the deadline of a request that is waiting or allowed.
	Lapses time.Time `json:"lapses"`
	Ended  time.Time `json:"ended,omitzero"`
	// Choice is empty until the owner has answered.
	Choice Choice `json:"choice,omitempty"`
	// CallWaits says that a call is waiting for the answer or, after a denial, that a call received it.
	CallWaits bool           `json:"call_waits,omitempty"`
	Outcome   *ports.Outcome `json:"outcome,omitempty"`
}

func newRequest(p ports.Proposal, now time.Time) Request {
	scope := Scope{p.Client, p.Project, p.Root, p.Subject}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %t", scope, p.Tool, p.Digest, p.NeverAlways))
	return Request{
		ID: state.NewID(), Scope: scope, Description: Description{p.Tool, p.Summary, p.Concerns, p.Source},
		Wider: p.Wider, NeverAlways: p.NeverAlways, Installs: len(p.Packs) > 0, Fingerprint: hex.EncodeToString(sum[:]),
		State: stateWaiting, Asked: now.UTC(), Lapses: now.UTC().Add(Lifetime),
	}
}

// pending reports whether the request can still lead to a run, so that the same call joins it.
func (r Request) pending() bool { return r.State == stateWaiting || r.State == stateAllowed }

// Choices lists the answers that the owner may give.
func (r Request) Choices() []Choice {
	switch {
	case r.Subject == "":
		return []Choice{Once, Deny}
	case r.NeverAlways:
		return []Choice{Once, Hour, Deny}
	case r.Wider != "":
		return []Choice{Once, Hour, Drafts, Always, Deny}
	}
	return []Choice{Once, Hour, Always, Deny}
}

func (r Request) event(name string) audit.Record { return newEvent(name, r.ID, r.Scope, r.Description) }

func newEvent(name, id string, scope Scope, about Description) audit.Record {
	return audit.Record{
		Event: name, Outcome: audit.OK, Ref: id,
		Client: scope.Client, Project: scope.Project, For: about.Tool, Subject: about.Concerns,
	}
}

// Grant lets a client go on without asking.
type Grant struct {
	ID string `json:"id"`
	Scope
	// Description is that of the request that was allowed. A grant for changes to files has no summary,
	// since it covers far more than that one change.
	Description
	Since time.Time `json:"since"`
	// Until is zero for a grant with no end.
	Until time.Time `json:"until,omitzero"`
}

func newGrant(request Request, now time.Time) Grant {
	grant := Grant{ID: request.ID, Scope: request.Scope, Description: request.Description, Since: now}
	if request.Choice != Always {
		grant.Until = now.Add(time.Hour)
	}
	if request.Choice == Drafts {
		grant.Subject, grant.Concerns = request.Wider, ""
		grant.Summary = "Run any task or command on a draft, with no network and no secret"
	}
	if grant.Subject == ports.FileChanges || grant.Subject == ports.OwnerUndo {
		grant.Summary = ""
	}
	return grant
}

// covers reports whether the grant allows a request. It looks at NeverAlways again,
// since a project can become writable after a grant was given.
func (g Grant) covers(r Request) bool {
	if r.Wider != "" && g.Subject == r.Wider {
		r.Subject = r.Wider
	}
	return g.Scope == r.Scope && r.Subject != "" && (!r.NeverAlways || !g.Until.IsZero())
}
