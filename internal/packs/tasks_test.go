package packs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

var kitTask = m{"task": "kit/t"}

// allowed makes a call that the owner must answer first.
func (r *rig) allowed(choice approval.Choice, args m) testkit.Reply {
	r.t.Helper()
	r.Refused(refusal.ApprovalRequired, "run_task", args)
	r.answer(choice)
	return r.OK("run_task", args)
}

func TestACommandIsApprovedPerPackAndHashEvenUnderAuto(t *testing.T) {
	r := newRig(t)
	two := head + "tasks: {t: {run: [print, one]}, u: {run: [print, one]}}"
	r.install(two)
	r.allowed(approval.Once, kitTask)
	r.allowed(approval.Always, kitTask)
	r.OK("run_task", kitTask)
	r.allowed(approval.Once, m{"task": "kit/u"})
	if grants, err := r.Keeper.Packs().Grants("kit"); err != nil || len(grants) != 1 {
		t.Errorf("the grants are %+v, %v", grants, err)
	}

	r.install(strings.Replace(two, "1.0.0", "1.0.1", 1))
	r.OK("run_task", kitTask)
	r.install(strings.Replace(two, "one", "two", 1))
	contains(t, r.allowed(approval.Always, kitTask).Payload(), "[two]")

	// Another pack that takes the id is a stranger, down to its home folder.
	testkit.Must(t, r.Keeper.Packs().Remove(t.Context(), "kit"))
	r.install(strings.Replace(two, "one", "two", 1))
	first := <-r.machine.started
	for len(r.machine.started) > 0 {
		<-r.machine.started
	}
	if r.allowed(approval.Once, kitTask); (<-r.machine.started).Private == first.Private {
		t.Error("it inherits the other's home and cache")
	}
}

func TestAStoredGrantStillFitsItsCommand(t *testing.T) {
	r := newRig(t)
	r.install(head + "tasks: {t: {run: [print]}}")
	_, shown := r.Asked("run_task", kitTask)
	origin := regexp.MustCompile(`pack kit \(installation \w+\)`).FindString(strings.Join(shown.Details, "\n"))
	stored := `{"Description":"","Run":["print"],"Params":{},"Timeout":120000000000,"Env":null,"Reads":null,"Writes":null,` +
		`"Reveal":null,"Network":false,"Unconfined":false,"AlwaysAsk":true,"Origin":"` + origin + `"}`
	contains(t, shown.Subject, "task kit/t "+digest.Of("kit/t", stored)[:32])
}

func TestADisabledPackRunsNothingAndItsRunsEnd(t *testing.T) {
	r := newRig(t)
	r.install(head + "tasks: {t: {run: [wait]}}")
	r.Refused(refusal.ApprovalRequired, "start_job", kitTask)
	r.answer(approval.Always)
	job := r.OK("start_job", kitTask).Fact("job")
	<-r.machine.started

	other := r.Open(r.wiring).Keeper
	testkit.Must(t, other.Packs().Disable(t.Context(), "kit"))
	testkit.Eventually(t, "the job has ended", func() bool { return r.Call("job_output", m{"job": job}).Fact("exit_code") != "" })
	if reply := r.Call("start_job", kitTask); reply.Refusal == "" || r.Offers("run_task") {
		t.Errorf("while disabled: %s", reply.Text())
	}
	testkit.Must(t, other.Packs().Enable(t.Context(), "kit", packs.Acceptance{}))
	r.OK("start_job", kitTask)
}

func TestSwitchingPacksOffEndsTheirRuns(t *testing.T) {
	r := newRig(t)
	r.wiring.Reload = func() (hostkeep.Config, error) { return hostkeep.LoadConfig(r.ConfigFile) }
	r.reopen(nil)
	r.install(head + "tasks: {t: {run: [wait]}}")
	r.Refused(refusal.ApprovalRequired, "start_job", kitTask)
	r.answer(approval.Always)
	job := r.OK("start_job", kitTask).Fact("job")
	<-r.machine.started
	r.Configure(m{"modules": m{"jobs": true}}, m{"packs": []string{"kit"}, "tasks": m{"own": m{"run": []string{"print"}}}})
	testkit.Eventually(t, "the job has ended", func() bool { return r.Call("job_output", m{"job": job}).Fact("exit_code") != "" })
}

func TestAProjectHasOnlyThePacksItNamesAndItsOwnTasksWin(t *testing.T) {
	r := newRig(t, m{"packs": []string{}})
	if r.install(plain); r.Offers("run_task") {
		t.Error("a project has a pack that it does not name")
	}
	r.reopen(m{"tasks": m{"kit/t": m{"run": []string{"print", "mine"}}}})
	contains(t, r.OK("run_task", kitTask).Payload(), "[mine]")
	if listed := r.OK("list_projects", nil).Text(); strings.Count(listed, "kit/t") != 1 {
		t.Errorf("the list is %s", listed)
	}
}

func TestAPacksTaskIsConfinedAndWritesNoMoreThanTheProjectAllows(t *testing.T) {
	r := newRig(t, m{"write": []string{"src"}})
	t.Setenv("HOSTKEEP_TOKEN", testkit.Secret)
	r.install(head + "tasks: {t: {run: [print], writes: [.]}, docs: {run: [print], writes: [docs]}}")
	r.allowed(approval.Once, kitTask)
	command := <-r.machine.started
	if box := command.Sandbox; box == nil || box.Network || len(box.Writes) != 1 || filepath.Clean(box.Writes[0]) != r.Path("src") {
		t.Errorf("the sandbox is %+v", box)
	}
	if strings.Contains(strings.Join(command.Env, " "), testkit.Secret) {
		t.Error("it has the token")
	}
	r.Refused(refusal.NotFound, "run_task", m{"task": "kit/docs"})
}

func TestAPackCannotReadAProjectThatLiesWhereItMayRead(t *testing.T) {
	r := newRig(t)
	r.install(head + "tasks: {t: {run: [print], reads: [~/go/pkg/mod]}, u: {run: [print], reads: [~/.rustup]}}")
	r.Configure(m{"modules": m{"packs": true}, "projects": m{"fork": m{"path": "~/go/pkg/mod/fork"}}}, m{"packs": []string{"kit"}})
	if listed := r.Open(r.wiring).OK("list_projects", nil).Text(); strings.Contains(listed, "kit/t") || !strings.Contains(listed, "kit/u") {
		t.Errorf("the list is %s", listed)
	}
}

func TestTheOwnerIsToldWhenTheMachineCannotConfineAPack(t *testing.T) {
	r := newRig(t)
	r.machine.level = ports.ConfinementNone
	refused(t, ways["folder"](r, kit(plain), packs.Acceptance{}), refusal.ApprovalRequired)
	contains(t, r.answer(approval.Deny), "full access as you")
	r.install(plain)
	r.Refused(refusal.ApprovalRequired, "run_task", kitTask)
	if request, _ := r.waiting(); slices.Contains(request.Choices(), approval.Always) {
		t.Error("it can be allowed always in a writable project")
	}
}

// onThisMachine makes the rig start real programs.
func (r *rig) onThisMachine(named ...string) {
	if runtime.GOOS == "windows" {
		r.t.Skip("these commands need Unix programs")
	}
	r.wiring.Processes = nil
	r.reopen(m{"packs": named})
}

func TestAWidgetsCommandRunsInItsDataFolderAndSeesNoOtherState(t *testing.T) {
	r := newRig(t)
	r.onThisMachine("kit")
	commands := `commands: {c: {run: [touch, made], writes: [.]}, show: {run: [cat, "${f}"], params: {f: {type: string}}}}`
	testkit.Must(t, ways["folder"](r, with(kit(plain+"widget: {title: W, page: w.html, "+commands+"}"), "w.html", ""), accept))
	folder, err := r.Keeper.Packs().DataFolder("kit")
	testkit.Must(t, err)
	run := func(name, params string) core.Result {
		return r.Keeper.Packs().RunCommand(t.Context(), core.Unrestricted("widget:kit"), "kit", name, []byte(params))
	}
	allowed := func(name, params string) testkit.Reply {
		run(name, params)
		r.answer(approval.Once)
		return testkit.Reply{Result: run(name, params)}
	}
	if got := run("t", ""); got.Refusal != refusal.NotFound {
		t.Errorf("a project's task: %+v", got)
	}
	if reply := allowed("c", ""); !slices.Contains(r.Calls(), "pack_command ok") || reply.Fact("exit_code") != "0" {
		t.Fatal(reply.Text())
	}
	if r.Keeper.Starter().Confinement() != ports.ConfinementNone {
		for _, path := range []string{"../../index.json", r.ConfigFile, filepath.Join(r.Outside, "secret.txt")} {
			if reply := allowed("show", `{"f": "`+path+`"}`); reply.Fact("exit_code") != "1" {
				t.Errorf("%s: %s", path, reply.Text())
			}
		}
	}
	_, err = os.Stat(filepath.Join(folder, "made"))
	testkit.Must(t, err)
	testkit.Must(t, r.Keeper.Packs().Remove(t.Context(), "kit"))
	if _, err := os.Stat(folder); err == nil {
		t.Error("the data outlasts the pack")
	}
}

// go-project's test and vet are left out: they compile the standard library into an empty cache.
func TestTheBuiltInPacksDoTheirWork(t *testing.T) {
	r := newRig(t)
	testkit.Program(t, "gofmt")
	r.onThisMachine("go-project", "job-triage")
	r.Put("go.mod", "module shop\n")
	r.Put("shop.go", "package shop\n// Price is in cents.\nconst   Price=1\n")
	r.Put("logs/night.log", "loading orders\nERROR: disk full\n")
	r.Put(".env", "error="+testkit.Secret)
	for _, id := range []string{"go-project", "job-triage"} {
		testkit.Must(t, r.Keeper.Packs().Enable(t.Context(), id, accept))
	}
	for _, step := range []struct {
		task   string
		params m
		want   string
	}{
		{"go-project/format", nil, "shop.go"},
		{"go-project/doc", m{"symbol": "Price"}, "Price is in cents."},
		{"job-triage/recent", nil, "logs/night.log"},
		{"job-triage/failures", nil, "night.log:2:ERROR: disk full"},
		{"job-triage/space", nil, "%"},
	} {
		reply := r.allowed(approval.Once, m{"task": step.task, "params": step.params})
		if contains(t, reply.Text(), step.want, "exit_code: 0"); strings.Contains(reply.Text(), ".env") {
			t.Errorf("%s: %s", step.task, reply.Text())
		}
	}
	contains(t, r.Get("shop.go"), "const Price = 1")
}
