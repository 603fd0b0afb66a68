package packs

import (
	"context"
	"maps"

	"github.com/hostkeep/hostkeep/core"
)

const (
	MaxBytes = maxBytes
	Scope    = scope
)

var (
	New    = newPack
	Unpack = readArchive
)

// Plan returns the commit of an install.
func (l *Library) Plan(call *core.Call, candidates ...Candidate) (func(context.Context) (core.Answer, error), error) {
	plan, err := l.plan(call, candidates...)
	return plan.Run, err
}

// Files returns all of the pack's files.
func (p *Pack) Files() Files { return maps.Clone(p.files) }
