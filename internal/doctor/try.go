package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/wiring"
	"github.com/hostkeep/hostkeep/ports"
)

// shownLines is how much of a failed task's output is shown.
const shownLines = 12

var (
	// irrelevantNote matches the notes that say nothing of why a task failed.
	irrelevantNote = regexp.MustCompile(`thrown away|left out`)
	colour         = regexp.MustCompile(`\x1b\[[\d;]*m`)
)

// Try runs each of the owner's tasks that needs no network and no argument, so that
// nothing lands, and reports each as it ends. It does nothing if the configuration is broken.
func (e *Examination) Try(ctx context.Context, report func(Finding)) {
	if e.confinement == "" {
		return
	}
	k, err := wiring.Open(ctx, forTrial(e.written), wiring.Options{})
	if err != nil {
		report(Finding{Level: Broken, Topic: "try", Text: err.Error()})
		return
	}
	defer k.Close()
	for _, in := range k.Projects(core.Client{}) {
		defined := e.written.Projects[in.Name()].Tasks
		for _, name := range slices.Sorted(maps.Keys(defined)) {
			if ctx.Err() != nil {
				return
			}
			finding := Finding{Level: NotTried, Text: e.whyNotTried(in, defined[name])}
			if finding.Text == "" {
				finding = tryTask(ctx, k, in, name, defined[name])
			}
			finding.Topic, finding.Text = "try", in.Name()+" "+name+": "+finding.Text
			report(finding)
		}
	}
}

// forTrial returns the configuration with nobody asked, nothing sent, and no task that may write.
func forTrial(c config.Config) config.Config {
	c.Forward, c.NotifyURL, c.Modules, c.Projects = config.Forward{}, "", config.Modules{}, maps.Clone(c.Projects)
	for name, p := range c.Projects {
		p.Approval, p.Packs, p.Tasks = project.Auto, nil, maps.Clone(p.Tasks)
		for name, task := range p.Tasks {
			task.Writes = nil
			p.Tasks[name] = task
		}
		c.Projects[name] = p
	}
	return c
}

func (e *Examination) whyNotTried(in *project.Project, task tasks.Definition) string {
	needed := func(param tasks.Param) bool { return param.Default == nil && param.DefaultList == nil }
	switch {
	case task.Live:
		return "it is live, and would run until it is stopped"
	case task.Network || len(task.Hosts)+len(task.Ports) > 0:
		return "it needs the network"
	case slices.ContainsFunc(slices.Collect(maps.Values(task.Params)), needed):
		return "it needs an argument"
	case bool(task.Unconfined) || e.confinement == ports.ConfinementNone:
		return "it runs unconfined, so it could change your files"
	case len(task.Writes) > 0 && !e.drafted[in.Name()]:
		return "it writes, and without a draft that would change your files"
	}
	return ""
}

func tryTask(ctx context.Context, k *wiring.Keeper, in *project.Project, name string, task tasks.Definition) Finding {
	client, began := core.Unrestricted("doctor"), time.Now()
	client.Transient = true
	arguments, _ := json.Marshal(map[string]string{"project": in.Name(), "task": name}) // Strings always encode.
	result := k.Call(ctx, client, "run_task", arguments)

	var output, facts []string
	for i, block := range result.Blocks {
		if lines := strings.Split(strings.TrimSpace(block.Text), "\n"); result.HasFacts && i == len(result.Blocks)-1 {
			facts = lines
		} else {
			output = append(output, lines...)
		}
	}
	if result.Refusal == "" && slices.Contains(facts, "exit_code: 0") {
		return Finding{Level: Fine, Text: fmt.Sprintf("it passed in %.1f s", time.Since(began).Seconds())}
	}

	finding, heading := Finding{Level: Broken}, "it failed"
	if result.Refusal != "" {
		heading, output = output[0], output[1:]
	}
	var notes []string
	for _, fact := range facts {
		if code, found := strings.CutPrefix(fact, "exit_code: "); found {
			heading += " with exit code " + code
		} else if note, found := strings.CutPrefix(fact, "note: "); found && !irrelevantNote.MatchString(note) {
			notes = append(notes, note)
		}
	}
	for _, written := range task.Writes {
		path, _ := in.Parse(written) // The keeper has checked it.
		if place, err := in.Find(path); err == nil {
			place.Close()
		} else if !in.InScratch(path, ports.Directory) {
			notes = append(notes, "if it needs "+written+", make that folder: a real run does so first, and a trial does not")
		}
	}
	finding.Text, finding.Fix = heading, strings.Join(notes, "\n")
	for _, line := range output[max(len(output)-shownLines, 0):] {
		if line != "" {
			finding.Text += "\n| " + printable(line)
		}
	}
	return finding
}

// printable keeps what the project's code printed from driving the owner's terminal.
func printable(line string) string {
	return strings.Map(func(r rune) rune {
		if r != '\t' && !unicode.IsGraphic(r) {
			return -1
		}
		return r
	}, colour.ReplaceAllString(line, ""))
}
