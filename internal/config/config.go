// Package config is the owner's configuration: its types, which the root package
// offers to embedders, and how it is read and checked. docs/configuration.md explains each key.
//
// Read config.go for the types, load.go and check.go for a start, and watcher.go for a file that changes later.
package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tasks"
)

// Config is the whole configuration. A zero field takes its default, and every default is the safe one.
type Config struct {
	// File is where the configuration was loaded from. Relative paths start there, and no client sees it.
	File string `koanf:"-"`

	Listen          string             `koanf:"listen"`
	AllowedHosts    []string           `koanf:"allowed_hosts"`
	PublicURL       string             `koanf:"public_url"`
	StateDir        string             `koanf:"state_dir"`
	ApprovalWait    time.Duration      `koanf:"approval_wait"`
	NotifyURL       string             `koanf:"notify_url"`
	SecurityContact string             `koanf:"security_contact"`
	Forward         Forward            `koanf:"forward"`
	Limits          Limits             `koanf:"limits"`
	Modules         Modules            `koanf:"modules"`
	Projects        map[string]Project `koanf:"projects"`
}

// Forward names a syslog collector that gets a copy of every record; docs/record.md explains each key.
type Forward struct {
	// To is tls://HOST:PORT or tcp://HOST:PORT.
	To string `koanf:"to"`
	// CAFile takes the place of the system's roots.
	CAFile string `koanf:"ca_file"`
	// CertFile and KeyFile identify this machine to the collector.
	CertFile string `koanf:"cert_file"`
	KeyFile  string `koanf:"key_file"`
}

// Limits bound what clients may do.
type Limits struct {
	AnswerBytes       int   `koanf:"answer_bytes"`
	WriteBytes        int   `koanf:"write_bytes"`
	UnpackedBytes     int64 `koanf:"unpacked_bytes"`
	UndoBytes         int64 `koanf:"undo_bytes"`
	UndoDays          int   `koanf:"undo_days"`
	TaskMemoryBytes   int64 `koanf:"task_memory_bytes"`
	TaskDiskBytes     int64 `koanf:"task_disk_bytes"`
	RequestsPerSecond int   `koanf:"requests_per_second"`
}

// Modules are the groups of tools that are off until the owner switches them on.
type Modules struct {
	Jobs     bool     `koanf:"jobs"`
	Commands Commands `koanf:"commands"`
	Exports  bool     `koanf:"exports"`
	Fetch    Fetch    `koanf:"fetch"`
	Packs    bool     `koanf:"packs"`
	// Host and Desktop reach outside the projects; docs/host.md says how far.
	Host    bool `koanf:"host"`
	Desktop bool `koanf:"desktop"`
}

// Commands sets up run_command, which is on when On is set or it has hosts.
type Commands struct {
	On bool `koanf:"-"`
	// Hosts are all that a command with network reaches.
	Hosts []string `koanf:"hosts"`
}

// Enabled reports whether the module is on.
func (c Commands) Enabled() bool { return c.On || c.Hosts != nil }

// UnmarshalText takes "true" for on with no hosts, and "false" for off.
func (c *Commands) UnmarshalText(text []byte) error {
	*c = Commands{On: strings.EqualFold(string(text), "true")}
	if !c.On && !strings.EqualFold(string(text), "false") {
		return fmt.Errorf("%s is not true, false or a list of hosts like {hosts: [go.dev]}", text)
	}
	return nil
}

// Fetch sets up fetch_url, which is on when it has hosts; docs/fetch.md explains each key.
type Fetch struct {
	Hosts    []string      `koanf:"hosts"`
	MaxBytes int64         `koanf:"max_bytes"`
	Timeout  time.Duration `koanf:"timeout"`
}

// UnmarshalText takes "false" for off.
func (f *Fetch) UnmarshalText(text []byte) error {
	if !strings.EqualFold(string(text), "false") {
		return fmt.Errorf("%s names no hosts; write it like {hosts: [go.dev]}", text)
	}
	*f = Fetch{}
	return nil
}

// Project is a folder that clients may work in.
type Project struct {
	Path string `koanf:"path"`
	// Write lists the sub-folders that may be changed; "." is all of them.
	Write    Folders                     `koanf:"write"`
	Protect  []string                    `koanf:"protect"`
	Hide     []string                    `koanf:"hide"`
	Approval project.Approval            `koanf:"approval"`
	Tasks    map[string]tasks.Definition `koanf:"tasks"`
	// TaskDefaults are for Tasks and for commands.
	TaskDefaults tasks.Defaults `koanf:"task_defaults"`
	// Scratch names the folders of build output and installed packages.
	Scratch []string `koanf:"scratch"`
	// Commit switches on git_commit for the project.
	Commit bool `koanf:"commit"`
	// ShowSecrets turns off the masking of private keys and tokens in the project's files.
	ShowSecrets bool `koanf:"show_secrets"`
	// Packs names the packs whose tasks the project has besides its own.
	Packs []string `koanf:"packs"`

	// Unlisted marks a folder that [Config.File] does not name, such as one from the command line.
	Unlisted bool `koanf:"-"`
}

// Folders are paths inside a project.
type Folders []string

// UnmarshalText takes "true" for "." and "false" for none. Any other word may have been meant as a folder.
func (f *Folders) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "true":
		*f = Folders{"."}
	case "false":
		*f = Folders{}
	default:
		return fmt.Errorf("%s is not true, false or a list of folders like [src, docs]", text)
	}
	return nil
}
