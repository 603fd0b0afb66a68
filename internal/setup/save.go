package setup

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

const preamble = `# yaml-language-server: $schema=https://raw.githubusercontent.com/hostkeep/hostkeep/main/docs/config.schema.json
# Hostkeep's configuration. A change holds from the next call on; "hostkeep doctor --try" checks it.
modules:
  jobs: true # a long task goes on in the background
`

// YAML is the project's part, indented to go under "projects:".
func (p *Proposal) YAML() string { return render(pair(p.Name, nodeOf(p.project)), 2) }

// Save adds the project to a configuration file, which need not exist. All that
// the file holds stays as it is written, and backup names a copy of the old one.
func (p *Proposal) Save(file string) (backup string, err error) {
	if file, err = system.Absolute("", file); err != nil {
		return "", err
	}
	if backup, err = editFile(file, func(old string) (string, error) { return p.addTo(old, file) }); err != nil {
		err = fmt.Errorf("nothing was saved: %w", err)
	}
	return backup, err
}

// addTo returns the text of a configuration file with the project in it, once it has checked that the result works.
func (p *Proposal) addTo(content, file string) (string, error) {
	before, err := config.Source{}.Decode([]byte(content), file)
	if err != nil {
		return "", err
	}
	if name, found := config.ProjectAt(before, p.root); found {
		return "", fmt.Errorf("%s has this folder already, as project %s; take from the lines above what you want", file, name)
	}
	p.Name = config.FreeName(before, p.Name)
	if content, err = p.insertInto(content, before); err != nil {
		return "", config.Blame(before, err)
	}
	after, err := config.Source{}.Decode([]byte(content), file)
	kept := err == nil && len(after.Projects) == len(before.Projects)+1
	for name, was := range before.Projects {
		kept = kept && reflect.DeepEqual(was, after.Projects[name])
	}
	if !kept {
		return "", config.Blame(before, errors.Join(errLayout, err))
	}
	_, err = wiring.Check(after)
	return content, err
}

// insertInto adds the project, and the module for commands if that was asked for.
func (p *Proposal) insertInto(content string, before config.Config) (_ string, err error) {
	if strings.TrimSpace(content) == "" {
		content = preamble
	} else if !before.Modules.Jobs && len(p.Tasks) > 0 {
		p.Notes = append(p.Notes, "clients give up on a task after about a minute; with modules.jobs on, it goes on as a job")
	}
	if p.commands {
		module := nodeOf(true)
		if len(p.Hosts) > 0 {
			module = nodeOf(commandsEntry{p.Hosts})
		}
		if content, err = insert(content, "modules", "commands", module); errors.Is(err, errPresent) {
			p.Notes = append(p.Notes, "modules.commands is set already, and was left as it is")
		} else if err != nil {
			return "", err
		}
	}
	entry := nodeOf(p.project)
	if len(before.Projects) == 0 {
		entry = p.project.explained()
	}
	return insert(content, "projects", p.Name, entry)
}
