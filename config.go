package hostkeep

import "github.com/hostkeep/hostkeep/internal/config"

// The configuration has a field for each key in docs/configuration.md: state_dir
// is StateDir. A zero field takes its default, and every default is the safe one.
type (
	// Config is the whole configuration. Its Projects are a map of [Project] by name.
	// To list the fields of these types, run
	//
	//	go doc -all github.com/hostkeep/hostkeep/internal/config
	Config = config.Config
	// Project is a folder that clients may work in. Path alone gives a read-only
	// one. Its Tasks are a map of Definition, from package core/tasks, by name.
	Project = config.Project
	// Folders are paths inside a project; "." is the whole of it.
	Folders = config.Folders
	// Limits bound what clients may do.
	Limits = config.Limits
	// Modules are the groups of tools that are off until they are switched on.
	Modules = config.Modules
	// Commands sets up run_command, which is on when it is On or has Hosts.
	Commands = config.Commands
	// Fetch sets up fetch_url, which is on when it has Hosts.
	Fetch = config.Fetch
	// Forward names a syslog collector that gets a copy of every record.
	Forward = config.Forward
)

// LoadConfig reads a YAML file. An unknown key or a value of the wrong type is an
// error that names the key. An empty name means HOSTKEEP_CONFIG, or else
// hostkeep/config.yaml in the user's configuration folder, which need not exist.
func LoadConfig(file string) (Config, error) { return config.Source{File: file}.Load() }
