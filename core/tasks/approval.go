package tasks

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/ports"
)

const mostChangedShown = 200

// proposal is what the owner is asked. The caller adds the subject of a grant, and addChanges the changed files.
func (l *launch) proposal(summary string) *ports.Proposal {
	ask := &ports.Proposal{
		Summary: summary, Command: l.command.Program.Argv(l.command.Arguments), Confinement: string(l.level), Details: l.details(),
	}
	if l.drafter != nil && !l.usesNetwork() && !l.definition.AlwaysAsk && !l.seesSecret() {
		ask.Wider = l.definition.Defaults.draftsSubject()
	}
	return ask
}

// seesSecret reports whether the task is given anything that may be a secret beyond the project's
// defaults, which hold none. A command's arguments are the client's own.
func (t *Task) seesSecret() bool {
	holdsSecret := func(text string) bool { return masked(redact.NewWriter, text) != text }
	for name, value := range t.definition.Env {
		if programs.NamesCredential(name) || holdsSecret(value) {
			return true
		}
	}
	return len(t.definition.Reveal)+len(t.definition.Reads) > 0 || !t.isCommand() && holdsSecret(strings.Join(t.definition.Run, " "))
}

// masked passes a text through a redactor, which also knows the given values.
func masked(redactor func(io.Writer, ...string) io.WriteCloser, text string, values ...string) string {
	var out strings.Builder
	writer := redactor(&out, values...)
	_, _ = writer.Write([]byte(text)) // A Builder takes everything.
	_ = writer.Close()
	return out.String()
}

// grantTerms returns the subject of a grant for the task as it is defined now, on a machine that gives
// the stated confinement, and whether such a grant must have an end. Siblings are all of the project's tasks.
func (t *Task) grantTerms(in *project.Project, siblings []*Task, machine ports.Confinement) (subject string, neverAlways bool) {
	level := t.Level(machine)
	// A client that can change the project's files decides what an unconfined task does, with all of the owner's rights.
	writable := len(in.Settings().Write) > 0 || slices.ContainsFunc(siblings, func(t *Task) bool { return len(t.writes) > 0 })
	// A grant for a confined task must not outlive the machine's ability to confine it.
	return "task " + t.name + " " + t.hash() + " " + string(level), level == ports.ConfinementNone && writable
}

// WhyGrantIsDead tells the owner why a grant for the named task fits none of a project's present tasks.
// It is empty if one does, and if the subject is not a task's. ForGood marks a grant that has no end.
func WhyGrantIsDead(in *project.Project, all []*Task, name, subject string, forGood bool) string {
	if !strings.HasPrefix(subject, "task ") {
		return ""
	}
	task, err := pick(all, name)
	if err != nil {
		return "There is no such task any more."
	}
	// The process that serves the client may be able to confine more, or less, than this one.
	for _, level := range []ports.Confinement{ports.ConfinementFull, ports.ConfinementPartial, ports.ConfinementNone} {
		now, neverAlways := task.grantTerms(in, all, level)
		if now == subject && neverAlways && forGood {
			return "The project can be written now, so this unconfined task cannot be allowed for good."
		} else if now == subject {
			return ""
		}
	}
	return "It was given for an earlier definition of the task."
}

// hash changes whenever the definition does. Stored grants contain it.
func (t *Task) hash() string { return digest.Of(t.name, asJSON(t.definition))[:32] }

// addChanges tells the owner which files have changed since they last allowed the task.
func (l *launch) addChanges(ask *ports.Proposal) error {
	l.asked = true
	changed, remark, err := changedSince(l.engine.keeper.Store(), snapshotKey(l.in, l.name), l.survey.files)
	if err != nil {
		return err
	}
	if remark != "" {
		ask.Details = append(ask.Details, remark)
	}
	// What the task itself may have written is the least surprising, so it comes last.
	own := func(path project.Path) bool { return within(path, l.writes) }
	changed = append(slices.DeleteFunc(slices.Clone(changed), own), only(changed, own)...)
	for _, path := range changed[:min(len(changed), mostChangedShown)] {
		ask.ChangedFiles = append(ask.ChangedFiles, path.String())
	}
	if len(changed) > mostChangedShown {
		ask.Details = append(ask.Details, fmt.Sprintf("%d more files have changed than are listed.", len(changed)-mostChangedShown))
	}
	ask.Digest = digest.Of(l.command.Dir, l.hash(), string(l.level), l.runsOn(), digest.Of(ask.Command...), digestOf(l.survey.files))
	return nil
}

// runsOn tells the owner which files the run works on. It is part of the digest of their answer.
func (l *launch) runsOn() string {
	switch {
	case l.ownFolder:
		return ""
	case l.drafter == nil && l.noDraft != nil:
		return "the real files, as " + l.noDraft.Error()
	case l.drafter == nil:
		return "the real files"
	case l.keep:
		return "a draft; what it writes is then proposed as a change"
	case len(l.writes) == 0:
		return "a draft, which is thrown away"
	}
	return "a draft; what it may write lands as a change that can be undone"
}

// details are the lines below the command on the owner's card.
func (l *launch) details() (lines []string) {
	add := func(label string, values ...string) {
		if text := strings.Join(values, ", "); text != "" {
			lines = append(lines, label+": "+text)
		}
	}
	add("Purpose", oneLine(l.definition.Description))
	add("Defined by", l.definition.Origin)
	if !l.keep {
		add("Runs with", l.reach(l.level))
	} else {
		add("Network", l.describeNetwork(l.level))
	}
	if l.level != ports.ConfinementNone {
		add("Runs on", l.runsOn())
		add("Also reads", l.Reads()...)
		add("Sees hidden", l.revealPatterns()...)
	}
	add("Variables", masked(l.engine.starter.Redact, strings.Join(l.variables(), ", "), l.variables()...))
	add("Time limit", l.definition.Timeout.String())
	return lines
}

// reach says in a few words what the task can do on a machine that gives the stated confinement. It names no path outside the project.
func (t *Task) reach(machine ports.Confinement) string {
	if t.Level(machine) == ports.ConfinementNone {
		return "full access as you"
	}
	writes := "writes nothing in " + cmp.Or(t.definition.Folder, "the project")
	if len(t.writes) > 0 {
		writes = "writes " + listPaths(t.writes)
	}
	if t.definition.Live {
		writes = "live; " + writes
	}
	return string(machine) + " confinement; " + writes + "; " + t.describeNetwork(machine)
}
