package packs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	storedFormat = 1
	indexKey     = "packs/index.json"
	contentGroup = "packs/content"
	dataGroup    = "packs/data"
	lockKey      = "locks/packs"
	lockWait     = 30 * time.Second

	// maxPacks is how many packs can be installed.
	maxPacks = 50
)

// ErrOff is the answer to anything about packs while that module is off.
var ErrOff = errors.New("packs are off; switch them on in the configuration with modules: {packs: true}")

// Options are what a [Library] works with. All are required.
type Options struct {
	Keeper *core.Keeper
	Store  ports.Store
	// StoreFolder is where the store lies on the machine, with links resolved.
	StoreFolder string
	// Engine runs the widgets' commands.
	Engine *tasks.Engine
	// On reports whether the module is on at this moment.
	On func() bool
}

// Library is the owner's packs, shared by all of their Hostkeep processes. It is safe for concurrent use.
type Library struct {
	options Options

	mu sync.Mutex
	// checked has the stored packs that this process has read, by digest.
	checked map[string]*Pack
}

// NewLibrary opens nothing yet.
func NewLibrary(options Options) *Library {
	return &Library{options: options, checked: map[string]*Pack{}}
}

// On reports whether the module is on at this moment.
func (l *Library) On() bool { return l.options.On() }

// index says which packs there are, by id. Storing it is what commits an install.
type index map[string]record

type record struct {
	// Digest names the pack's content, and is empty for a built-in one.
	Digest  string `json:"digest,omitempty"`
	Source  string `json:"source,omitempty"`
	Enabled bool   `json:"enabled"`
	// Installation is an id that an update keeps and a removal ends, so that a later pack of this id inherits no grant or cache.
	Installation string       `json:"installation"`
	Accepted     []Permission `json:"accepted"`
}

// State says whether a pack is in use.
type State string

// The states. Only an enabled pack does anything.
const (
	Enabled  State = "enabled"
	Disabled State = "disabled"
	// Unaccepted is a built-in pack that asks for more since Hostkeep was updated.
	Unaccepted State = "unaccepted"
	Damaged    State = "damaged"
)

// Listed is a pack and its state.
type Listed struct {
	ID    string
	State State
	// Pack is nil, and Err says why, if the state is [Damaged].
	Pack *Pack
	Err  error
	// Source is the folder, file or URL that an update comes from, if there is one.
	Source string

	installation string
}

// withIndex locks the index while use runs, so that no install removes content meanwhile.
// Every use of a pack starts here, so this is where the module's switch is obeyed.
func (l *Library) withIndex(mode ports.LockMode, use func(index) error) error {
	if !l.On() {
		return ErrOff
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	unlock, err := l.options.Store.Lock(ctx, lockKey, mode)
	if err != nil {
		return fmt.Errorf("lock the packs: %w", err)
	}
	defer unlock()
	stored, err := state.Load[index](l.options.Store, indexKey, storedFormat)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if stored == nil {
		stored = index{}
	}
	return use(stored)
}

// change stores the index if edit succeeds, and then drops the content that it does not name.
func (l *Library) change(edit func(index) error) error {
	return l.withIndex(ports.Exclusive, func(stored index) error {
		if err := edit(stored); err != nil {
			return err
		}
		if err := state.Save(l.options.Store, indexKey, storedFormat, stored); err != nil {
			return err
		}
		items, _ := l.options.Store.List(contentGroup) // the next change tries again
		for _, item := range items {
			if !stored.names(item.Name) {
				_ = l.options.Store.Delete(contentGroup + "/" + item.Name)
			}
		}
		return nil
	})
}

// names reports whether a pack of the index has this content.
func (i index) names(digest string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(i)), func(r record) bool { return r.Digest == digest })
}

// find returns a pack with its state. It fails only if there is none of that id.
func (l *Library) find(stored index, id string) (Listed, error) {
	r, recorded := stored[id]
	found := Listed{ID: id, State: Disabled, Pack: builtIn()[id], Source: r.Source, installation: r.Installation}
	if found.Pack == nil {
		if !recorded {
			return found, noSuchPack(id)
		}
		found.Pack, found.Err = l.content(stored, id)
	}
	switch {
	case found.Err != nil:
		found.State, found.Err = Damaged, fmt.Errorf("pack %s is damaged, so install it again: %w", id, found.Err)
	case r.Enabled && len(unaccepted(r.Accepted, found.Pack.Permissions())) > 0:
		found.State = Unaccepted
	case r.Enabled:
		found.State = Enabled
	}
	return found, nil
}

// content checks a stored pack as a new one is checked, since the rules may have become stricter.
func (l *Library) content(stored index, id string) (*Pack, error) {
	digest := stored[id].Digest
	l.mu.Lock()
	defer l.mu.Unlock()
	if pack := l.checked[digest]; pack != nil {
		return pack, nil
	}
	files, err := state.Load[Files](l.options.Store, contentGroup+"/"+digest, storedFormat)
	if err != nil {
		return nil, err
	}
	pack, err := newPack(id, files)
	if err != nil {
		return nil, err
	}
	if pack.Digest != digest {
		return nil, errors.New("its files are not those that were installed")
	}
	maps.DeleteFunc(l.checked, func(digest string, _ *Pack) bool { return !stored.names(digest) })
	l.checked[digest] = pack
	return pack, nil
}

// List returns the built-in and the installed packs, sorted by id.
func (l *Library) List() (all []Listed, err error) {
	err = l.withIndex(ports.Shared, func(stored index) error {
		ids := slices.AppendSeq(slices.Collect(maps.Keys(builtIn())), maps.Keys(stored))
		slices.Sort(ids)
		for _, id := range slices.Compact(ids) {
			found, _ := l.find(stored, id)
			all = append(all, found)
		}
		return nil
	})
	return all, err
}

// Find returns one pack, whatever its state.
func (l *Library) Find(id string) (found Listed, err error) {
	err = l.withIndex(ports.Shared, func(stored index) error {
		found, err = l.find(stored, id)
		return err
	})
	return found, err
}

func noSuchPack(id string) error {
	return refusal.New(refusal.NotFound, "no pack is called %.40q; hostkeep packs list shows them", id)
}

// Get returns a pack that is in use.
func (l *Library) Get(id string) (*Pack, error) {
	found, err := l.inUse(id)
	return found.Pack, err
}

func (l *Library) inUse(id string) (Listed, error) {
	found, err := l.Find(id)
	if err != nil {
		return Listed{}, err
	}
	if found.State != Enabled {
		return Listed{}, refusal.New(refusal.NotFound, "pack %s is %s; see: hostkeep packs list %[1]s", id, found.State)
	}
	return found, nil
}
