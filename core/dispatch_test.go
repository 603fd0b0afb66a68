package core_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/adapters/journal"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

type args = testkit.Map

func TestEveryCallLeavesOneRecordWithNothingThatTheClientWrote(t *testing.T) {
	w := testkit.New(t)
	breaks := func(name string, how func() error) core.Tool {
		return core.Reader(core.Spec{Name: name}, func(context.Context, *core.Call, struct{}) (core.Answer, error) { return core.Answer{}, how() })
	}
	s := w.Open(hostkeep.Options{Tools: []core.Tool{
		breaks("panics", func() error { panic("MARK") }),
		breaks("fails", func() error { return &fs.PathError{Op: "open", Path: w.Root, Err: errors.New("broken")} }),
	}})
	s.OK("write_file", args{"path": "MARK", "content": "MARK"})
	s.Call("read_file", args{"path": "../MARK"})
	s.Call("read_file", args{"path": "MARK", "project": "MARK"})
	s.Call("MARK", nil)
	s.Call("panics", nil)
	if text := s.Call("fails", nil).Text(); strings.Contains(text, w.Root) || !strings.Contains(text, "broken") {
		t.Errorf("the client was told: %s", text)
	}
	want := []string{"write_file ok", "read_file invalid_path", "read_file unknown_project", "(unknown) invalid_argument", "panics failed", "fails failed"}
	if got := w.Calls(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if days := fmt.Sprint(testkit.Snapshot(t, filepath.Join(w.State, "journal"))); strings.Contains(days, "MARK") {
		t.Errorf("the journal holds %s", days)
	}
}

func TestArgumentsAreStrictAboutNamesAndKindAboutSpelling(t *testing.T) {
	w := testkit.New(t)
	w.Put("f", "one\n")
	s := w.Open()
	const edits = `"edits": [{"old": "one", "new": "two"}]`
	for given, want := range map[string]string{
		`{"path": "f", "dry_run": true, "if_match": null, ` + edits + `}`:                  "+two",
		`{"path": "f", "dry_run": "true", "edits": "[{\"old\":\"one\",\"new\":\"two\"}]"}`: "+two",
		`{"path": "f", "dryrun": true, ` + edits + `}`:                                     "did you mean dry_run?",
		`{"path": "f", "dry_run": "yes", ` + edits + `}`:                                   "dry_run must be true or false",
		`{"path": "f", "edits": [{"old": "one"}]}`:                                         "edits[0].new is missing",
		`{"path": "f", "edits": [null]}`:                                                   "edits[0] must be an object",
		`{"path": 7, ` + edits + `}`:                                                       "path must be a string",
		`{"path": "f", "edits": [{"old": "one", "new": "` + "\xff" + `"}]}`:                "not valid UTF-8",
		`[1]`:                        "not a JSON object",
		strings.Repeat("[", 200_000): "not a JSON object",
	} {
		if got := s.Keeper.Call(t.Context(), s.Client, "edit_file", json.RawMessage(given)).Blocks[0].Text; !strings.Contains(got, want) {
			t.Errorf("%.100s: got %q, want %q", given, got, want)
		}
	}
	if w.Get("f") != "one\n" {
		t.Error("the file was changed")
	}
}

func TestAClientGetsOnlyItsScopesAndProjects(t *testing.T) {
	w := testkit.New(t)
	w.Configure(args{"projects": args{"payroll": args{"path": w.Outside}}}, nil)
	reader := w.Open().As(core.Client{Name: "reader", Scopes: []core.Scope{core.ScopeRead}, Projects: []string{"demo"}})
	reader.Refused(refusal.Denied, "write_file", args{"path": "a", "content": ""})
	said := reader.Refused(refusal.UnknownProject, "read_file", args{"project": "payroll", "path": "secret.txt"}).Text() + reader.OK("list_projects", nil).Text()
	if reader.Offers("write_file") || strings.Contains(said, "payroll") {
		t.Errorf("the reader is shown too much: %s", said)
	}
}

// failing is a journal that takes no lines while it is full, and cannot make them durable while it is broken.
type failing struct {
	ports.Journal
	full, broken atomic.Bool
}

func (f *failing) Append(day string, line []byte) (ports.Position, error) {
	if f.full.Load() {
		return ports.Position{}, errors.New("no space left on device")
	}
	return f.Journal.Append(day, line)
}

func (f *failing) Sync() error {
	if f.broken.Load() {
		return errors.New("input/output error")
	}
	return f.Journal.Sync()
}

func TestNoRecordNoChange(t *testing.T) {
	w := testkit.New(t)
	w.Open() // makes the state folder
	days, err := journal.Open(filepath.Join(w.State, "journal"))
	testkit.Must(t, err)
	t.Cleanup(func() { _ = days.Close() })
	disk := &failing{Journal: days}
	s := w.Open(hostkeep.Options{Journal: disk})
	for _, fault := range []*atomic.Bool{&disk.full, &disk.broken} {
		fault.Store(true)
		s.Refused(refusal.JournalUnavailable, "write_file", args{"path": "a", "content": ""})
		if note := s.OK("list_directory", nil).Fact("note"); note != "the folder is empty" {
			t.Errorf("the change was made: %q", note)
		}
		fault.Store(false)
	}
	s.OK("write_file", args{"path": "a", "content": ""})
}

type approverFunc func(ports.Proposal) ports.Decision

func (f approverFunc) Approve(_ context.Context, proposal ports.Proposal) (ports.Verdict, error) {
	return ports.Verdict{Decision: f(proposal), Request: "1"}, nil
}

func TestWhatRunsIsWhatTheOwnerWasShown(t *testing.T) {
	w := testkit.New(t)
	w.Configure(nil, args{"approval": "ask"})
	w.Put("f", "first\n")
	var shown []string
	var decide func() ports.Decision
	s := w.Open(hostkeep.Options{Approver: approverFunc(func(proposal ports.Proposal) ports.Decision {
		shown = append(shown, proposal.Diff)
		return decide()
	})})
	write := args{"path": "f", "content": "new\n"}
	decide = func() ports.Decision { return ports.Undecided }
	s.Refused(refusal.ApprovalRequired, "write_file", write)

	// The owner edits the file while the request is on show, allows it, and denies the second question.
	decide = func() ports.Decision {
		w.Put("f", "second\n")
		decide = func() ports.Decision { return ports.Denied }
		return ports.AllowedOnce
	}
	s.Refused(refusal.Denied, "write_file", write)
	if len(shown) != 3 || !strings.Contains(shown[1], "-first\n+new") || !strings.Contains(shown[2], "-second\n+new") || w.Get("f") != "second\n" {
		t.Errorf("shown %q, and the file holds %q", shown, w.Get("f"))
	}
	decide = func() ports.Decision { return ports.AllowedOnce }
	s.OK("write_file", write)
}

func TestAKeyRevokedWhileTheOwnerIsAskedChangesNothing(t *testing.T) {
	for _, tool := range []string{"delete_path", "undo_change"} {
		w := testkit.New(t)
		w.Configure(nil, args{"approval": "ask"})
		var revoking, revoked atomic.Bool
		s := w.Open(hostkeep.Options{Approver: approverFunc(func(ports.Proposal) ports.Decision {
			revoked.Store(revoking.Load())
			return ports.AllowedOnce
		})})
		s.Client.Revoked = revoked.Load
		id := s.OK("write_file", args{"path": "f", "content": "kept"}).Fact("change")
		revoking.Store(true)
		s.Refused(refusal.Denied, tool, map[string]args{"delete_path": {"path": "f"}, "undo_change": {"change": id}}[tool])
		if w.Get("f") != "kept" {
			t.Errorf("%s took effect", tool)
		}
	}
}
