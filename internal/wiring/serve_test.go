package wiring_test

import (
	"testing"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

func TestAKeyCanBeGivenTheScopeOfEveryTool(t *testing.T) {
	w := testkit.New(t)
	modules := testkit.Map{"jobs": true, "exports": true, "packs": true, "host": true, "fetch": testkit.Map{"hosts": []string{"example.com"}}}
	w.Configure(testkit.Map{"modules": modules}, testkit.Map{"tasks": testkit.Map{"t": testkit.Map{"run": []string{"go"}}}})
	keeper := w.Open().Keeper
	offered := func(scopes ...core.Scope) int {
		return len(keeper.Tools(core.Client{Name: "remote", Scopes: scopes, ServerURL: "http://localhost"}))
	}
	if all, keyed := offered(core.ScopeAll), offered(wiring.Scopes()...); keyed != all {
		t.Errorf("a key can reach %d of %d tools", keyed, all)
	}
}
