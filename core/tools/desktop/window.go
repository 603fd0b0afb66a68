package desktop

import (
	"cmp"
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/internal/lib/lazy"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

// The console can lie in any tab of a browser, where no title shows it and one key brings it forward.
const browsers = "arc brave browser chrome chromium comet duckduckgo firefox floorp iexplore librewolf msedge mullvadbrowser " +
	"opera palemoon seamonkey thorium vivaldi waterfox whale zen"

// consoleTitle is the console page's title, and whatever a browser puts after it.
var consoleTitle = lazy.Regexp(`^(\(\d+\) )?Hostkeep($|[^\pL\pN._-])`)

// idOf gives a window an id that cannot be guessed, so a client knows only the windows that the owner let it list.
func idOf(window ports.Window) string { return digest.Of(fmt.Sprint(window.ID))[:12] }

// appearance is what must stay as the owner saw it.
func appearance(window ports.Window) string {
	return digest.Of(idOf(window), window.Program, window.Title, window.Size.String())
}

func programName(window ports.Window) string {
	return cmp.Or(hostpath.Base(window.Program), "an unknown program")
}

// find returns the action's window, if the action may be done to it. Its refusals
// come before the owner is asked, so they tell nothing of what a window shows.
func (o Options) find(a action) (ports.Window, error) {
	all, err := o.Desktop.Windows()
	if err != nil {
		return ports.Window{}, err
	}
	at := slices.IndexFunc(all, func(window ports.Window) bool { return idOf(window) == a.Window })
	if at < 0 {
		return ports.Window{}, refusal.New(refusal.NotFound, "there is no such window, or it has closed; desktop_list gives the ids")
	}
	switch window := all[at]; {
	case window.Outranks:
		err = refusal.New(refusal.Denied, "that window's program has more rights than Hostkeep, which never elevates; ask the owner to do it")
	case consoleTitle().MatchString(window.Title):
		err = refusal.New(refusal.Protected, "that window may be Hostkeep's console, which is the owner's alone")
	case a.sends != nil && mayHoldConsole(window, all):
		err = refusal.New(refusal.Protected, "a browser gets no input, since the owner's approval console lives in one; ask the owner to do it")
	case a.needsPixels && window.Minimized:
		err = refusal.New(refusal.Unavailable, "that window is minimized; restore it with desktop_focus first")
	case a.mark != nil && !a.mark.In(image.Rectangle{Max: window.Size}):
		err = refusal.New(refusal.InvalidArgument, "x and y lie outside the window; count from the top left corner of desktop_capture's image")
	}
	return all[at], err
}

// mayHoldConsole is true of a window of a known browser, or of any program that shows the console in another window.
func mayHoldConsole(window ports.Window, all []ports.Window) bool {
	return slices.Contains(strings.Fields(browsers), strings.TrimSuffix(strings.ToLower(programName(window)), ".exe")) ||
		slices.ContainsFunc(all, func(other ports.Window) bool {
			return other.Program == window.Program && consoleTitle().MatchString(other.Title)
		})
}

// listing is the answer of desktop_list.
func listing(windows []ports.Window) string {
	var lines strings.Builder
	for _, window := range windows {
		state := "open"
		switch {
		case window.Minimized:
			state = "minimized"
		case window.InFront:
			state = "front"
		}
		fmt.Fprintf(&lines, "%s\t%s\t%dx%d\t%s\t%s\n",
			idOf(window), quote.Name(programName(window)), window.Size.X, window.Size.Y, state, quote.Name(window.Title))
	}
	return cmp.Or(lines.String(), "No window is open where Hostkeep runs.\n")
}
