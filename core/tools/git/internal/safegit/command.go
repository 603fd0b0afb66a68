package safegit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/gitconfig"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/excerpt"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// maxOutputBytes bounds a list of files from git. It is about a million of them.
	maxOutputBytes = 128 << 20
	maxStderrBytes = 4 << 10
)

// Command is one run of git. Each of OnObjects, OnRefs and OnWorkTree lets it reach more than the one before.
type Command struct {
	repository *Repository
	run        ports.Command
}

// OnObjects is a run that reads the repository's objects, and writes only to the scratch folder.
func (r *Repository) OnObjects(arguments ...string) *Command {
	starter, scratch := r.opener.starter, r.Scratch.path
	box := starter.Sandbox(r.program)
	if box != nil {
		box.Writes = append(box.Writes, scratch)
		box.ExactReads = append(box.ExactReads, r.CommonDir.path)
	}
	env := starter.Environment(
		"HOME="+scratch, "TMPDIR="+scratch, "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_OPTIONAL_LOCKS=0",
		"GIT_LITERAL_PATHSPECS=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none",
		"GIT_DIR="+r.Scratch.join(standIn), "GIT_WORK_TREE="+r.Scratch.join(ScratchWorkTree))
	return &Command{r, ports.Command{Program: r.program, Arguments: arguments, Dir: scratch, Env: env, Sandbox: box}}
}

// OnRefs is a run that also reads the refs and the index.
//
// Git takes its configuration, hooks and objects from GIT_COMMON_DIR, but finds
// refs from GIT_DIR alone. So every kind of ref store works, under git's own
// locks, while the repository's configuration is never opened. A git that
// looked for refs in GIT_COMMON_DIR too would find none: it would fail safe.
func (r *Repository) OnRefs(arguments ...string) *Command {
	return r.OnObjects(arguments...).withEnv("GIT_DIR="+r.GitDir.path, "GIT_COMMON_DIR="+r.Scratch.join(standIn))
}

// OnWorkTree is a run that also looks at the project's folder, by path. Only names may be taken from its output.
func (r *Repository) OnWorkTree(arguments ...string) *Command {
	c := r.OnRefs(arguments...).withEnv("GIT_WORK_TREE=" + r.WorkTree.path)
	c.run.Dir = r.WorkTree.join(r.Prefix)
	box := c.run.Sandbox
	if box == nil {
		return c
	}
	// Of the folders above the project, git needs only these files.
	for folder := range r.Prefix.Descent() {
		above, _ := folder.Split()
		for _, name := range []string{".gitignore", ".gitattributes", ".gitmodules"} {
			if r.WorkTree.KindAt(above.Join(name)) == ports.RegularFile {
				box.ExactReads = append(box.ExactReads, r.WorkTree.join(above.Join(name)))
			}
		}
	}
	return c
}

func (c *Command) withEnv(variables ...string) *Command {
	c.run.Env = append(c.run.Env, variables...)
	return c
}

// WithSettings gives the run settings of its own, each as key=value.
func (c *Command) WithSettings(settings ...string) *Command {
	for i, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		c.withEnv(fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, value))
	}
	return c.withEnv(fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings)))
}

// WithIndexCopy gives the run the index of [Repository.CopyIndex] in place of the owner's.
func (c *Command) WithIndexCopy() *Command {
	return c.withEnv("GIT_INDEX_FILE=" + c.repository.Scratch.join(indexCopy))
}

// WithoutCopiedAttributes keeps the run from the .gitattributes files in the scratch folder's work tree.
// Git looks for those from its working folder on.
func (c *Command) WithoutCopiedAttributes() *Command {
	c.run.Dir = c.repository.Scratch.join(standIn)
	return c
}

// WithInput gives the run items on its standard input, each followed by end.
func (c *Command) WithInput(items []string, end string) *Command {
	if len(items) > 0 {
		c.run.Stdin = strings.NewReader(strings.Join(items, end) + end)
	}
	return c
}

// Stream runs git, and drops its output if to is nil. Git's error messages may name any file, so only the owner gets them.
func (c *Command) Stream(ctx context.Context, to io.Writer) error {
	r, name := c.repository, c.run.Arguments[0]
	stderr := excerpt.New(maxStderrBytes)
	c.run.Stdout, c.run.Stderr = to, stderr
	code, err := r.opener.starter.Run(ctx, c.run)
	if err != nil || code == 0 {
		return err
	}
	message, _ := stderr.Text()
	r.call.Report(fmt.Errorf("git %s in project %s ended with %d: %q", name, r.call.Project.Name(), code, message))
	return r.Failure(name)
}

// Output runs git and returns what it printed.
func (c *Command) Output(ctx context.Context) (string, error) {
	output := Buffer{Limit: maxOutputBytes}
	err := c.Stream(ctx, &output)
	if errors.Is(err, ErrFull) {
		err = refusal.New(refusal.TooLarge,
			"git lists more than %d bytes of files; narrow the call with path, or add to .gitignore", maxOutputBytes)
	}
	return output.String(), err
}

// Failure is what a client is told when the git command of that name has failed.
func (r *Repository) Failure(command string) error {
	marksPartialClone := func(s gitconfig.Setting) bool { return s.Name == "promisor" || s.Name == "partialclone" }
	if slices.ContainsFunc(r.Settings, marksPartialClone) {
		return refusal.New(refusal.Unavailable, "this is a partial clone, and git seems to lack objects for this; "+
			"Hostkeep never fetches, so ask for a later commit, or ask the owner to fetch them")
	}
	return refusal.New(refusal.Failed,
		"git %s failed; the owner finds its message in Hostkeep's log (Hostkeep needs git 2.32 or later)", command)
}

// ErrFull is how a [Buffer] stops git.
var ErrFull = errors.New("no room for more output")

// Buffer keeps what is written after the first SkipLines lines, and fails once that is more than Limit bytes.
type Buffer struct {
	SkipLines, Limit int
	kept             strings.Builder
}

func (b *Buffer) Write(p []byte) (int, error) {
	rest := p
	for ; b.SkipLines > 0; b.SkipLines-- {
		var ended bool
		if _, rest, ended = bytes.Cut(rest, []byte{'\n'}); !ended {
			return len(p), nil
		}
	}
	b.kept.Write(rest)
	if b.kept.Len() > b.Limit {
		return len(p), ErrFull
	}
	return len(p), nil
}

func (b *Buffer) String() string { return b.kept.String() }
