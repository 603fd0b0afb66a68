package tasks

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// searchedBytes is how much of the start and the end of the output is read for symptoms.
	searchedBytes = 32 << 10
	mostAdvised   = 4
	askDoctor     = "hostkeep doctor tells the owner how to get the full level"
)

// obstacles are notes on what the sandbox kept from a run, each with the narrowest setting that admits it.
// A run that failed for reasons of its own gets none.
func (l *launch) obstacles(record runner.Record) []string {
	if l.box == nil {
		return nil
	}
	notes := l.refusedHosts()
	failed := record.State == runner.Failed || record.State == runner.TimedOut || record.State == runner.Exited && record.ExitCode != 0
	if !failed {
		return notes
	}
	output, _, _ := l.engine.runner.Excerpt(record, searchedBytes) // What cannot be read shows no symptom.
	seen := readSymptoms(output)
	if record.Interpreter != "" {
		seen.missing = append(seen.missing, record.Interpreter)
	}
	if record.State == runner.Failed && record.Refusal == "" && !l.isCommand() {
		seen.missing = append(seen.missing, l.command.Program.Path)
	}
	hidden := l.hiddenNote(seen)
	// At the partial level a refused write gives the same error as a refused read.
	if hidden == "" && l.level == ports.ConfinementPartial {
		seen.readOnly = seen.denied
	}
	notes = append(notes, hidden, l.readsNote(seen), l.writesNote(seen), l.networkNote(seen))
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

// advice says where the owner can add values to a setting of tasks, such as reads or network.
func (l *launch) advice(key string, values []string) string {
	list := "[" + strings.Join(values[:min(len(values), mostAdvised)], ", ") + "]"
	switch {
	case l.isCommand() && key == "network":
		return "the owner can add " + list + " to modules.commands.hosts"
	case l.isCommand() && key == "reveal":
		return "the owner can define a task with reveal: " + list
	case l.definition.Origin != "":
		return "the owner can copy the task into their configuration, and add " + key + ": " + list
	case key == "reads":
		// There it serves the other tasks too, and costs this one neither the shared caches nor a shared grant.
		return "the owner can add reads: " + list + " to the project's task_defaults"
	}
	return "the owner can add " + key + ": " + list + " to task " + l.name
}

// refusedHosts are notes on the connections that the proxy refused. A run gets them even if it did not fail.
func (l *launch) refusedHosts() (notes []string) {
	if l.connector == nil {
		return nil
	}
	refused := l.connector.Refused()
	if hosts := refused.Unlisted; len(hosts) > 0 {
		notes = append(notes, "it was kept from "+strings.Join(hosts, ", ")+"; if it needs that, "+l.advice("network", hosts))
	}
	if hosts := refused.Private; len(hosts) > 0 {
		notes = append(notes, "it was kept from "+strings.Join(hosts, ", ")+", since private addresses are never reached; "+
			"the owner can forward a port of this machine there, and list localhost:PORT")
	}
	if hosts := refused.Own; len(hosts) > 0 {
		notes = append(notes, "it was kept from "+strings.Join(hosts, ", ")+", which is Hostkeep's own and is never admitted")
	}
	return notes
}

// onMachine is the path that a name in the run's output stands for.
func (l *launch) onMachine(name string) string {
	if isAbsolute(name) {
		return path.Clean(name)
	}
	return path.Join(l.command.Dir, name)
}

// hiddenNote names the hidden entries that the run tried to read, of those that the owner can reveal.
func (l *launch) hiddenNote(seen symptoms) string {
	wanted := slices.Clone(l.opened)
	for _, name := range seen.missing {
		wanted = append(wanted, l.onMachine(name))
	}
	if seen.noRepository {
		wanted = append(wanted, hostpath.Join(l.in.Root(), project.Path(".git")))
	}
	var paths []project.Path
	for _, name := range wanted {
		if below, inside := l.in.Contains(name); inside {
			paths = append(paths, below)
		}
	}
	met := only(l.survey.hidden, func(hidden project.Path) bool {
		return above(hidden, paths) && canReveal(l.in, hidden, ports.Directory)
	})
	if len(met) == 0 {
		return ""
	}
	patterns := make([]string, len(met))
	for i, hidden := range met {
		patterns[i] = quote.Name("/" + string(hidden))
	}
	effect := "closed"
	if l.level == ports.ConfinementFull {
		effect = "empty"
	}
	return fmt.Sprintf("it tried to read what is hidden, and found it %s: %s. If it needs that, %s",
		effect, listPaths(met), l.advice("reveal", patterns))
}

// readsNote names the programs and files outside the project that the run looked for and could not read.
func (l *launch) readsNote(seen symptoms) string {
	starter := l.engine.starter
	var names, reads []string
	for _, name := range seen.missing {
		sought := name
		if strings.Contains(name, "/") {
			sought = l.onMachine(name)
		}
		for _, read := range starter.MissingReads(l.box, sought) {
			if below, found := strings.CutPrefix(read, starter.Host().Home+"/"); found {
				read = "~/" + below
			}
			read = quote.Name(read)
			if !slices.Contains(reads, read) {
				names, reads = append(names, quote.Name(path.Base(name))), append(reads, read)
			}
		}
	}
	if len(reads) == 0 {
		return ""
	}
	return "it looked for " + strings.Join(slices.Compact(names), ", ") + " outside what it may read; " + l.advice("reads", reads)
}

// writesNote says why the run could not write files in the project.
func (l *launch) writesNote(seen symptoms) string {
	var protected, fixed []project.Path
	var folders []string
	for _, name := range seen.readOnly {
		written, inside := l.in.Contains(l.onMachine(name))
		folder, _ := written.Split()
		switch {
		case !inside || written == project.Top || within(written, l.survey.hidden):
		case within(written, l.survey.protected):
			protected = append(protected, written)
		case l.isFixedEntry(written):
			fixed = append(fixed, written)
		case l.drafter == nil && !within(written, l.writes) && !slices.Contains(folders, folder.String()):
			folders = append(folders, folder.String())
		}
	}
	switch {
	case len(protected) > 0:
		return "it could not write " + listPaths(protected) + ", which is protected; only the owner can change that"
	case len(fixed) > 0:
		return "at this machine's level of confinement it cannot make or remove " + listPaths(fixed) +
			", beside hidden or protected entries, whatever its writes; have it put its output below a folder that its writes name. " + askDoctor
	case len(folders) > 0:
		return "it runs on the real files and writes only where it is allowed to; if it needs more, " + l.advice("writes", folders)
	}
	return ""
}

// isFixedEntry reports whether a refused write was to make or remove an entry of a folder that the partial level keeps as it is.
func (l *launch) isFixedEntry(written project.Path) bool {
	folder, _ := written.Split()
	if l.level != ports.ConfinementPartial || !above(folder, l.survey.hidden) && !above(folder, l.survey.protected) {
		return false
	}
	file, err := l.in.Open(written)
	if err == nil {
		file.Close()
	}
	return err != nil
}

// networkNote says why the run could not reach a host or a port.
func (l *launch) networkNote(seen symptoms) string {
	var local []string
	for _, port := range seen.refusedPorts {
		if entry := ports.Localhost + ":" + port; !slices.Contains(l.definition.Hosts, entry) {
			local = append(local, entry)
		}
	}
	switch {
	case l.box.Network:
	case l.level == ports.ConfinementPartial && (seen.noSocket || seen.offline):
		return "at this machine's level of confinement it has no socket, not even on the loopback, and no /dev/shm; " + askDoctor
	case len(local) > 0:
		return "it has a loopback of its own; if it meant a server on this machine, " + l.advice("network", local)
	case !seen.offline:
	case len(l.network.Hosts) > 0:
		return "it reaches its hosts only through the proxy that HTTPS_PROXY names, and tried to do without"
	case l.isCommand():
		return "it had no network; with network: true it reaches the hosts that the owner has listed under modules.commands"
	case len(seen.hosts) > 0:
		return "it has no network; if it needs " + seen.hosts[0] + ", " + l.advice("network", seen.hosts)
	default:
		return "it has no network; if it needs a host, " + l.advice("network", []string{"HOST"})
	}
	return ""
}
