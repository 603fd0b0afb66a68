package console

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/internal/lib/wholefile"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// openingLock keeps a burst of requests, in any processes, from opening a tab each.
	openingLock = "locks/console-opening"
	// openingTime is how long a browser gets to start.
	openingTime    = 2 * time.Minute
	linkFilePrefix = "open-console-"
)

// OnDesktop reports whether a browser that is started here would appear before the owner.
// BROWSER=none says that none is wanted.
func OnDesktop(host ports.Host) bool {
	env := map[string]string{}
	for _, variable := range host.Env {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	switch {
	case env["BROWSER"] == "none" || env["CI"] != "":
		return false
	case host.System == "darwin" || host.System == "windows":
		return env["SSH_CONNECTION"] == ""
	}
	return env["DISPLAY"] != "" || env["WAYLAND_DISPLAY"] != ""
}

// Show opens a link in the owner's browser, unless one is being opened already.
//
// Any user can read a process's arguments, so the browser is handed the name of
// an owner-only file that forwards to the link. The file lies in a
// folder that the browser must be able to read and no client may.
func (c *Console) Show(link, stateDir string) error {
	folder := linkFolder(stateDir, snapLaunchers)
	c.mu.Lock()
	defer c.mu.Unlock()
	unlock, taken := state.TryLock(c.options.Keeper.Store(), openingLock, ports.Exclusive)
	if taken != nil {
		return nil
	}
	file := filepath.Join(folder, linkFilePrefix+rand.Text()[:8]+".html")
	timeout := time.AfterFunc(openingTime, c.removeLinkFile)
	cleanUp := func() {
		timeout.Stop()
		_ = os.Remove(file) // if it stays, the next Show removes it
		_ = os.Remove(folder)
		unlock()
	}
	err := writeForwarder(file, link)
	if err == nil {
		err = openFile(c.options.Starter, file)
	}
	if err != nil {
		cleanUp()
		return fmt.Errorf("open a browser: %w", err)
	}
	c.removeLink = cleanUp
	return nil
}

func (c *Console) removeLinkFile() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.removeLink != nil {
		c.removeLink()
		c.removeLink = nil
	}
}

// writeForwarder writes a page that sends the browser on to the link, and removes earlier ones.
func writeForwarder(file, link string) error {
	folder := filepath.Dir(file)
	entries, _ := os.ReadDir(folder) // a crash may have left files with dead links
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), linkFilePrefix) {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
	const forwarder = `<!doctype html><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<title>Hostkeep</title><meta http-equiv="refresh" content="0; url=%s"><p><a href="%[1]s">Open the Hostkeep console</a>`
	return wholefile.Create(file, fmt.Appendf(nil, forwarder, link))
}

func openFile(starter *programs.Starter, file string) error {
	name, arguments := "xdg-open", []string{file}
	switch starter.Host().System {
	case "darwin":
		name = "open"
	case "windows":
		name, arguments = "rundll32", []string{"url.dll,FileProtocolHandler", file}
	}
	program, err := starter.Program(name)
	if err != nil {
		return err
	}
	return starter.Launch(program, arguments, starter.OwnerEnvironment())
}
