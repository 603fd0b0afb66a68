package host

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// proposal is what the owner is asked. It has no Subject, so no grant can cover it.
func (o Options) proposal(r request, command ports.Command, timeout time.Duration) *ports.Proposal {
	program := command.Program
	ask := &ports.Proposal{
		Summary:     "Run " + hostpath.Base(program.Path) + " outside the project walls",
		Command:     program.Argv(command.Arguments),
		Confinement: string(ports.ConfinementNone),
		Input:       r.input,
		Details:     []string{"Folder: " + command.Dir, "Time limit: " + timeout.String()},
	}
	if program.Target != program.Path {
		ask.Details = append(ask.Details, "Link to: "+program.Target)
	}
	if r.Background {
		ask.Details = append(ask.Details, "It runs in the background.")
	}
	named := strings.Join(slices.Concat(ask.Command, []string{program.Target, command.Dir, r.input}), "\n")
	for _, p := range o.Engine.Starter().Projects() {
		if len(p.Settings().Write) > 0 && mentions(named, p) {
			ask.Details = append(ask.Details,
				"It seems to involve project "+p.Name()+", where an assistant can change files, also after you have allowed this.")
		}
	}
	if o.Privilege != "" {
		ask.Details = append(ask.Details, "Hostkeep runs "+o.Privilege+", and so will this.")
	}
	ask.Details = append(ask.Details, "The assistant gets its output. What it does cannot be undone.")
	return ask
}

// mentions reports whether a text may refer to a project. It errs towards yes, since it only decides on a warning. It
// also looks for the folder's last name, which is in a path even if that is relative or starts with ~ or a variable.
func mentions(text string, p *project.Project) bool {
	hasWordsOf := func(name string) bool { return strings.Contains(words(text), words(name)) }
	return strings.Contains(text, p.Root()) || hasWordsOf(hostpath.Base(p.Root())) || hasWordsOf(p.Name())
}

// words returns a text's words in lower case, each between spaces.
func words(text string) string {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }
	return " " + strings.Join(strings.FieldsFunc(strings.ToLower(text), isSeparator), " ") + " "
}
