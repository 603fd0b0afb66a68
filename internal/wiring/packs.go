package wiring

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/internal/system"
)

// Packs returns what the owner manages packs with.
func (k *Keeper) Packs() *packs.Manager {
	return &packs.Manager{Library: k.packs, Keeper: k.Keeper, Web: k.web, Approvals: k.queue}
}

func checkPacks(c config.Config) error {
	for _, name := range slices.Sorted(maps.Keys(c.Projects)) {
		for _, id := range c.Projects[name].Packs {
			if err := packs.CheckID(id); err != nil {
				return fmt.Errorf("projects.%s.packs: %w", quote.Name(name), err)
			}
		}
	}
	return nil
}

// PackTrouble says why a project lacks tasks of the packs that it names.
func (k *Keeper) PackTrouble(in *project.Project) error {
	_, err := k.packTasks(in)
	return err
}

func (k *Keeper) packTasks(in *project.Project) ([]*tasks.Task, error) {
	return k.packs.Tasks(in, k.Config().Projects[in.Name()].Packs)
}

func (k *Keeper) openPacks() {
	k.packs = packs.NewLibrary(packs.Options{
		Store: k.store, StoreFolder: system.RealPath(k.started.StateDir), Engine: k.engine,
		On: func() bool { return k.Config().Modules.Packs },
		OffLimits: func() []string {
			places := k.OwnPlaces()
			for _, p := range k.current.Load().projects {
				places = append(places, p.Root())
			}
			return places
		},
	})
}
