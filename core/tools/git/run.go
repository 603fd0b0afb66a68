package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/gitconfig"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/excerpt"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// maxListBytes bounds a list of files from git. It is about a million of them.
	maxListBytes      = 128 << 20
	maxComplaintBytes = 4 << 10
)

// confined is a run of git that knows no configuration, and can use the scratch folder alone.
func (s *session) confined(arguments ...string) ports.Command {
	scratch := s.scratch.path(project.Top)
	command := ports.Command{
		Program: s.program, Arguments: arguments, Dir: scratch, Sandbox: s.Starter.Sandbox(s.program),
		Env: s.Starter.Environment("HOME="+scratch, "TMPDIR="+scratch, "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
			"GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none"),
	}
	if command.Sandbox != nil {
		command.Sandbox.Writes = append(command.Sandbox.Writes, scratch)
	}
	return command
}

// onObjects is a run that reads the repository's objects, and adds new ones to the scratch folder.
func (s *session) onObjects(arguments ...string) ports.Command {
	command := s.confined(arguments...)
	command.Env = append(command.Env, "GIT_DIR="+s.scratch.path(scratchGit), "GIT_WORK_TREE="+s.scratch.path(scratchWork))
	if box := command.Sandbox; box != nil {
		box.ExactReads = append(box.ExactReads, s.repository.common)
	}
	return command
}

// onRepository is a run that also reads the refs and the index.
//
// Git takes its configuration, hooks and objects from GIT_COMMON_DIR, but finds
// refs from GIT_DIR alone. So every kind of ref store works, under git's own
// locks, while the repository's configuration is never opened. A git that
// looked for refs in GIT_COMMON_DIR too would find none: it would fail safe.
func (s *session) onRepository(arguments ...string) ports.Command {
	command := s.onObjects(arguments...)
	command.Env = append(command.Env, "GIT_DIR="+s.repository.own, "GIT_COMMON_DIR="+s.scratch.path(scratchGit))
	return command
}

// onIndexCopy is a run that has the scratch folder's index in place of the owner's.
func (s *session) onIndexCopy(arguments ...string) ports.Command {
	command := s.onRepository(arguments...)
	command.Env = append(command.Env, "GIT_INDEX_FILE="+s.scratch.path(scratchIndex))
	return command
}

// configured gives one run settings of its own, each as key=value.
func configured(command ports.Command, settings ...string) ports.Command {
	command.Env = append(command.Env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings)))
	for i, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		command.Env = append(command.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, value))
	}
	return command
}

// onWorkTree is a run that looks at the project's folder by path. Only names may be taken from its output.
func (s *session) onWorkTree(arguments ...string) ports.Command {
	r, command := s.repository, s.onRepository(arguments...)
	command.Dir, command.Env = hostpath.Join(r.top, r.prefix), append(command.Env, "GIT_WORK_TREE="+r.top)
	if box := command.Sandbox; box != nil {
		for folder := range r.prefix.Descent() {
			above, _ := folder.Split()
			for _, name := range []string{".gitignore", ".gitattributes", ".gitmodules"} {
				if r.tree(r.top).KindAt(above.Join(name)) == ports.RegularFile {
					box.ExactReads = append(box.ExactReads, hostpath.Join(r.top, above.Join(name)))
				}
			}
		}
	}
	return command
}

// pathspec ends a command's arguments with a path that lies below base.
func (s *session) pathspec(base, path project.Path) []string {
	switch full := string(base.Join(string(path.Below(s.repository.mount)))); {
	case full == "":
		return []string{"--"}
	case s.call.Project.CheckVisible(path, ports.RegularFile) != nil:
		return []string{"--", full + "/"}
	default:
		return []string{"--", full}
	}
}

// stream runs git. What git says about a failure may name any file, so only the owner hears it.
func (s *session) stream(ctx context.Context, command ports.Command, to io.Writer) error {
	complaint := excerpt.New(maxComplaintBytes)
	command.Stdout, command.Stderr = to, complaint
	code, err := s.Starter.Run(ctx, command)
	if err != nil || code == 0 {
		return err
	}
	said, _ := complaint.Text()
	s.call.Report(fmt.Errorf("git %s in project %s ended with %d: %q", command.Arguments[0], s.call.Project.Name(), code, said))
	return s.failure(command.Arguments[0])
}

func (s *session) failure(command string) error {
	if slices.ContainsFunc(s.settings, func(s gitconfig.Setting) bool { return s.Name == "promisor" || s.Name == "partialclone" }) {
		return refusal.New(refusal.Unavailable, "this is a partial clone, and git seems to lack objects for this; Hostkeep never fetches, so ask for a later commit, or ask the owner to fetch them")
	}
	return refusal.New(refusal.Failed, "git %s failed; the owner finds its message in Hostkeep's log (Hostkeep needs git 2.32 or later)", command)
}

func (s *session) output(ctx context.Context, command ports.Command) (string, error) {
	list := window{room: maxListBytes}
	err := s.stream(ctx, command, &list)
	if errors.Is(err, errFull) {
		err = refusal.New(refusal.TooLarge, "git lists more than %d bytes of files; narrow the call with path, or add to .gitignore", maxListBytes)
	}
	return list.kept.String(), err
}

func (s *session) feed(ctx context.Context, command ports.Command, input string) (string, error) {
	command.Stdin = strings.NewReader(input)
	return s.output(ctx, command)
}

// records splits the output of a command that was given -z.
func records(output string) iter.Seq[string] {
	return strings.FieldsFuncSeq(output, func(r rune) bool { return r == 0 })
}

// quoted is a name in git's own quoting, in which any byte can be written.
func quoted(name string) string {
	if !strings.ContainsAny(name, "\\\"\n") {
		return `"` + name + `"`
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(name) + `"`
}
