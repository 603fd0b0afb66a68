package setup

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/lib/text"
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
	return editFile(file, func(old []byte) ([]byte, error) {
		updated, err := p.addTo(old, file)
		if err != nil {
			return nil, fmt.Errorf("nothing was saved: %w", err)
		}
		return updated, nil
	})
}

func (p *Proposal) addTo(old []byte, file string) ([]byte, error) {
	before, err := config.Source{}.Decode(old, file)
	if err != nil {
		return nil, err
	}
	if name, found := config.ProjectAt(before, system.RealPath(p.root)); found {
		return nil, fmt.Errorf("%s has this folder already, as project %s; take from the lines above what you want", file, name)
	}
	p.Name = config.FreeName(before, p.Name)
	decoded, err := text.Decode(old, "")
	if err != nil {
		return nil, config.Blame(before, err)
	}
	content := decoded.Text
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
			return nil, config.Blame(before, err)
		}
	}
	entry := nodeOf(p.project)
	if len(before.Projects) == 0 {
		entry = p.project.explained()
	}
	if content, err = insert(content, "projects", p.Name, entry); err != nil {
		return nil, config.Blame(before, err)
	}
	updated, err := decoded.Encode(content)
	if err != nil {
		return nil, err
	}
	return updated, p.check(before, updated)
}

// check makes sure that the new file works, and that it has the earlier projects unchanged.
func (p *Proposal) check(before config.Config, updated []byte) error {
	after, err := config.Source{}.Decode(updated, before.File)
	kept := err == nil && len(after.Projects) == len(before.Projects)+1
	for name, was := range before.Projects {
		kept = kept && reflect.DeepEqual(was, after.Projects[name])
	}
	if !kept {
		return config.Blame(before, errors.Join(errLayout, err))
	}
	_, err = wiring.Check(after)
	return err
}
