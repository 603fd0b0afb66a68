package core

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/internal/arguments"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/lookalike"
)

const (
	projectArgument = "project"
	// unknownTool stands in the journal for a name that only a client wrote.
	unknownTool = "(unknown)"
	// slotsPerClient is how many of one client's calls run at once; the others queue.
	slotsPerClient = 64
)

// Call runs one tool for a client, and writes exactly one record before it
// returns. Every failure is a refusal in the result. A transport that cannot
// even read a call passes an empty name, so that the attempt is recorded too.
func (k *Keeper) Call(ctx context.Context, client Client, name string, args json.RawMessage) Result {
	return k.serve(ctx, client, nil, name, args, (*Call).Redactor)
}

// Perform is Call for a tool that no client is offered, such as the owner's own undo.
// Its answer is for the owner, and is not masked.
func (k *Keeper) Perform(ctx context.Context, client Client, tool Tool, args json.RawMessage) Result {
	return k.serve(ctx, client, &tool, tool.Name, args, func(*Call) redact.Redactor { return redact.Off() })
}

func (k *Keeper) serve(ctx context.Context, client Client, performed *Tool, name string, args json.RawMessage, redactor func(*Call) redact.Redactor) Result {
	slots, open := k.enter(client)
	if !open {
		return refusedResult(refusal.New(refusal.Unavailable, "Hostkeep is shutting down; try again once it is back"), 0)
	}
	defer k.running.Done()
	ctx, cancel := client.UntilRevoked(ctx)
	defer cancel()
	defer context.AfterFunc(k.closing, cancel)()

	began := k.options.Now()
	call := &Call{Client: client, Began: began, keeper: k, performed: performed, record: audit.Record{Client: client.Name, Tool: unknownTool, Outcome: audit.OK}}
	answer, err := k.dispatch(ctx, call, slots, name, args)
	for errors.Is(err, errReconfigured) && call.record.Intent == "" {
		answer, err = k.dispatch(ctx, call, slots, name, args)
	}
	if unused := call.allowed; unused.done != nil {
		unused.done(outcomeOf(answer, nil, err))
	}
	var result Result
	if err == nil {
		if now := call.configuration; now.Notice != "" && performed == nil && !now.noticed.Swap(true) {
			answer = answer.With("note", now.Notice)
		}
		if code, err := strconv.Atoi(outcomeOf(answer, nil, nil).ExitCode); err == nil {
			call.record.ExitCode = &code
		}
		result = answer.masked(redactor(call)).result(call.Limits.AnswerBytes)
	} else {
		if _, foreseen := errors.AsType[*refusal.Error](err); !foreseen && ctx.Err() == nil {
			k.options.Report(fmt.Errorf("%s: %w", call.record.Tool, err))
		}
		refused := refusal.From(blameRevocation(ctx, err))
		result = refusedResult(maskedRefusal(refused, redactor(call)), call.Limits.AnswerBytes)
		call.record.Outcome = string(result.Refusal)
	}
	call.record.Millis = k.options.Now().Sub(began).Milliseconds()
	k.log.Append(call.record)
	return result
}

func (k *Keeper) enter(client Client) (slots chan struct{}, open bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closing.Err() != nil {
		return nil, false
	}
	k.running.Add(1)
	if k.slots[client.Name] == nil {
		k.slots[client.Name] = make(chan struct{}, slotsPerClient)
	}
	return k.slots[client.Name], true
}

func (k *Keeper) dispatch(ctx context.Context, call *Call, slots chan struct{}, name string, args json.RawMessage) (answer Answer, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			k.options.Report(fmt.Errorf("%s panicked: %v\n%s", call.record.Tool, cause, debug.Stack()))
			err = refusal.New(refusal.Failed, "the tool broke down; the owner finds the cause in Hostkeep's log")
		}
	}()
	defer call.release()
	if err := call.findTool(ctx, name); err != nil {
		return Answer{}, err
	}
	// The key was good when the request began, but a client can take minutes to send the rest.
	if err := call.Client.CheckKey(); err != nil {
		return Answer{}, err
	}
	if err := call.tool.check(call.Client, call.Projects); err != nil {
		return Answer{}, err
	}
	given, err := arguments.Split(args)
	if err != nil {
		return Answer{}, err
	}
	// A model that names the project in every call is not wrong to.
	projectName, err := arguments.TakeString(given, projectArgument)
	leftOut := call.tool.ProjectOptional && projectName == "" && len(call.Projects) != 1
	if err == nil && !call.tool.NoProject && !leftOut {
		err = call.Enter(projectName)
	}
	if err != nil {
		return Answer{}, err
	}
	if k.log.Admit() != nil {
		return Answer{}, errJournal
	}
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return Answer{}, ctx.Err()
	}
	return call.tool.run(ctx, call, given)
}

// findTool puts the call under the configuration of this moment.
func (c *Call) findTool(ctx context.Context, name string) error {
	now, fault := c.keeper.refreshed(ctx, c.Client)
	c.adopt(now)
	c.tool = cmp.Or(c.performed, now.tool(name))
	if c.tool != nil {
		c.record.Tool = name
	}
	switch {
	case fault != nil && c.performed == nil:
		return fault
	case c.tool == nil:
		return c.keeper.noSuchTool(c.Client, name)
	}
	return nil
}

var errJournal = refusal.New(refusal.JournalUnavailable, "the journal cannot be written, so nothing was done; ask the owner whether the state folder's disk is full or another Hostkeep is suspended, then try again")

func (k *Keeper) noSuchTool(client Client, name string) error {
	var names []string
	for _, listing := range k.Tools(client) {
		names = append(names, listing.Name)
	}
	if alike := lookalike.Nearest(name, names); alike != "" {
		return refusal.New(refusal.InvalidArgument, "there is no such tool; did you mean %s?", alike)
	}
	return refusal.New(refusal.InvalidArgument, "there is no such tool; use one of %s", strings.Join(names, ", "))
}

func findProject(projects []*project.Project, name string) (*project.Project, error) {
	if name == "" && len(projects) == 1 {
		return projects[0], nil
	}
	names := make([]string, len(projects))
	for i, p := range projects {
		names[i] = p.Name()
		if names[i] == name {
			return p, nil
		}
	}
	switch {
	case len(projects) == 0:
		return nil, refusal.New(refusal.UnknownProject, "this client sees no project; ask the owner to name one")
	case name == "":
		return nil, refusal.New(refusal.InvalidArgument, "project is missing; choose one of %s", strings.Join(names, ", "))
	}
	return nil, refusal.New(refusal.UnknownProject, "there is no such project; choose one of %s", strings.Join(names, ", "))
}
