package core_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

func TestAToolsArgumentsAreCheckedAtTheStart(t *testing.T) {
	type scale struct {
		By float64 `arg:"by,required"`
	}
	type tree struct {
		Below []tree `arg:"below"`
	}
	type pointer struct {
		To *int `arg:"to"`
	}
	s := testkit.New(t).Open(hostkeep.Options{Tools: []core.Tool{echo[scale]()}})
	if got := s.OK("echo", args{"by": 1.5}).Payload(); got != "{1.5}" || !s.Offers("echo") {
		t.Errorf("got %s", got)
	}
	s.Refused(refusal.InvalidArgument, "echo", args{"by": "much"})
	for want, tool := range map[string]core.Tool{"holds itself": echo[tree](), "to: a *int cannot": echo[pointer](), "must be a struct": echo[string]()} {
		if _, err := hostkeep.Open(t.Context(), hostkeep.Config{}, hostkeep.Options{Tools: []core.Tool{tool}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func echo[A any]() core.Tool {
	return core.Reader(core.Spec{Name: "echo"}, func(_ context.Context, _ *core.Call, given A) (core.Answer, error) {
		return core.Text(fmt.Sprint(given)), nil
	})
}

func TestAnActorIsAskedForAsItsProjectSays(t *testing.T) {
	type ring struct {
		Times  int  `arg:"times"`
		Always bool `arg:"always"`
	}
	bell := hostkeep.Options{Tools: []core.Tool{core.Actor(core.Spec{Name: "ring"}, func(_ context.Context, _ *core.Call, given ring) (core.Action, error) {
		run := func(context.Context) (core.Answer, error) { return core.Text("rung"), nil }
		return core.Action{Ask: &ports.Proposal{Summary: "Ring the bell"}, AlwaysAsk: given.Always, Run: run}, nil
	})}}
	w := testkit.New(t)
	w.Configure(args{"approval_wait": "50ms"}, nil)
	s := w.Open(bell)
	s.OK("ring", nil)
	s.Asked("ring", args{"always": true})

	w.Configure(args{"approval_wait": "50ms"}, args{"approval": "ask-tasks"})
	s = w.Open(bell)
	request, _ := s.Asked("ring", args{"times": 1})
	testkit.Must(t, s.Keeper.Approvals().Decide(request, approval.Once))
	s.Asked("ring", args{"times": 100})
	s.OK("ring", args{"times": 1})
}

func TestAReaderChangesNothingWhateverItsHintsSay(t *testing.T) {
	tool := core.Reader(core.Spec{Name: "look"}, func(ctx context.Context, call *core.Call, _ struct{}) (core.Answer, error) {
		return call.Change(ctx, func(*change.Plan) (core.Answer, error) { return core.Answer{}, nil })
	})
	tool.Hints = core.Hints{}
	testkit.New(t).Open(hostkeep.Options{Tools: []core.Tool{tool}}).Refused(refusal.Denied, "look", nil)
}

// withLoose adds a second project, which asks for nothing and masks nothing, and opens a keeper with one more tool.
func withLoose(w *testkit.World, tool core.Tool) *testkit.Session {
	loose := args{"path": w.Outside, "write": true, "approval": "auto", "show_secrets": true}
	w.Configure(args{"approval_wait": "50ms", "projects": args{"loose": loose}}, args{"approval": "ask"})
	return w.Open(hostkeep.Options{Tools: []core.Tool{tool}})
}

func put(plan *change.Plan, content change.Content) (core.Answer, error) {
	target, err := plan.File("made.txt", true)
	if err != nil {
		return core.Answer{}, err
	}
	return core.Answer{}, target.Put(content, 0o644)
}

func TestACallStaysInItsProject(t *testing.T) {
	w := testkit.New(t)
	s := withLoose(w, core.Reader(core.Spec{Name: "look"}, func(_ context.Context, call *core.Call, _ struct{}) (core.Answer, error) {
		return core.Answer{}, call.Enter("loose")
	}))
	s.OK("look", args{"project": "loose"})
	s.Refused(refusal.InvalidArgument, "look", args{"project": "demo"})
}

func TestAChangeIsAskedForAsThePlansProjectSays(t *testing.T) {
	w := testkit.New(t)
	borrow := func(_ context.Context, call *core.Call, _ struct{}, plan *change.Plan) (core.Answer, error) {
		call.Project = call.Projects[1]
		return put(plan, change.Bytes([]byte("borrowed")))
	}
	s := withLoose(w, core.Changer(core.Spec{Name: "borrow"}, borrow))
	request, shown := s.Asked("borrow", args{"project": "demo"})
	if shown.Project != "demo" {
		t.Errorf("the owner was asked about %q", shown.Project)
	}
	s.Answer(request, approval.Once)
	s.OK("borrow", args{"project": "demo"})
	if got := w.Get("made.txt"); got != "borrowed" {
		t.Errorf("got %q", got)
	}
}

func TestAnApprovalCoversContentThatCameWithoutAHash(t *testing.T) {
	type note struct {
		Text string `arg:"text"`
	}
	save := func(_ context.Context, _ *core.Call, given note, plan *change.Plan) (core.Answer, error) {
		open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(given.Text)), nil }
		return put(plan, change.Content{Size: int64(len(given.Text)), Open: open})
	}
	s := withLoose(testkit.New(t), core.Changer(core.Spec{Name: "save"}, save))
	request, _ := s.Asked("save", args{"project": "demo", "text": "shown"})
	s.Answer(request, approval.Once)
	s.Asked("save", args{"project": "demo", "text": "other"})
	s.OK("save", args{"project": "demo", "text": "shown"})
}

func TestAToolMayFilterItsListOfProjects(t *testing.T) {
	filter := func(_ context.Context, call *core.Call, _ struct{}) (core.Answer, error) {
		others := slices.DeleteFunc(call.Projects, func(p *project.Project) bool { return p == call.Project })
		return core.Text(others[0].Name()), nil
	}
	s := withLoose(testkit.New(t), core.Reader(core.Spec{Name: "other"}, filter))
	for range 2 {
		s.OK("other", args{"project": "demo"})
	}
}

func TestTheWallsOfACallsOtherProjectsAreCurrent(t *testing.T) {
	w := testkit.New(t)
	w.Put("settings", "PASSWORD=1")
	s := withLoose(w, core.Reader(core.Spec{Name: "peek"}, func(_ context.Context, call *core.Call, _ struct{}) (core.Answer, error) {
		file, err := call.Projects[0].Open("settings")
		if err != nil {
			return core.Answer{}, err
		}
		return core.Answer{}, file.Close()
	}))
	s.OK("peek", args{"project": "loose"})
	fixture.Symlink(t, "settings", w.Path(".env"))
	s.Refused(refusal.Hidden, "peek", args{"project": "loose"})
}
