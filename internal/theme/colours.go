package theme

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/internal/lib/lazy"
)

// scheme has the console's own light or dark colours, against which a theme's are checked.
type scheme struct {
	name     string
	defaults map[string]string
}

var (
	light = scheme{"light", map[string]string{
		"color-page": "#f6f5f1", "color-surface": "#ffffff", "color-sunken": "#f3f2ed", "color-border": "#e0ded6",
		"color-text": "#1e2523", "color-muted": "#5f6864", "color-accent": "#0d7a6b", "color-on-accent": "#ffffff",
		"color-good": "#146c43", "color-warn": "#8a5300", "color-warn-soft": "#fdf0d3", "color-bad": "#b4271f",
		"color-added": "#e9f8ee", "color-added-strong": "#b2e8c3", "color-removed": "#fdeeec", "color-removed-strong": "#f8c4be",
	}}
	dark = scheme{"dark", map[string]string{
		"color-page": "#121615", "color-surface": "#1a201e", "color-sunken": "#222927", "color-border": "#303937",
		"color-text": "#e6eae8", "color-muted": "#9aa6a1", "color-accent": "#45c7b1", "color-on-accent": "#06231e",
		"color-good": "#72d69c", "color-warn": "#f0bd62", "color-warn-soft": "#382c14", "color-bad": "#ff958b",
		"color-added": "#172d22", "color-added-strong": "#205a39", "color-removed": "#32201f", "color-removed-strong": "#6e2f2a",
	}}

	backgrounds = []string{"color-page", "color-surface", "color-sunken"}
	highlights  = []string{"color-added", "color-added-strong", "color-removed", "color-removed-strong", "color-warn-soft"}
	// colours are those that a theme may set. The ones that mean something (allowed, denied, added, removed) are not among them.
	colours = append([]string{"color-border", "color-text", "color-muted", "color-accent", "color-on-accent"}, backgrounds...)
	// colourSyntax has no alpha, so that nothing is see-through and each contrast is known.
	colourSyntax = lazy.Regexp(`^#[0-9a-fA-F]{6}$`)

	// contrastRules list what the console draws on what, with the least contrast that WCAG 2 asks of text and of controls.
	contrastRules = []struct {
		foregrounds, backgrounds []string
		contrast                 float64
	}{
		{[]string{"color-text", "color-muted", "color-good", "color-warn", "color-bad"}, backgrounds, 4.5},
		{[]string{"color-text"}, highlights, 4.5},
		{[]string{"color-muted"}, []string{"color-added", "color-removed"}, 4.5},
		{[]string{"color-on-accent"}, []string{"color-accent"}, 4.5},
		{[]string{"color-accent"}, backgrounds, 3},
	}
)

// Measures in the Oklab colour space, where equal distances look about equally large.
const (
	// maxGreyChroma is the chroma up to which a colour reads as a tinted grey.
	maxGreyChroma = 0.06
	// redHueDegrees is how many degrees to either side of Deny's hue belong to it.
	redHueDegrees = 30
	// minDiffDistance is the least distance between a changed line's background and an unchanged one's.
	minDiffDistance = 0.02
	// minBorderDistance is the same between a box and its thin border.
	minBorderDistance = 0.04
)

// check looks at the page as it would be, with the console's own colours where the theme sets none.
func (s scheme) check(values map[string]string) error {
	for _, token := range sortedKeys(values) {
		if !slices.Contains(colours, token) {
			return fmt.Errorf("%s: a theme cannot set %q, only %s", s.name, token, strings.Join(colours, ", "))
		}
		if !colourSyntax().MatchString(values[token]) {
			return fmt.Errorf("%s.%s: write a colour as # and six hex digits, like #0d7a6b", s.name, token)
		}
	}
	merged := maps.Clone(s.defaults)
	maps.Copy(merged, values)
	of := func(token string) colour { return parseColour(merged[token]) }

	for _, rule := range contrastRules {
		for _, foreground := range rule.foregrounds {
			for _, background := range rule.backgrounds {
				if found := contrast(of(foreground), of(background)); found < rule.contrast {
					return fmt.Errorf("%s: %s (%s) on %s (%s) has a contrast of %.2f, and needs %g to be read",
						s.name, foreground, merged[foreground], background, merged[background], found, rule.contrast)
				}
			}
		}
	}
	for _, token := range colours {
		switch c := of(token); {
		case c.chroma() <= maxGreyChroma:
		case slices.Contains(backgrounds, token):
			return fmt.Errorf("%s.%s: %s is too vivid for a background, on which Deny would look like a filled button; "+
				"take a greyer one", s.name, token, merged[token])
		case hueGap(c, of("color-bad")) < redHueDegrees:
			return fmt.Errorf("%s.%s: %s is too close to red, which marks Deny and danger; take another hue",
				s.name, token, merged[token])
		}
	}
	for _, line := range []string{"color-added", "color-removed"} {
		if distance(of("color-surface"), of(line)) < minDiffDistance {
			return fmt.Errorf("%s.color-surface: %s is too like %s (%s), so a diff's changed lines would not stand out",
				s.name, merged["color-surface"], line, merged[line])
		}
	}
	if distance(of("color-border"), of("color-surface")) < minBorderDistance {
		return fmt.Errorf("%s.color-border: %s is too like color-surface (%s), so a command would not show where each argument ends",
			s.name, merged["color-border"], merged["color-surface"])
	}
	return nil
}

// colour is WCAG's relative luminance, and the three axes of Oklab.
type colour struct{ luminance, l, a, b float64 }

func parseColour(hex string) colour {
	linear := func(digits string) float64 {
		n, _ := strconv.ParseUint(digits, 16, 8) // the syntax has been checked
		if v := float64(n) / 255; v > 0.04045 {
			return math.Pow((v+0.055)/1.055, 2.4)
		}
		return float64(n) / 255 / 12.92
	}
	r, g, b := linear(hex[1:3]), linear(hex[3:5]), linear(hex[5:7])
	long := math.Cbrt(0.4122214708*r + 0.5363325363*g + 0.0514459929*b)
	medium := math.Cbrt(0.2119034982*r + 0.6806995451*g + 0.1073969566*b)
	short := math.Cbrt(0.0883024619*r + 0.2817188376*g + 0.6299787005*b)
	return colour{
		luminance: 0.2126*r + 0.7152*g + 0.0722*b,
		l:         0.2104542553*long + 0.7936177850*medium - 0.0040720468*short,
		a:         1.9779984951*long - 2.4285922050*medium + 0.4505937099*short,
		b:         0.0259040371*long + 0.7827717662*medium - 0.8086757660*short,
	}
}

func (c colour) chroma() float64 { return math.Hypot(c.a, c.b) }

func contrast(x, y colour) float64 {
	return (max(x.luminance, y.luminance) + 0.05) / (min(x.luminance, y.luminance) + 0.05)
}

func hueGap(x, y colour) (degrees float64) {
	return math.Abs(math.Remainder(math.Atan2(x.b, x.a)-math.Atan2(y.b, y.a), 2*math.Pi)) * 180 / math.Pi
}

func distance(x, y colour) float64 { return math.Hypot(x.l-y.l, math.Hypot(x.a-y.a, x.b-y.b)) }
