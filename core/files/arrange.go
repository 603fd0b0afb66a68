package files

import (
	"context"
	"fmt"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

func createDirectory() core.Tool {
	type arguments struct {
		Path string `arg:"path,required"`
	}
	return core.Changer(core.Spec{
		Name:        "create_directory",
		Description: "Create a folder and any folders above it.",
		Hints:       core.Hints{Idempotent: true},
	}, func(_ context.Context, call *core.Call, args arguments, plan *change.Plan) (core.Answer, error) {
		path, err := call.Path(args.Path)
		if err != nil {
			return core.Answer{}, err
		}
		plan.Summary = "create folder " + path.String()
		if err := plan.Folder(path, 0o777); err != nil || !plan.Empty() {
			return core.Answer{}, err
		}
		return core.Answer{}.Note("the folder already exists"), nil
	})
}

type transferArgs struct {
	Path      string `arg:"path,required"`
	To        string `arg:"to,required" help:"The whole new path."`
	Overwrite bool   `arg:"overwrite" help:"Replace files and merge folders."`
}

// parse returns both paths of a copy or move.
func (t transferArgs) parse(call *core.Call, plan *change.Plan) (from, to project.Path, err error) {
	if from, err = call.Tree(t.Path); err == nil {
		to, err = call.Tree(t.To)
	}
	if err != nil || !call.Project.Settings().Syntax.NamesFolder(t.To) {
		return from, to, err
	}
	// With `to` ending in a slash, cp and mv would put a file into that folder. It must not get the folder's name instead.
	kind, err := plan.KindAt(from)
	if _, name := from.Split(); err == nil && kind == ports.RegularFile {
		err = refusal.New(refusal.InvalidArgument,
			"`to` names a folder, and %s is a file; give its whole new path, like %s", from, to.Join(name))
	}
	return from, to, err
}

func copyPath() core.Tool {
	return core.Changer(core.Spec{
		Name:        "copy_path",
		Description: "Copy a file or folder.",
		Hints:       core.Hints{Destructive: true},
	}, func(_ context.Context, call *core.Call, args transferArgs, plan *change.Plan) (core.Answer, error) {
		from, to, err := args.parse(call, plan)
		if err != nil {
			return core.Answer{}, err
		}
		plan.Summary = fmt.Sprintf("copy %s to %s", from, to)
		left, err := plan.Copy(from, to, args.Overwrite, call.Limits.UnpackedBytes)
		switch {
		case left != change.LeftOut{}:
			return core.Answer{}.Note("left out: %s", left), err
		case plan.Empty():
			return core.Answer{}.Note("there was nothing to copy"), err
		}
		return core.Answer{}, err
	})
}

func movePath() core.Tool {
	return core.Changer(core.Spec{
		Name:        "move_path",
		Description: "Move or rename a file or folder.",
		Hints:       core.Hints{Destructive: true},
	}, alone[transferArgs])
}

func (t transferArgs) apply(e *editor) error {
	from, to, err := t.parse(e.Call, e.Plan)
	if err != nil {
		return err
	}
	e.Did("move %s to %s", from, to)
	return e.Plan.Move(from, to, t.Overwrite)
}

type deleteArgs struct {
	Path      string `arg:"path,required"`
	Recursive bool   `arg:"recursive" help:"Needed for a folder that is not empty."`
}

func deletePath() core.Tool {
	return core.Changer(core.Spec{
		Name:        "delete_path",
		Description: "Delete a file, link or folder.",
		Hints:       core.Hints{Destructive: true},
	}, alone[deleteArgs])
}

func (d deleteArgs) apply(e *editor) error {
	path, err := e.Call.Tree(d.Path)
	if err != nil {
		return err
	}
	e.Did("delete %s", path)
	left, err := e.Plan.Delete(path, d.Recursive)
	if left.Special > 0 {
		e.Note("undo cannot bring back these in %s: %s", path, left)
	}
	return err
}
