package gitconfig

import (
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// HookNames are the hooks that git runs in a work tree.
var HookNames = strings.Fields(`applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg
	post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update
	reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate post-index-change`)

// Places are the paths that decide which hooks git runs. They need not exist yet.
type Places struct {
	// Hooks are folders of hooks.
	Hooks []hostpath.Route
	// Settings are git folders, and the files that their settings include.
	Settings []hostpath.Route
}

// Owner says where the owner's own git settings lie. Either field may be empty.
type Owner struct {
	Home string
	// Settings are the absolute paths of the files that the environment names.
	Settings []string
}

// FindHooks finds the places from which the owner's git takes programs to run in a folder, in its
// repository and in those above it. Where git would choose among several places, it names them all.
func FindHooks(machine hostpath.Machine, folder string, owner Owner) Places {
	f := finder{Machine: machine, owner: owner}
	for top := range machine.Ancestry(folder) {
		if machine.Lookup(hostpath.Join(top, ".git")).Kind != ports.Absent {
			f.repository(top)
		}
	}
	if f.top == "" {
		// The hooks of all the owner's repositories may lie here.
		f.shared()
	}
	return f.Places
}

type finder struct {
	hostpath.Machine
	Places
	owner Owner
	// top is the work tree at hand, if any.
	top string
}

// repository notes the git folders, hooks and settings of the work tree at top.
func (f *finder) repository(top string) {
	f.top = top
	own := f.setting(top, ".git")
	if pointer, found := strings.CutPrefix(f.line(own), "gitdir: "); found {
		own = f.setting(top, pointer)
	}
	if own == "" {
		return
	}
	common := own
	if pointer := f.line(hostpath.Join(own, "commondir")); pointer != "" {
		common = f.setting(own, pointer)
	}
	f.Hooks = append(f.Hooks, f.Follow(common, "hooks"))
	f.configuration(common, "config")
	f.configuration(own, "config.worktree")
	f.shared()
}

// shared reads the owner's settings, and the system's where the usual builds of git keep them.
func (f *finder) shared() {
	system := []string{"/etc/gitconfig", "/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig"}
	if f.Windows {
		system = []string{"C:/Program Files/Git/etc/gitconfig"}
	}
	for _, file := range slices.Concat(system, f.owner.Settings) {
		f.configuration(f.Split(file))
	}
	if f.owner.Home != "" {
		f.configuration(f.owner.Home, ".gitconfig")
		f.configuration(f.owner.Home, ".config/git/config")
	}
}

// setting notes a place, and returns where it leads.
func (f *finder) setting(folder, name string) string {
	route := f.Follow(folder, name)
	f.Settings = append(f.Settings, route)
	return route.End
}

func (f *finder) line(file string) string {
	return strings.TrimRight(f.Read(file, maxFileBytes), "\r\n")
}

// configuration notes a file of settings and all that it includes, whatever the conditions, and the hooks that they name.
func (f *finder) configuration(folder, name string) {
	reader := Reader{Machine: f.Machine, Home: f.owner.Home, anyCondition: true}
	for _, s := range reader.Read(folder, name) {
		if s.Section != "core" || s.Name != "hookspath" || s.Value == "" {
			continue
		}
		hooks := reader.expandHome(s.Value)
		if f.top != "" {
			f.Hooks = append(f.Hooks, f.Follow(f.top, hooks))
		} else if volume, _ := f.Split(hooks); volume != "" {
			f.Hooks = append(f.Hooks, f.Resolve(hooks))
		}
	}
	f.Settings = append(f.Settings, reader.routes...)
}
