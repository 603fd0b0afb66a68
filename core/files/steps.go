package files

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/internal/editing"
	"github.com/hostkeep/hostkeep/core/internal/textedit"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/state"
)

// step is a write, an edit, a move or a deletion: the arguments of a tool that does just that, or a part of change_files.
type step interface{ apply(*editor) error }

// editor adds steps to a plan, and gathers the answer.
type editor struct {
	ctx context.Context // of the one call that it lives in
	*editing.Session
}

func newEditor(ctx context.Context, call *core.Call, plan *change.Plan, dryRun bool) *editor {
	return &editor{ctx, &editing.Session{Call: call, Plan: plan, DryRun: dryRun}}
}

// checkMatch refuses a step unless its file has the hash that the client expects, if it expects one.
func (e *editor) checkMatch(written, ifMatch string) error {
	if ifMatch == "" {
		return nil
	}
	ifMatch = strings.ToLower(ifMatch)
	if len(ifMatch) != 64 || !state.IsID(ifMatch) {
		return refusal.New(refusal.InvalidArgument, "if_match is not a SHA-256; pass the 64 hex digits that read_file or file_info gave")
	}
	path, err := e.Call.Path(written)
	if err != nil {
		return err
	}
	found, err := e.Plan.SHA256(path)
	if refusal.Is(err, refusal.NotFound) || err == nil && found != ifMatch {
		return refusal.New(refusal.Conflict, "%s has changed or gone since that sha256 was taken; read it again", path)
	}
	return err
}

// alone is the whole of a tool that makes one step.
func alone[S step](ctx context.Context, call *core.Call, only S, plan *change.Plan) (core.Answer, error) {
	return newEditor(ctx, call, plan, false).alone(only)
}

// alone plans one step and answers, with the hash of any file that it wrote.
func (e *editor) alone(only step) (core.Answer, error) {
	if err := only.apply(e); err != nil {
		return core.Answer{}, err
	}
	answer := e.Answer()
	if e.SHA256 != "" && !e.DryRun {
		answer = answer.With("sha256", e.SHA256)
	}
	return answer, nil
}

type changeArgs struct {
	Steps  []stepArgs `arg:"steps,required"`
	DryRun bool       `arg:"dry_run"`
}

type stepArgs struct {
	Path      string          `arg:"path,required"`
	Edits     []textedit.Edit `arg:"edits"`
	Content   *string         `arg:"content"`
	To        string          `arg:"to"`
	Delete    bool            `arg:"delete" help:"A folder goes with all in it."`
	IfMatch   string          `arg:"if_match"`
	Overwrite bool            `arg:"overwrite"`
	Encoding  string          `arg:"encoding"`
}

func changeFiles() core.Tool {
	return core.Changer(core.Spec{
		Name:        "change_files",
		Description: "Edit, write, move and delete files as one change, all or none. Each step has one of edits, content, to and delete, and sees the steps before it.",
		Hints:       core.Hints{Destructive: true},
	}, func(ctx context.Context, call *core.Call, args changeArgs, plan *change.Plan) (core.Answer, error) {
		if len(args.Steps) == 0 {
			return core.Answer{}, refusal.New(refusal.InvalidArgument, "steps is empty; give at least one")
		}
		e := newEditor(ctx, call, plan, args.DryRun)
		for at := 0; at < len(args.Steps); {
			next, count := joinEdits(args.Steps[at:])
			if err := next.apply(e); err != nil {
				return core.Answer{}, nameStep(err, args.Steps, at)
			}
			at += count
		}
		if plan.Empty() {
			e.Note("together the steps leave everything as it is")
		}
		return e.Answer(), nil
	})
}

// joinEdits merges the first step with those after it that only go on editing
// its file, so that a large file is read and compared once. It also says how many it took.
func joinEdits(steps []stepArgs) (joined stepArgs, count int) {
	joined = steps[0]
	joined.Edits = slices.Clip(joined.Edits)
	for count = 1; count < len(steps) && len(joined.Edits) > 0; count++ {
		s := steps[count]
		onlyEdits := len(s.Edits) > 0 && s.To == "" && !s.Delete && (s.Content == nil || *s.Content == "")
		if !onlyEdits || s.Path != joined.Path || s.Encoding != joined.Encoding || s.IfMatch != "" {
			break
		}
		joined.Edits = append(joined.Edits, s.Edits...)
	}
	return joined, count
}

// nameStep says which step was refused: the one at that index, or a later one that was joined to it.
func nameStep(err error, steps []stepArgs, at int) error {
	if failed, isEdit := errors.AsType[editError](err); isEdit {
		for ; failed.index >= len(steps[at].Edits); at++ {
			failed.index -= len(steps[at].Edits)
		}
		err = failed.among(len(steps[at].Edits))
	}
	return editing.Reword(err, "nothing was changed, because of step %d of %d (%.300q): ", at+1, len(steps), steps[at].Path)
}

// apply finds out which kind of step is meant, and plans it.
func (s stepArgs) apply(e *editor) error {
	var asked []step
	if len(s.Edits) > 0 {
		asked = append(asked, editArgs{Path: s.Path, Edits: s.Edits, Encoding: s.Encoding})
	}
	if s.To != "" {
		asked = append(asked, transferArgs{Path: s.Path, To: s.To, Overwrite: s.Overwrite})
	}
	if s.Delete {
		asked = append(asked, deleteArgs{Path: s.Path, Recursive: true})
	}
	// Some models send every field, the unused ones empty. That must never empty a file.
	if s.Content != nil && (*s.Content != "" || len(asked) == 0 && s.Edits == nil) {
		asked = append(asked, writeArgs{Path: s.Path, Content: *s.Content})
	}
	if len(asked) != 1 {
		return refusal.New(refusal.InvalidArgument, "give exactly one of edits, content, to and delete; to do two things to a file, use two steps")
	}
	_, writes := asked[0].(writeArgs)
	if writes && s.Encoding != "" && !strings.EqualFold(s.Encoding, "utf-8") {
		return refusal.New(refusal.InvalidArgument, "encoding is for edits alone, and content is written as UTF-8; leave it out")
	}
	if err := e.checkMatch(s.Path, s.IfMatch); err != nil {
		return err
	}
	if err := asked[0].apply(e); err != nil {
		return err
	}
	if len(s.Edits) == 0 {
		e.ShowDone()
	}
	return nil
}
