package core

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

// maxRecordedPaths keeps a record short. Past it, the record names the whole project.
const maxRecordedPaths = 100

// Call is what a tool is handed: who calls, and the contained project to work in.
// It belongs to the goroutine that runs the tool, and ends with it.
type Call struct {
	Client Client
	// Project is nil for a tool with [Spec.NoProject], until it calls Enter.
	Project *project.Project
	// Projects are all that the client sees. Only Project is named in the record, and decides whether the answer is masked.
	Projects []*project.Project
	// Limits are the keeper's, but for AnswerBytes, which is the part that the payload may take.
	Limits Limits
	// Began is when the call arrived.
	Began time.Time

	keeper        *Keeper
	configuration *configuration
	tool          *Tool
	// unlisted is the tool of [Keeper.Perform], which is in no configuration.
	unlisted *Tool
	// allowed is the owner's answer. It is cleared when an attempt uses it.
	allowed consent
	record  audit.Record
	// temporary is what the call has made in the store, and is removed when it ends.
	temporary []io.Closer
}

// Now reads the keeper's clock.
func (c *Call) Now() time.Time { return c.keeper.Now() }

// Report logs an error for the owner. The client does not see it.
func (c *Call) Report(err error) { c.keeper.Report(err) }

// Offers reports whether the client can call a tool, so that advice names only those that it has.
func (c *Call) Offers(name string) bool {
	tool := c.configuration.tool(name)
	return tool != nil && tool.check(c.Client, c.Projects) == nil
}

// Enter makes one of the client's projects the call's own. The name may be empty if it sees just one.
// A call cannot go on to a second project, whose settings for approval and secrets would then cover its work in the first.
func (c *Call) Enter(name string) error {
	in, err := findProject(c.Projects, name)
	if err != nil {
		return err
	}
	if c.Project != nil && c.Project.Name() != in.Name() {
		return refusal.New(refusal.InvalidArgument, "a call works in one project; make a call of its own for %s", in.Name())
	}
	c.Project, c.record.Project = in, in.Name()
	in.Refresh()
	return nil
}

// Path parses a path argument, and notes its digest in the call's record.
func (c *Call) Path(written string) (project.Path, error) { return c.parsePath(written, false) }

// Tree is Path for an argument whose whole contents the call uses if it is a folder.
func (c *Call) Tree(written string) (project.Path, error) { return c.parsePath(written, true) }

func (c *Call) parsePath(written string, tree bool) (project.Path, error) {
	if strings.HasPrefix(written, "~/") {
		// A write would make a folder named ~, which is dangerous to remove from a shell.
		return project.Top, refusal.New(refusal.InvalidPath, "~ is not the home folder here; "+
			"give the path relative to the project's folder, and a folder of that name as ./~")
	}
	path, err := c.Project.Parse(written)
	if err == nil {
		c.recordUse(audit.Use{Path: path, Tree: tree})
	}
	return path, err
}

func (c *Call) recordUse(use audit.Use) {
	if len(c.record.Used) >= maxRecordedPaths {
		use = audit.Use{Path: project.Top, Tree: true}
	}
	if !slices.Contains(c.record.Used, use) {
		c.record.Used = append(c.record.Used, use)
	}
}

// Concerns sets two fields of the call's record: subject is a name that the owner defined, such
// as a task's, and ref is an id that Hostkeep made. Never pass text that comes from the client.
func (c *Call) Concerns(subject, ref string) { c.record.Subject, c.record.Ref = subject, ref }

// Scratch makes a private temporary file, which is closed and removed when the call ends.
func (c *Call) Scratch() (ports.Draft, error) {
	scratch, err := c.keeper.process.Scratch()
	if err == nil {
		c.temporary = append(c.temporary, scratch)
	}
	return scratch, err
}

// ScratchGroup names a private temporary group in the store, which is removed when the call ends.
func (c *Call) ScratchGroup() string {
	key, group := c.keeper.process.ScratchGroup()
	c.temporary = append(c.temporary, group)
	return key
}

func (c *Call) release() {
	for _, item := range c.temporary {
		_ = item.Close() // what cannot be removed now goes when the process leaves
	}
	c.temporary = nil
}

type progressKey struct{}

// WithProgress lets a transport hear from a call that takes a while.
func WithProgress(ctx context.Context, notify func(message string)) context.Context {
	return context.WithValue(ctx, progressKey{}, notify)
}

// Progress tells the client that the call is alive, if it asked to know.
func Progress(ctx context.Context, message string) {
	if notify, ok := ctx.Value(progressKey{}).(func(string)); ok {
		notify(message)
	}
}
