package git

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

const checkpointRefs = "refs/hostkeep/"

var checkpointSpec = core.Spec{
	Name:        "git_checkpoint",
	Description: "Save the files as a commit under refs/hostkeep/, before risky work. Branch, index and files stay as they are.",
	Offered:     core.AnyWritable,
}

type checkpointArgs struct {
	Message string `arg:"message"`
}

// checkpoint gathers the files in the scratch folder before the owner is asked, so that what they allow is what is saved.
func (f *family) checkpoint(ctx context.Context, call *core.Call, args checkpointArgs) (core.Action, error) {
	if len(call.Project.Settings().Write) == 0 {
		return core.Action{}, refusal.New(refusal.ReadOnly,
			"project %s is read-only, and a checkpoint writes to its repository; the owner can widen its write setting", call.Project.Name())
	}
	if err := checkMessage(args.Message); err != nil {
		return core.Action{}, err
	}
	message := cmp.Or(strings.TrimSpace(args.Message), "Checkpoint")
	_, _ = call.Tree("") // The top always parses; this puts it in the record.
	r, err := f.open(ctx, call, project.Top)
	if err != nil {
		return core.Action{}, err
	}
	status, err := r.readStatus(ctx)
	if err != nil {
		return core.Action{}, err
	}
	// A filter may be what encrypts the file.
	r.noteAbout(pathsOf(status.entries, (*entry).needsFilter), "changes to these are not saved, since they need their filter")
	entries := slices.DeleteFunc(status.entries, (*entry).needsFilter)
	files, err := r.checkpointFiles(ctx, entries)
	if err != nil {
		return core.Action{}, err
	}
	checkpoint := newCommit{message: message + "\n", parent: status.headID(), files: files}
	action := core.Action{Run: func(ctx context.Context) (core.Answer, error) { return r.saveCheckpoint(ctx, checkpoint) }}
	if call.Project.Settings().Approval == project.Ask {
		details := []string{"Message: " + quote.Name(message), "Your branch, index and files stay as they are."}
		action.Ask = &ports.Proposal{
			Summary: fmt.Sprintf("Save a git checkpoint under %s (files: %d, changed since the last commit: %d)",
				checkpointRefs, len(files), len(entries)),
			Details: append(details, detailLines(shortStatus(entries))...),
			Digest:  digestOf("checkpoint", checkpoint), Subject: ports.FileChanges,
		}
	}
	return action, nil
}

// checkpointFiles lists the visible files of the index, with the entries as they are on disk laid over them.
func (r *repo) checkpointFiles(ctx context.Context, entries []*entry) ([]file, error) {
	for _, e := range entries {
		// Nothing would put the content in the LFS store, so it is saved in place of its pointer.
		e.pointer = ""
	}
	if err := r.stage(ctx, entries); err != nil {
		return nil, err
	}
	indexed, err := r.indexed(ctx, project.Top)
	if err != nil {
		return nil, err
	}
	versions := versionsOf(indexed)
	for _, e := range entries {
		versions[e.path] = e.work
	}
	files := filesOf(versions)
	if len(files) == 0 {
		return nil, refusal.New(refusal.NotFound, "there is nothing to save: the project has no file that is neither hidden nor ignored by git")
	}
	return files, nil
}

// saveCheckpoint writes the objects first, so that the ref never names a commit that is not whole.
func (r *repo) saveCheckpoint(ctx context.Context, checkpoint newCommit) (core.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	id, err := r.makeCommit(ctx, checkpoint)
	if err != nil {
		return core.Answer{}, err
	}
	if err := r.StoreCommit(ctx, id, checkpoint.parent); err != nil {
		return core.Answer{}, err
	}
	ref := checkpointRefs + r.call.Now().UTC().Format("20060102-150405-") + id[:8]
	if err := r.SetRef(ctx, ref, id); err != nil {
		return core.Answer{}, err
	}
	r.call.Concerns("", id)
	answer := core.Answer{}.With("checkpoint", ref).With("commit", id).With("files", strconv.Itoa(len(checkpoint.files))).
		Note("the owner gets the files back by running, in the project's folder: git restore --overlay --source=%s -- .", ref).
		Note("git_restore, git_diff and git_show take the checkpoint as ref; ignored and hidden files are not in it")
	return answer.Notes(r.notes), nil
}
