package console

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/labstack/echo/v4"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/internal/widgets"
)

const (
	tokensPath = "/style/tokens.css"
	// dashboardPath holds the page's files that exist only with packs.
	dashboardPath = "/dashboard/"
)

// widgetCall has the arguments of whichever call the page passes on for a widget.
type widgetCall struct {
	URL    string          `json:"url"`
	Name   string          `json:"name"`
	Last   int             `json:"last"`
	Params json.RawMessage `json:"params"`
}

func (c *Console) requirePacks(next echo.HandlerFunc) echo.HandlerFunc {
	return func(e echo.Context) error {
		if !c.options.Dashboard.Packs.On() {
			return echo.ErrNotFound
		}
		return next(e)
	}
}

// dashboardRoutes are called by the console's page, for itself or for a widget. No widget can call them.
func (c *Console) dashboardRoutes(api *echo.Group) {
	d := c.options.Dashboard
	api.GET("/dashboard", query(c.dashboard))
	api.PUT("/dashboard", bound(func(_ echo.Context, layout widgets.Layout) (none, error) { return none{}, d.Arrange(layout) }))
	api.POST("/widgets/:id/link", bound(func(e echo.Context, call widgetCall) (none, error) {
		return none{}, d.CheckLink(e.Param("id"), call.URL)
	}))
	api.POST("/widgets/:id/fetch", bound(func(e echo.Context, call widgetCall) (json.RawMessage, error) {
		body, result, err := d.FetchJSON(e.Request().Context(), e.Param("id"), call.URL)
		return body, cmp.Or(err, refusalOf(result))
	}))
	api.POST("/widgets/:id/run", bound(func(e echo.Context, call widgetCall) (answer, error) {
		result, err := d.Run(e.Request().Context(), e.Param("id"), call.Name, call.Params)
		return answerOf(result), cmp.Or(err, refusalOf(result))
	}))
	api.POST("/widgets/:id/files", query(func(e echo.Context) ([]widgets.File, error) {
		return d.Files(e.Request().Context(), e.Param("id"))
	}))
	api.POST("/widgets/:id/read", bound(func(e echo.Context, call widgetCall) (string, error) {
		return d.Read(e.Request().Context(), e.Param("id"), call.Name, call.Last)
	}))
}

type dashboard struct {
	Layout widgets.Layout `json:"layout"`
	// LayoutError says why the layout cannot be used.
	LayoutError string      `json:"layout_error,omitempty"`
	Packs       []shownPack `json:"packs"`
	// ThemeCSS lets the page notice that it must load the style sheet of tokens again.
	ThemeCSS string   `json:"theme_css"`
	Warnings []string `json:"warnings"`
}

type shownPack struct {
	ID          string   `json:"id"`
	Version     string   `json:"version"`
	Description string   `json:"description"`
	Hosts       []string `json:"hosts"`
	HasTheme    bool     `json:"has_theme"`
	// Title and Frame, the address of the outer frame, are its widget's, if it has one.
	Title string `json:"title,omitempty"`
	Frame string `json:"frame,omitempty"`
}

func (c *Console) dashboard(echo.Context) (dashboard, error) {
	layout, err := c.options.Dashboard.Layout()
	if err != nil {
		// No pack is listed, or the page would load the widgets that the owner has hidden.
		return dashboard{LayoutError: err.Error()}, nil
	}
	d := dashboard{Layout: layout, ThemeCSS: c.themeCSS()}
	all, err := c.options.Dashboard.Packs.List()
	for _, found := range all {
		switch found.State {
		case packs.Enabled:
			d.Packs = append(d.Packs, c.showPack(found.Pack))
		case packs.Damaged, packs.Unaccepted:
			warning := fmt.Sprintf("Pack %s is %s, so it is not in use. See: hostkeep packs list %[1]s", found.ID, found.State)
			d.Warnings = append(d.Warnings, warning)
		}
	}
	return d, err
}

func (c *Console) showPack(pack *packs.Pack) shownPack {
	shown := shownPack{
		ID: pack.ID, Version: pack.Version, Description: pack.Description, Hosts: pack.Manifest.Hosts, HasTheme: pack.Theme != "",
	}
	if pack.Widget != nil {
		shown.Title, shown.Frame = pack.Widget.Title, c.framePath(pack)
	}
	return shown
}

// themeCSS goes after the console's own tokens, which it overrides. It is empty while packs are off.
func (c *Console) themeCSS() string { return c.options.Dashboard.Theme().CSS() }

// answer is the result of a widget's command.
type answer struct {
	Payload string `json:"payload"`
	Facts   string `json:"facts"`
}

func answerOf(result core.Result) (a answer) {
	blocks := result.Blocks
	if result.HasFacts {
		a.Facts, blocks = blocks[len(blocks)-1].Text, blocks[:len(blocks)-1]
	}
	if len(blocks) > 0 {
		a.Payload = blocks[0].Text
	}
	return a
}
