package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/internal/editing"
	"github.com/hostkeep/hostkeep/core/internal/filetype"
	"github.com/hostkeep/hostkeep/core/internal/textedit"
	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
)

type writeArgs struct {
	Path    string `arg:"path,required"`
	Content string `arg:"content,required"`
	IfMatch string `arg:"if_match" help:"Write only if the file still has this sha256."`
}

func writeFile() core.Tool {
	return core.Changer(core.Spec{
		Name:        "write_file",
		Description: "Create or replace a whole file, and any folders above it. To change part of a file, use edit_file.",
		Hints:       core.Hints{Destructive: true, Idempotent: true},
	}, alone[writeArgs])
}

func (w writeArgs) apply(e *editor) error {
	target, err := e.target(w.Path, w.IfMatch)
	if err != nil {
		return err
	}
	if target.SHA256 == "" && e.Call.Project.Settings().Syntax.NamesFolder(w.Path) {
		return refusal.New(refusal.InvalidPath, "the path names a folder; add the file's name, or use create_directory")
	}
	if err := e.checkMasks(target, w.Content); err != nil {
		return err
	}
	e.Did("write %s", target.Path)
	return e.Put(target, []byte(w.Content))
}

// checkMasks refuses content that has a mask where the file has a secret. A client that writes back what it read would destroy that.
func (e *editor) checkMasks(target *change.Target, content string) error {
	if target.SHA256 == "" || !strings.Contains(content, redact.Mask) {
		return nil
	}
	file, err := e.Load(target, "")
	if refusal.Is(err, refusal.NotText, refusal.TooLarge) {
		return nil // the content cannot have come from reading this file
	} else if err != nil {
		return err
	}
	return textedit.CheckOverwrite(file, e.Call.Redactor(), content)
}

// target checks that a text file may be put at the path that the client wrote.
func (e *editor) target(written, ifMatch string) (*change.Target, error) {
	path, err := e.Call.Path(written)
	if err != nil {
		return nil, err
	}
	target, err := e.Plan.File(path, true)
	if err != nil {
		return nil, err
	}
	return target, cmp.Or(e.checkMatch(written, ifMatch), e.checkPlain(target))
}

// checkPlain refuses to overwrite a document, such as a DOCX file. A client that has read it as Markdown may try to write that back.
func (e *editor) checkPlain(target *change.Target) error {
	_, name := target.Path.Split()
	if target.Size == 0 || !filetype.Named(name).IsDocument() {
		return nil
	}
	if target.Size <= int64(e.Call.Limits.WriteBytes) {
		content, err := target.Read()
		if err != nil || !filetype.Of(name, bytes.NewReader(content)).IsDocument() {
			return err
		}
	}
	return refusal.New(refusal.NotText,
		"%s is a document, which plain text would destroy; write to a new file beside it, such as a .md or .csv", target.Path)
}

type editArgs struct {
	Path     string          `arg:"path,required"`
	Edits    []textedit.Edit `arg:"edits,required"`
	IfMatch  string          `arg:"if_match" help:"Edit only if the file still has this sha256."`
	DryRun   bool            `arg:"dry_run" help:"Only show the diff."`
	Encoding string          `arg:"encoding"`
}

func editFile() core.Tool {
	return core.Changer(core.Spec{
		Name:        "edit_file",
		Description: "Replace literal text in a file and get the diff. Edits apply in order, all or none. Line ends and encoding are kept.",
		Hints:       core.Hints{Destructive: true},
	}, func(ctx context.Context, call *core.Call, args editArgs, plan *change.Plan) (core.Answer, error) {
		answer, err := newEditor(ctx, call, plan, args.DryRun).alone(args)
		if failed, isEdit := errors.AsType[editError](err); isEdit {
			err = failed.among(len(args.Edits))
		}
		return answer, err
	})
}

func (a editArgs) apply(e *editor) error {
	target, err := e.target(a.Path, a.IfMatch)
	if err != nil {
		return err
	}
	if len(a.Edits) == 0 {
		return refusal.New(refusal.InvalidArgument, "edits is empty; give at least one old and new")
	}
	file, err := e.Load(target, a.Encoding)
	if err != nil {
		return err
	}
	edited := textedit.New(file, e.Call.Redactor())
	if made, err := edited.Replace(e.ctx, a.Edits, e.TextBytes()); err != nil {
		return editError{made, err}
	}
	revised, err := edited.Finish()
	if err != nil {
		return err
	}
	if !revised.Changed {
		e.Note("the edits leave %s as it is", target.Path)
		return nil
	}
	e.Did("edit %s", target.Path)
	e.ShowDiff(target.Path, revised)
	return e.Put(target, revised.Content)
}

// editError is the failure of one of a file's edits.
type editError struct {
	index int
	error
}

func (e editError) Unwrap() error { return e.error }

// among names the edit, if it is one of several.
func (e editError) among(count int) error {
	if count == 1 {
		return e.error
	}
	return editing.Reword(e.error, "edit %d of %d: ", e.index+1, count)
}
