package packs

import (
	"context"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
)

// scope is what a client needs for pack_install.
const scope core.Scope = "packs"

type installArgs struct {
	Path string `arg:"path,required" help:"The pack's folder or zip."`
}

// InstallTool returns pack_install.
func (l *Library) InstallTool() core.Tool {
	return core.Actor(core.Spec{
		Name: "pack_install",
		Description: "Submit a pack for the owner to accept. It is a folder named ID with a pack.yaml like: " +
			`{format: 1, id: ID, version: 1.0.0, tasks: {test: {run: [go, test, "${pkg}"], params: {pkg: {type: path}}, writes: [build]}}}`,
		Scope: scope, Hints: core.Hints{Destructive: true},
		// Installing reads the project's files, and a refusal can quote them.
		Offered: func(client core.Client, projects []*project.Project) bool {
			return client.Has(core.ScopeRead) && len(projects) > 0
		},
	}, func(ctx context.Context, call *core.Call, args installArgs) (core.Action, error) {
		path, err := call.Tree(args.Path)
		if err != nil {
			return core.Action{}, err
		}
		pack, err := readPack(ctx, call.Project, path)
		if err != nil {
			return core.Action{}, err
		}
		plan, err := l.plan(call, Candidate{Pack: pack})
		// The owner is asked even if nothing is gained: other scripts would inherit the hosts that were accepted.
		return core.Action{Ask: plan.Ask, AlwaysAsk: true, Run: func(ctx context.Context) (core.Answer, error) {
			answer, err := plan.Run(ctx)
			const next = "it is installed; a project gets its tasks, as %s/NAME, once the owner lists it in that project's packs setting"
			return answer.With("pack", pack.ID).Note(next, pack.ID), err
		}}, err
	})
}
