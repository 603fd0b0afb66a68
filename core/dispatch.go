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
	"github.com/hostkeep/hostkeep/core/internal/lookalike"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
)

const (
	projectArgument = "project"
	// unknownTool is recorded in place of a name that no tool has, since the journal holds no text from a client.
	unknownTool = "(unknown)"
	// slotsPerClient is how many of one client's calls run at once; the others queue.
	slotsPerClient = 64
)

// Call runs one tool for a client, and writes exactly one record before it
// returns. Every failure is a refusal in the result. A transport that cannot
// even read a call passes an empty name, so that the attempt is recorded too.
func (k *Keeper) Call(ctx context.Context, client Client, name string, args json.RawMessage) Result {
	return k.serve(ctx, &Call{Client: client}, name, args)
}

// Perform is Call for a tool that no client is offered, such as the owner's own undo.
// Its answer is for the owner, and is not masked.
func (k *Keeper) Perform(ctx context.Context, client Client, tool Tool, args json.RawMessage) Result {
	return k.serve(ctx, &Call{Client: client, unlisted: &tool}, tool.Name, args)
}

func (k *Keeper) serve(ctx context.Context, call *Call, name string, args json.RawMessage) Result {
	slots, open := k.beginCall(call.Client)
	if !open {
		return refusedResult(refusal.New(refusal.Unavailable, "Hostkeep is shutting down; try again once it is back"), 0)
	}
	defer k.running.Done()
	ctx, cancel := call.Client.UntilRevoked(ctx)
	defer cancel()
	stopWatching := context.AfterFunc(k.closing, cancel)
	defer stopWatching()

	began := k.options.Now()
	call.keeper, call.Began = k, began
	call.record = audit.Record{Client: call.Client.Name, Tool: unknownTool, Outcome: audit.OK}
	answer, err := k.dispatch(ctx, call, slots, name, args)
	for errors.Is(err, errReconfigured) && call.record.Intent == "" {
		answer, err = k.dispatch(ctx, call, slots, name, args)
	}
	// The owner agreed, but the call ended before it could act on that.
	if call.allowed.done != nil {
		call.allowed.done(outcomeOf(answer, nil, err))
	}
	var result Result
	if err == nil {
		result = call.served(answer)
	} else {
		result = call.refused(ctx, err)
	}
	call.record.Millis = k.options.Now().Sub(began).Milliseconds()
	k.log.Append(call.record)
	return result
}

// served turns a tool's answer into the call's result.
func (c *Call) served(answer Answer) Result {
	if c.configuration.Notice != "" && c.unlisted == nil {
		given := c.configuration.noticeGiven.Swap(true)
		if !given {
			answer = answer.With("note", c.configuration.Notice)
		}
	}
	if code, err := strconv.Atoi(answer.fact("exit_code")); err == nil {
		c.record.ExitCode = &code
	}
	return answer.masked(c.resultRedactor()).result(c.Limits.AnswerBytes)
}

// refused turns an error into the call's result. The owner gets the whole of one that no tool put into words.
func (c *Call) refused(ctx context.Context, err error) Result {
	if _, isRefusal := errors.AsType[*refusal.Error](err); !isRefusal && ctx.Err() == nil {
		c.keeper.options.Report(fmt.Errorf("%s: %w", c.record.Tool, err))
	}
	refused := refusal.From(explainRevocation(ctx, err))
	c.record.Outcome = string(refused.Code)
	return refusedResult(maskedRefusal(refused, c.resultRedactor()), c.Limits.AnswerBytes)
}

// beginCall counts a call as running, and returns its client's slots, unless the keeper is closing.
func (k *Keeper) beginCall(client Client) (slots chan struct{}, open bool) {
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

// dispatch checks a call and runs its tool.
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
	if err := call.enterNamedProject(given); err != nil {
		return Answer{}, err
	}
	// A tool can read the client's other projects without entering them.
	for _, other := range call.Projects {
		if other != call.Project {
			other.Refresh()
		}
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

// enterNamedProject takes the project argument. A tool that has no project ignores it, since some models send it in every call.
func (c *Call) enterNamedProject(given arguments.Object) error {
	name, err := arguments.TakeString(given, projectArgument)
	leftOut := c.tool.ProjectOptional && name == "" && len(c.Projects) != 1
	if err != nil || c.tool.NoProject || leftOut {
		return err
	}
	return c.Enter(name)
}

// findTool gives the call the current configuration, and looks its tool up there.
func (c *Call) findTool(ctx context.Context, name string) error {
	now, fault := c.keeper.currentConfiguration(ctx, c.Client)
	c.useConfiguration(now)
	c.tool = cmp.Or(c.unlisted, now.tool(name))
	if c.tool != nil {
		c.record.Tool = name
	}
	switch {
	case fault != nil && c.unlisted == nil:
		return fault
	case c.tool == nil:
		return c.keeper.noSuchTool(c.Client, name)
	}
	return nil
}

var errJournal = refusal.New(refusal.JournalUnavailable, "the journal cannot be written, so nothing was done; "+
	"ask the owner whether the state folder's disk is full or another Hostkeep is suspended, then try again")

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
