package tasks

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/internal/lib/digest"
)

// DefaultTimeout applies to a definition that names none.
const DefaultTimeout = 120 * time.Second

// Definition is a task as its author wrote it, in the configuration or in a pack. docs/tasks.md explains each key.
//
// Stored grants contain a hash of its JSON, so a new field is tagged omitzero.
type Definition struct {
	Description string `koanf:"description"`
	// Run is the program and its arguments. "${name}" stands for one whole argument.
	Run     []string          `koanf:"run"`
	Params  map[string]Param  `koanf:"params"`
	Timeout time.Duration     `koanf:"timeout"`
	Env     map[string]string `koanf:"env"`
	// Reads are paths outside the project, which [New] needs absolute. Writes are paths inside it.
	Reads  []string `koanf:"reads"`
	Writes []string `koanf:"writes"`
	// Reveal are gitignore-style patterns for hidden paths that the task may read.
	Reveal []string `koanf:"reveal"`
	// Network gives the task the machine's whole network.
	Network    bool       `koanf:"network"`
	Unconfined Unconfined `koanf:"sandbox"`
	// Hosts are the key network written as a list: all that the task may connect to.
	// Ports are those on which it may serve, on the machine's loopback.
	Hosts []string `koanf:"network[]" json:",omitempty"`
	Ports []int    `koanf:"ports" json:",omitempty"`
	// Live runs the task on the real files and not on a draft, so that it sees edits as they land.
	Live bool `koanf:"live" json:",omitzero"`

	// Defaults are the project's, for a task that the owner wrote.
	Defaults Defaults `koanf:"-" json:",omitzero"`
	// AlwaysAsk makes every run need the owner's answer or grant, whatever the
	// project's approval setting. It is for definitions that the owner did not write.
	AlwaysAsk bool `koanf:"-"`
	// Origin tells the owner where such a definition comes from.
	Origin string `koanf:"-"`
	// Folder is what the owner calls the place where it runs, if that is not "the project".
	Folder string `koanf:"-" json:"-"`
	// Withdrawn, when set, is called again and again while the task runs, and true ends the run.
	Withdrawn func() bool `koanf:"-" json:"-"`
}

// Defaults are what all of the owner's tasks in a project get, and all commands. Each field is as in [Definition].
type Defaults struct {
	Reads  []string          `koanf:"reads"`
	Env    map[string]string `koanf:"env"`
	Reveal []string          `koanf:"reveal"`
}

// IsZero reports whether the defaults give nothing. Such defaults are left out of a task's hash.
func (d Defaults) IsZero() bool { return len(d.Reads)+len(d.Env)+len(d.Reveal) == 0 }

// Outdates reports whether a grant for commands, or for all runs on a draft, was given under other defaults or for other hosts.
func (d Defaults) Outdates(subject string, hosts []string) bool {
	current := []string{d.draftsSubject(), d.commandsSubject(nil), d.commandsSubject(hosts)}
	return (strings.HasPrefix(subject, "drafts ") || strings.HasPrefix(subject, "commands ")) && !slices.Contains(current, subject)
}

// draftsSubject is that of the grant for all runs on a draft that have no network and no secret.
func (d Defaults) draftsSubject() string { return "drafts " + d.hash() }

func (d Defaults) commandsSubject(hosts []string) string {
	if len(hosts) == 0 {
		return "commands " + d.hash()
	}
	return "commands " + d.hash() + " network " + digest.Of(slices.Sorted(slices.Values(hosts))...)[:32]
}

func (d Defaults) hash() string {
	if d.IsZero() {
		d = Defaults{}
	}
	return digest.Of(asJSON(d))[:32]
}

// asJSON is for hashing. It is given nothing that cannot be encoded, and maps always encode in one order.
func asJSON(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// Unconfined is the owner's "sandbox: false". It is kept this way round so that the zero value is the safe one.
type Unconfined bool

// UnmarshalText reads the value of the key sandbox.
func (u *Unconfined) UnmarshalText(text []byte) error {
	value := strings.ToLower(string(text))
	if value != "true" && value != "false" {
		return fmt.Errorf("%s is not true or false", text)
	}
	*u = value == "false"
	return nil
}
