// Package widgets holds the rules of the console's dashboard: how the owner has
// arranged it, and what a pack's widget may ask Hostkeep to do, and how often.
// dashboard.go has the layout, calls.go a widget's commands and fetches, and data.go its files.
package widgets

import (
	"cmp"
	"errors"
	"io/fs"
	"sync"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/internal/theme"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	layoutKey     = "console/dashboard.json"
	formatVersion = 1
)

// Dashboard serves the widgets and keeps their layout. It is safe for concurrent use.
type Dashboard struct {
	// Packs are where the widgets and themes come from.
	Packs *packs.Library

	keeper   *core.Keeper
	web      ports.Web
	limiters sync.Map // pack id → *limiter
}

// NewDashboard returns the dashboard for the packs of a library.
func NewDashboard(keeper *core.Keeper, library *packs.Library, web ports.Web) *Dashboard {
	return &Dashboard{Packs: library, keeper: keeper, web: web}
}

// Layout is what the owner has chosen. No pack has a say in it.
type Layout struct {
	// Theme is the id of the pack whose theme the console uses, or empty.
	Theme string `json:"theme"`
	Tiles []Tile `json:"tiles"`
}

// Tile is one widget's place.
type Tile struct {
	Pack string `json:"pack"`
	// Width is in sixths of the page, Height in pixels and Zoom in percent.
	Width  int `json:"width"`
	Height int `json:"height"`
	Zoom   int `json:"zoom"`
	// Hidden keeps the widget from being loaded at all.
	Hidden bool `json:"hidden"`
}

// Layout returns what [Dashboard.Arrange] last stored.
func (d *Dashboard) Layout() (Layout, error) {
	layout, err := state.Load[Layout](d.keeper.Store(), layoutKey, formatVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return Layout{}, nil
	}
	return layout, cmp.Or(err, layout.check())
}

// Arrange stores a layout for every console of this owner.
func (d *Dashboard) Arrange(layout Layout) error {
	if err := layout.check(); err != nil {
		return err
	}
	return state.Save(d.keeper.Store(), layoutKey, formatVersion, layout)
}

func (l Layout) check() error {
	for _, tile := range l.Tiles {
		if tile.Width < 2 || tile.Width > 6 || tile.Height < 100 || tile.Height > 1000 || tile.Zoom < 50 || tile.Zoom > 200 {
			return refusal.New(refusal.InvalidArgument,
				"a tile is 2 to 6 sixths wide, 100 to 1000 pixels high, and zoomed to between 50 and 200 percent")
		}
	}
	return nil
}

// Theme checks the chosen theme afresh. If it fails, or its pack is not in use, the console
// keeps its own look: the owner must be able to answer requests whatever a pack does.
func (d *Dashboard) Theme() theme.Theme {
	layout, err := d.Layout()
	if err != nil || layout.Theme == "" {
		return theme.Theme{}
	}
	pack, err := d.Packs.Get(layout.Theme)
	if err != nil {
		return theme.Theme{}
	}
	content, _, _ := pack.File(pack.Theme)
	chosen, _ := theme.Parse(content)
	return chosen
}

// Widget returns a pack that is enabled and has a widget.
func (d *Dashboard) Widget(id string) (*packs.Pack, error) {
	pack, err := d.Packs.Get(id)
	if err == nil && pack.Widget == nil {
		return nil, refusal.New(refusal.NotFound, "this pack has no widget")
	}
	return pack, err
}
