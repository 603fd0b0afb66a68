package packs

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/lib/lazy"
	"github.com/hostkeep/hostkeep/internal/system"
)

// readable are the only places beside the system and its project that a pack's task can ask
// to read. It is an allow-list because a list of where secrets lie would go out of date.
var readable = strings.Fields(`/opt /var/log ~/go/pkg/mod ~/.cargo/registry ~/.cargo/git ~/.rustup ~/.m2/repository
	~/.gradle/caches ~/.nuget/packages ~/.npm/_cacache ~/.cache/pip ~/.cache/uv ~/.pyenv/versions ~/.nvm/versions`)

// launcher and loader match the usual ways to make a command run more than it shows. They only
// make a pack easier to review, and cannot be complete; the sandbox is what enforces its limits.
var (
	launcher = lazy.Regexp(`(?i)^((a|ba|da|z|k|mk|c|tc|fi)?sh|cmd|powershell|pwsh|wsl|busybox|env|xargs|nohup|nice|timeout|` +
		`sudo|doas|su|pkexec|runas|osascript|[cw]script|mshta|rundll32)(\.exe|\.com)?$`)
	loader = lazy.Regexp(`(?i)^((LD|DYLD|GIT|XDG|DOTNET_STARTUP|CORECLR|COR|PYTHON|PERL5?|RUBY|LUA|NODE)` +
		`_?(PRELOAD|PATH|HOME|STARTUP|OPT|OPTIONS|LIB|INIT)|` +
		`(LD|DYLD|GIT|XDG|DOTNET_STARTUP|CORECLR|COR|BASH)_.*|PATH|PATHEXT|HOME|USERPROFILE|(LOCAL)?APPDATA|TMPDIR|TE?MP|` +
		`SHELL|COMSPEC|ENV|GCONV_PATH|GLIBC_TUNABLES|CLASSPATH|_?(JDK_)?JAVA_(TOOL_)?OPTIONS)$`)
	plainVariable = lazy.Regexp(`^[A-Za-z_]\w*$`)
)

// taskKeys are all that a pack may set. A key that is added to tasks later is refused until it is listed here.
var taskKeys = strings.Fields("description run params timeout env reads writes network network[]")

// checkTask refuses what a pack may not ask for, and what no project could run. The error starts with the key at fault.
func checkTask(name string, t tasks.Definition) error {
	for field, value := range reflect.ValueOf(t).Fields() {
		if key := field.Tag.Get("koanf"); !value.IsZero() && !slices.Contains(taskKeys, key) {
			return fmt.Errorf("%s: it cannot be set here, only in the owner's configuration", key)
		}
	}
	if t.Timeout < 0 || t.Timeout > tasks.DefaultTimeout {
		return fmt.Errorf("timeout: a pack's command may run for at most %.0fs", tasks.DefaultTimeout.Seconds())
	}
	if len(t.Run) > 0 {
		program := strings.TrimPrefix(t.Run[0], "./")
		if !plainPath().MatchString(strings.ReplaceAll(program, "+", "_")) {
			return errors.New("run: give the program and its arguments as a list, " +
				"with the program's bare name or its path inside the project first")
		}
		if launcher().MatchString(path.Base(program)) {
			return fmt.Errorf("run: %s is a shell or starts other programs; name the program itself", program)
		}
	}
	for _, variable := range slices.Sorted(maps.Keys(t.Env)) {
		if !plainVariable().MatchString(variable) || loader().MatchString(variable) {
			return fmt.Errorf("env: a pack cannot set %q, which is no plain name or changes what a program loads", variable)
		}
	}
	for _, read := range t.Reads {
		holdsRead := func(folder string) bool { return strings.HasPrefix(read+"/", folder+"/") }
		if path.Clean(read) != read || strings.Contains(read, `\`) || !slices.ContainsFunc(readable, holdsRead) {
			return fmt.Errorf("reads: a pack cannot read %q; it may ask for what lies in %s", read, strings.Join(readable, ", "))
		}
	}
	for _, write := range t.Writes {
		if !fs.ValidPath(write) || strings.ContainsAny(write, `\:`) {
			return fmt.Errorf(`writes: %q is not a relative path with "/" and no "..", like build or "."`, write)
		}
	}
	t.Reads = nil // where they lie depends on the machine
	anywhere, err := project.New(nil, project.Settings{})
	if err == nil {
		_, err = tasks.New(anywhere, name, t)
	}
	return err
}

// locateRead gives the absolute spellings of a place that a pack's task reads. It refuses one that is
// harmless on most machines and not on this one, since it overlaps the home folder, a project or Hostkeep's own files.
func locateRead(keeper *core.Keeper, written string) ([]string, error) {
	absolute, err := system.Absolute("", written)
	if err != nil {
		return nil, err
	}
	offLimits := keeper.OwnPlaces()
	for _, p := range keeper.Projects(core.Client{}) {
		offLimits = append(offLimits, p.Root())
	}
	spellings := slices.Compact([]string{absolute, system.RealPath(absolute)})
	machine, home := system.Machine(), system.RealPath(system.FromHome("~"))
	for _, spelling := range spellings {
		if slices.ContainsFunc(offLimits, func(other string) bool { return machine.Overlap(spelling, other) }) {
			return nil, errors.New("here it overlaps a project or Hostkeep's own files")
		}
		_, holdsHome := machine.Inside(spelling, home)
		if _, atHome := machine.Inside(home, spelling); holdsHome || atHome && !strings.HasPrefix(written, "~") {
			return nil, errors.New("here it overlaps the home folder")
		}
	}
	return spellings, nil
}
