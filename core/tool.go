package core

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/internal/arguments"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/ports"
)

// Spec describes a tool.
//
// Its arguments are the fields of a struct, tagged like
//
//	Path string `arg:"path,required" help:"File to read."`
//
// A field is a string, bool, int or float64, a slice of those or of such structs, or a
// map[string]json.RawMessage for an object whose keys the tool checks itself.
// A *string tells an empty text from one that was left out.
// The dispatcher adds the argument "project".
type Spec struct {
	Name string
	// Description is read by a model in every prompt: keep it short.
	Description string
	// Scope is what a client needs. The default is [ScopeRead] for a Reader and [ScopeWrite] for the others.
	Scope Scope
	// NoProject marks a tool that does not work in one project, and so has no such argument.
	NoProject bool
	// ProjectOptional marks a tool that needs a project only at times. Its
	// [Call.Project] is nil if the client sees several and names none.
	ProjectOptional bool
	// Offered can keep the tool from a client that would have no use for it.
	Offered func(client Client, projects []*project.Project) bool
	Hints   Hints
	// GrantSubject keeps a grant for this tool's changes apart from the client's others. The default is [ports.FileChanges].
	GrantSubject string
}

// Hints tell a client how careful to be. They grant nothing.
type Hints struct {
	// ReadOnly is set by [Reader].
	ReadOnly, Destructive, Idempotent, OpenWorld bool
}

// Tool is a tool that a [Keeper] can serve.
type Tool struct {
	Spec

	kind  kind
	shape *arguments.Shape
	// fault says why the arguments' struct cannot be used.
	fault       error
	withHistory func(*history.History) Tool
	run         func(context.Context, *Call, arguments.Object) (Answer, error)
}

// kind is the constructor that a tool came from. Unlike its hints, it decides what the tool may do.
type kind uint8

const (
	reader kind = iota
	changer
	actor
)

// WithHistory returns a placeholder for a tool that needs the kept changes, which a [Call] does not give.
// The keeper calls construct when it takes the tool in.
func WithHistory(construct func(*history.History) Tool) Tool { return Tool{withHistory: construct} }

// Reader makes a tool that has no effect.
func Reader[A any](spec Spec, read func(ctx context.Context, call *Call, args A) (Answer, error)) Tool {
	spec.Scope = cmp.Or(spec.Scope, ScopeRead)
	spec.Hints.ReadOnly, spec.Hints.Idempotent = true, true
	return newTool(reader, spec, read)
}

// Changer makes a tool that changes files. It only fills in the plan and says
// what the answer will be; the dispatcher asks the owner, records the intent,
// applies the plan and adds the change's id. It may be run more than once in a call.
func Changer[A any](spec Spec, fill func(ctx context.Context, call *Call, args A, plan *change.Plan) (Answer, error)) Tool {
	return SlowChanger(spec, func(ctx context.Context, call *Call, args A) (Fill, error) {
		return func(plan *change.Plan) (Answer, error) { return fill(ctx, call, args, plan) }, nil
	})
}

// Fill fills in a plan and says what the answer will be. It runs under the project's lock, perhaps more than once.
type Fill func(*change.Plan) (Answer, error)

// SlowChanger is a [Changer] with long work to do first, such as packing an archive.
// Prepare has no effect, and runs once in a call, while other changes go on.
func SlowChanger[A any](spec Spec, prepare func(ctx context.Context, call *Call, args A) (Fill, error)) Tool {
	spec.Hints.ReadOnly = false
	return newTool(changer, spec, func(ctx context.Context, call *Call, args A) (Answer, error) {
		fill, err := prepare(ctx, call, args)
		if err != nil {
			return Answer{}, err
		}
		return call.Change(ctx, fill)
	})
}

// Action is an effect that is prepared and has not begun.
type Action struct {
	// Ask is what the owner must allow first, or nil. They are not asked in a project
	// whose approval is [project.Auto]. The dispatcher fills in its Client, Project,
	// Root and Tool, and makes a missing Digest from what it shows and the call's arguments.
	Ask *ports.Proposal
	// AlwaysAsk makes the owner's answer needed whatever the project's approval is.
	AlwaysAsk bool
	// Complete, when set, adds to Ask what is costly to find out. It is called only if the answer is needed.
	Complete func(ctx context.Context) error
	// Run is called once the owner has agreed and the intent is on disk.
	Run func(ctx context.Context) (Answer, error)
}

// Actor makes a tool with another effect, such as starting a program. Prepare
// checks the arguments and has no effect itself. It is run again after the owner
// agrees, so that what runs is what was shown.
func Actor[A any](spec Spec, prepare func(ctx context.Context, call *Call, args A) (Action, error)) Tool {
	return newTool(actor, spec, func(ctx context.Context, call *Call, args A) (Answer, error) {
		return call.act(ctx, args, func() (Action, error) { return prepare(ctx, call, args) })
	})
}

func newTool[A any](kind kind, spec Spec, run func(context.Context, *Call, A) (Answer, error)) Tool {
	spec.Scope = cmp.Or(spec.Scope, ScopeWrite)
	shape, fault := arguments.ShapeOf(reflect.TypeFor[A]())
	return Tool{Spec: spec, kind: kind, shape: shape, fault: fault, run: func(ctx context.Context, call *Call, given arguments.Object) (Answer, error) {
		var args A
		if err := shape.Decode(given, reflect.ValueOf(&args).Elem()); err != nil {
			return Answer{}, err
		}
		return run(ctx, call, args)
	}}
}

// check refuses a tool that is not this client's to call.
func (t *Tool) check(client Client, projects []*project.Project) error {
	switch {
	case !client.Has(t.Scope):
		return refusal.New(refusal.Denied, "%s needs the scope %s, which this client's key lacks; ask the owner for a key that has it", t.Name, t.Scope)
	case t.kind == changer && !AnyWritable(client, projects):
		return refusal.New(refusal.ReadOnly, "no project may be changed; the owner can allow it with --write or a project's write setting")
	case t.Offered != nil && !t.Offered(client, projects):
		return refusal.New(refusal.Unavailable, "%s is not switched on for this client; use a listed tool", t.Name)
	}
	return nil
}

// AnyWritable reports whether the client may change some project. It fits [Spec.Offered].
func AnyWritable(client Client, projects []*project.Project) bool {
	return client.Has(ScopeWrite) && slices.ContainsFunc(projects, func(p *project.Project) bool { return len(p.Settings().Write) > 0 })
}

// Listing is what a client sees of a tool.
type Listing struct {
	Name, Description string
	// Schema is a flat JSON Schema of the arguments.
	Schema json.RawMessage
	Hints  Hints
}

// Tools lists what the client can call now.
func (k *Keeper) Tools(client Client) []Listing {
	now, _ := k.currentConfiguration(context.Background(), client) // the tools stay listed, so that a call can name the fault
	projects := now.projectsOf(client)
	var listings []Listing
	for _, tool := range now.Tools {
		if tool.check(client, projects) != nil {
			continue
		}
		var extra []arguments.Field
		if !tool.NoProject {
			extra = append(extra, arguments.StringField(projectArgument, len(projects) > 1 && !tool.ProjectOptional))
		}
		listings = append(listings, Listing{tool.Name, tool.Description, tool.shape.Schema(extra...), tool.Hints})
	}
	return listings
}
