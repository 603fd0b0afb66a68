// Package core is Hostkeep's one dispatcher. A transport gives [Keeper.Call] a
// client, a tool's name and arguments. It validates them, authorizes the client,
// asks the owner, runs the tool, masks the answer and records the call. It does
// no I/O of its own: that is behind the interfaces of package ports.
//
// # Where things go
//
// A tool is made with [Reader], [Changer] or [Actor]. Package files has the
// everyday ones, and each folder of core/tools is an optional family.
//
// A transport is a package under adapters that calls [Keeper.Tools] and [Keeper.Call].
//
// A wall is a rule that no tool can get past, however the keeper is wired. Those
// that apply to every call are in this package, and the others in its sub-packages:
//
//   - project: which paths can be seen and written
//   - change: how files change, and are taken back
//   - programs, tasks: what any child process gets; what a task may reach
//   - fetch: which hosts can be reached
//   - redact: which secrets are masked
//   - keys, approval, audit: who gets in, what the owner allowed, what happened
//
// # Reading order
//
// dispatch.go has the steps of a call. effect.go has those of a call that changes
// something, consent.go asks the owner, and mask.go and result.go finish the answer.
// configuration.go lets the projects and tools be replaced while calls run.
package core
