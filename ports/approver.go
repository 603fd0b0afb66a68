package ports

import "context"

// Approver asks the owner.
type Approver interface {
	// Approve waits for a decision on the proposal until ctx is done, and then
	// answers [Undecided]. It is called with no lock or handle held.
	Approve(ctx context.Context, proposal Proposal) (Verdict, error)
}

// Granter is an optional ability of an [Approver] that keeps grants. Without it, a call
// that a grant covers first works out all that the owner would be shown, and then starts afresh.
type Granter interface {
	// Granted reports whether Approve would allow the proposal at once, with nothing
	// to follow up. The proposal lacks its Digest and what is costly to show.
	Granted(proposal Proposal) bool
}

// Proposal is what a call is about to do. All of its text may come from the
// client, and must be shown as text.
type Proposal struct {
	Client string `json:"client"`
	// Project is the project's name, and Root is where it lies. Both are empty
	// for what happens outside the projects.
	Project string `json:"project,omitempty"`
	Root    string `json:"root,omitempty"`
	// Source is the configuration file that names the project, if one does.
	Source string `json:"source,omitempty"`
	Tool   string `json:"tool"`
	// Concerns is the task or program, as the journal names it.
	Concerns string `json:"concerns,omitempty"`
	// Summary says in one line what will happen.
	Summary string `json:"summary"`
	// Digest is equal for two proposals only if they would do the same thing.
	Digest string `json:"digest"`

	// Subject names what a standing grant would cover for this client and
	// project: [FileChanges], [OwnerUndo], or one definition of one task. When it is empty
	// the owner is asked every time.
	Subject string `json:"subject,omitempty"`
	// Wider, when set, is the subject of a grant for an hour that covers this and all other
	// runs of the client in the project that have a draft, no network and no secret.
	Wider string `json:"wider,omitempty"`
	// NeverAlways forbids a grant that has no end.
	NeverAlways bool `json:"never_always,omitempty"`

	// Diff shows a change to files.
	Diff string `json:"diff,omitempty"`
	// Command is the exact argument list of a program to start.
	Command []string `json:"command,omitempty"`
	// Confinement is the command's level: "full", "partial" or "none".
	Confinement string `json:"confinement,omitempty"`
	// Input is the exact text that a program or a window will be given.
	Input string `json:"input,omitempty"`
	// Picture is a PNG or JPEG of the window that will be acted on.
	Picture []byte `json:"picture,omitempty"`
	// ChangedFiles are the project's files that changed since the command's last approved run.
	ChangedFiles []string `json:"changed_files,omitempty"`
	// Details are further lines that the owner should read first.
	Details []string `json:"details,omitempty"`
	// Packs are what the owner is asked to accept. Details then says the same as text.
	Packs []PackInstall `json:"packs,omitempty"`
}

// PackInstall is a pack that would be installed or enabled.
type PackInstall struct {
	ID      string `json:"id"`
	Version string `json:"version"`
	// Replaces is the installed version, if its files would be replaced.
	Replaces string `json:"replaces,omitempty"`
	// Source is the folder, file or URL that it comes from.
	Source      string           `json:"source,omitempty"`
	Description string           `json:"description,omitempty"`
	Permissions []PackPermission `json:"permissions"`
}

// PackPermission is one thing that a pack asks for, such as "task test", "runs", "go test".
type PackPermission struct {
	Holder string `json:"holder"`
	Verb   string `json:"verb"`
	Object string `json:"object"`
	// New says that the owner has not accepted it before.
	New bool `json:"new,omitempty"`
}

// The values of [Proposal.Subject] that are not a task's.
const (
	// FileChanges covers every change that a client makes to a project's files.
	FileChanges = "files"
	// OwnerUndo covers taking back any client's changes from the owner's terminal.
	OwnerUndo = "undo"
)

// Verdict is an [Approver]'s answer.
type Verdict struct {
	Decision Decision
	// Request identifies the question, so that a client can tell the owner which it means.
	Request string
	// Advice tells the client what to do about an undecided request.
	Advice string
	// Done, when set on a verdict that allows, is called once with what came of it.
	Done func(Outcome)
}

// Outcome is what came of a proposal that the owner allowed.
type Outcome struct {
	// Outdated says that nothing was done, because the call would by then have done something else.
	Outdated bool `json:"outdated,omitempty"`
	// Refusal is the code with which the call failed, and Message, if any, says why, in words for the owner.
	Refusal string `json:"refusal,omitempty"`
	Message string `json:"message,omitempty"`
	// Change, Job and ExitCode are the answer's facts of those names, where it has them.
	Change   string `json:"change,omitempty"`
	Job      string `json:"job,omitempty"`
	ExitCode string `json:"exit_code,omitempty"`
}

// Decision is what the owner chose.
type Decision uint8

// The decisions. The zero value allows nothing.
const (
	Undecided Decision = iota
	Denied
	// AllowedOnce covers one run of exactly what was proposed.
	AllowedOnce
	// Granted covers everything with the proposal's subject.
	Granted
)
