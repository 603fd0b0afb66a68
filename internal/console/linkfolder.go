package console

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// snapLaunchers holds a SNAP_APP.desktop for each installed snap that has a window.
	snapLaunchers = "/var/lib/snapd/desktop/applications"
	// snapLinkFolder is a name that every project hides, wherever it lies.
	snapLinkFolder = "hostkeep-doorstep"
)

// linkFolder is where the file with the link is written. A browser that is a snap can read neither /tmp nor a
// dot-folder in the home folder, and most other snaps can read the rest of it, so the file goes in that snap's own folder.
func linkFolder(stateDir, launchers string) string {
	browsers := snapBrowsers(launchers)
	home, err := os.UserHomeDir()
	if len(browsers) == 0 || err != nil {
		return filepath.Join(stateDir, "doorstep")
	}
	// A browser that is not a snap can read any snap's folder. Ubuntu's default is Firefox, until the owner chooses another.
	settings, _ := os.UserConfigDir()
	choices, _ := os.ReadFile(filepath.Join(settings, "mimeapps.list"))
	choices, _, _ = bytes.Cut(choices[max(bytes.Index(choices, []byte("[Default Applications]")), 0):], []byte("\n["))
	at := slices.IndexFunc(browsers, func(snap string) bool { return bytes.Contains(choices, []byte("\ntext/html="+snap+"_")) })
	if at < 0 {
		at = max(slices.Index(browsers, "firefox"), 0)
	}
	return filepath.Join(home, "snap", browsers[at], "common", snapLinkFolder)
}

func snapBrowsers(launchers string) (snaps []string) {
	entries, _ := os.ReadDir(launchers) // most systems have none
	for _, entry := range entries {
		launcher, _ := os.ReadFile(filepath.Join(launchers, entry.Name()))
		if snap, _, ok := strings.Cut(entry.Name(), "_"); ok && bytes.Contains(launcher, []byte("x-scheme-handler/http")) {
			snaps = append(snaps, snap)
		}
	}
	return slices.Compact(snaps)
}
