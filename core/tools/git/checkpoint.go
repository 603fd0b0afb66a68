package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	checkpointRefs  = "refs/hostkeep/"
	maxMessageBytes = 16 << 10
	// maxDetailLines bounds the changed files that the owner is shown.
	maxDetailLines = 200
)

type checkpointArgs struct {
	Message string `arg:"message"`
}

func (f *family) checkpointTool() core.Tool {
	return core.Actor(core.Spec{
		Name:        "git_checkpoint",
		Description: "Save the files as a commit under refs/hostkeep/, before risky work. Branch, index and files stay as they are.",
		Offered:     core.AnyWritable,
	}, func(ctx context.Context, call *core.Call, args checkpointArgs) (core.Action, error) {
		if len(call.Project.Settings().Write) == 0 {
			return core.Action{}, refusal.New(refusal.ReadOnly, "project %s is read-only, and a checkpoint writes to its repository; the owner can widen its write setting", call.Project.Name())
		}
		if err := checkMessage(args.Message); err != nil {
			return core.Action{}, err
		}
		_, _ = call.Tree("") // The top always parses; this puts it in the record.
		ctx, cancel := context.WithTimeout(ctx, timeLimit)
		defer cancel()
		s, err := f.begin(ctx, call, project.Top)
		if err != nil {
			return core.Action{}, err
		}
		return s.prepareCheckpoint(ctx, cmp.Or(strings.TrimSpace(args.Message), "Checkpoint"))
	})
}

func checkMessage(message string) error {
	if len(message) > maxMessageBytes || strings.ContainsRune(message, 0) {
		return refusal.New(refusal.InvalidArgument, "message must be text of at most %d bytes; shorten it", maxMessageBytes)
	}
	return nil
}

// prepareCheckpoint gathers the files in the scratch folder, so that what the owner allows is what is saved.
func (s *session) prepareCheckpoint(ctx context.Context, message string) (core.Action, error) {
	found, err := s.readStatus(ctx, project.Top)
	if err != nil {
		return core.Action{}, err
	}
	// A filter may be what encrypts the file.
	s.noteAbout(pathsOf(found.entries, (*entry).needsFilter), "changes to these are not saved, since they need their filter")
	entries := slices.DeleteFunc(found.entries, (*entry).needsFilter)
	for _, e := range entries {
		// Nothing would put the content in the LFS store, so it is saved in place of its pointer.
		e.pointer = ""
	}
	if err := s.stage(ctx, project.Top, entries); err != nil {
		return core.Action{}, err
	}
	indexed, err := s.indexed(ctx, project.Top)
	if err != nil {
		return core.Action{}, err
	}
	versions := versionsOf(indexed)
	for _, e := range entries {
		versions[e.path] = e.work
	}
	checkpoint := newCommit{message: message + "\n", parent: found.headID()}
	for _, path := range slices.Sorted(maps.Keys(versions)) {
		if versions[path].exists() {
			checkpoint.files = append(checkpoint.files, file{path, versions[path]})
		}
	}
	if len(checkpoint.files) == 0 {
		return core.Action{}, refusal.New(refusal.NotFound, "there is nothing to save: the project has no file that is neither hidden nor ignored by git")
	}
	action := core.Action{Run: func(ctx context.Context) (core.Answer, error) { return s.saveCheckpoint(ctx, checkpoint) }}
	if s.call.Project.Settings().Approval == project.Ask {
		action.Ask = &ports.Proposal{
			Summary: fmt.Sprintf("Save a git checkpoint under %s (files: %d, changed since the last commit: %d)", checkpointRefs, len(checkpoint.files), len(entries)),
			Digest:  digestOf("checkpoint", checkpoint), Subject: ports.FileChanges,
			Details: slices.Concat([]string{"Message: " + quote.Name(message), "Your branch, index and files stay as they are."}, detailLines(shortLines(entries))),
		}
	}
	return action, nil
}

func detailLines(text string) []string {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
	if more := len(lines) - maxDetailLines; more > 0 {
		lines = append(lines[:maxDetailLines], fmt.Sprintf("and %d more", more))
	}
	return lines
}

// saveCheckpoint writes first the objects, and then the one ref that makes them count.
func (s *session) saveCheckpoint(ctx context.Context, checkpoint newCommit) (core.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	id, err := s.makeCommit(ctx, checkpoint)
	if err != nil {
		return core.Answer{}, err
	}
	if err := s.publishObjects(ctx, id, checkpoint.parent); err != nil {
		return core.Answer{}, err
	}
	ref := checkpointRefs + s.call.Now().UTC().Format("20060102-150405-") + id[:8]
	store := hostpath.Join(s.repository.common, map[string]string{"files": "refs", "reftable": "reftable"}[s.format.refs])
	if _, err := s.output(ctx, s.writing(s.onRepository("update-ref", "--no-deref", ref, id), store)); err != nil {
		return core.Answer{}, err
	}
	s.call.Concerns("", id)
	return s.annotate(core.Answer{}.With("checkpoint", ref).With("commit", id).With("files", strconv.Itoa(len(checkpoint.files))).
		Note("the owner gets the files back by running, in the project's folder: git restore --overlay --source=%s -- .", ref).
		Note("git_restore, git_diff and git_show take the checkpoint as ref; ignored and hidden files are not in it")), nil
}
