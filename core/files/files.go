// Package files has the everyday tools: list, read, write, edit, copy, move, delete and undo. [Tools] returns them all.
//
// list.go and read.go have those that only look. write.go and arrange.go have those that make one step of a change, and
// steps.go has change_files, which makes several. undo.go lists and takes back a client's own changes.
package files

import (
	"context"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
)

// Describer gives list_projects more lines about a project, such as its tasks.
type Describer func(client core.Client, p *project.Project) []string

// Tools returns the file tools. What the describers say of a project is added to list_projects.
func Tools(describers ...Describer) []core.Tool {
	return []core.Tool{
		listProjects(describers), listDirectory(), readFile(), readFiles(), fileInfo(),
		writeFile(), editFile(), changeFiles(), createDirectory(), copyPath(), movePath(), deletePath(),
		core.WithHistory(listChanges), core.WithHistory(undoChange),
	}
}

func listProjects(describers []Describer) core.Tool {
	return core.Reader(core.Spec{
		Name:        "list_projects",
		Description: "List the projects: where each may be written, and its tasks. Paths in other tools are relative to a project's folder.",
		NoProject:   true,
	}, func(_ context.Context, call *core.Call, _ struct{}) (core.Answer, error) {
		var out strings.Builder
		for _, p := range call.Projects {
			out.WriteString(p.Name() + ": " + access(call.Client, p) + "\n")
			for _, describe := range describers {
				for _, line := range describe(call.Client, p) {
					out.WriteString("  " + line + "\n")
				}
			}
		}
		if len(call.Projects) == 0 {
			return core.Answer{}.Note("this client sees no project; ask the owner to name one"), nil
		}
		return core.Text(out.String()), nil
	})
}

// access says in a few words what the client may do in a project.
func access(client core.Client, p *project.Project) string {
	top, err := p.Locate(project.Top)
	if err != nil {
		return "unavailable (its folder is missing)"
	}
	top.Close()
	switch {
	case !client.Has(core.ScopeWrite) || len(p.Settings().Write) == 0:
		return "read-only"
	case p.Settings().Approval == project.Ask:
		return p.Access() + ", with the owner's approval"
	}
	return p.Access()
}

func notNegative(name string, value int) error {
	if value < 0 {
		return refusal.New(refusal.InvalidArgument, "%s cannot be negative; leave it out for the default", name)
	}
	return nil
}
