// Package doctor checks a set-up, and says how to mend what is wrong.
//
// It has three entries: [Examine] in doctor.go, which calls the checks in state.go, machine.go and projects.go;
// [Examination.Try] in try.go, which runs tasks; and [Walls] in walls.go.
package doctor

import (
	"context"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	gate "github.com/hostkeep/hostkeep/adapters/http"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/internal/wiring"
	"github.com/hostkeep/hostkeep/ports"
)

// Level says how much a [Finding] matters.
type Level string

// The levels.
const (
	Fine Level = "ok"
	// Risky works, but less safely or less well than it could.
	Risky  Level = "warn"
	Broken Level = "fail"
	// NotTried is for a wall or a task that cannot be tried here.
	NotTried Level = "skip"
)

// Finding is the outcome of one check.
type Finding struct {
	Level Level
	// Topic is one of a few fixed words. Text and Fix may name paths and settings.
	Topic, Text, Fix string
}

// Examination is what [Examine] found.
type Examination struct {
	Findings []Finding

	// written is the configuration as the owner gave it, and config has the defaults.
	written, config config.Config
	confinement     ports.Confinement
	// drafted has the projects whose tasks run on drafts.
	drafted map[string]bool
	// outcomes counts the last day's records by how they ended.
	outcomes map[string]int
}

// Examine checks a configuration and the machine that it is to run on. It makes no connection and runs no task.
func Examine(ctx context.Context, source config.Source) *Examination {
	e := &Examination{drafted: map[string]bool{}, outcomes: map[string]int{}}
	if privilege := system.Privilege(); privilege != "" {
		e.warn("user", "Hostkeep runs "+privilege, "start it as a standard user")
	}
	if err := e.examine(ctx, source); err != nil {
		e.fail("configuration", err.Error(), "correct it; docs/configuration.md explains each key")
	}
	return e
}

// examine stops at a fault in the configuration, and returns it.
func (e *Examination) examine(ctx context.Context, source config.Source) error {
	written, err := source.Load()
	if err != nil {
		return err
	}
	e.written = written
	if e.config, err = config.Resolve(written); err != nil {
		return err
	}
	e.checkExposure()
	if !e.checkState(ctx) {
		return nil
	}
	// An examination sends nothing, so the keeper gets no collector.
	written.Forward = config.Forward{}
	k, err := wiring.Open(ctx, written, wiring.Options{})
	if err != nil {
		return err
	}
	defer k.Close()
	e.checkFile()
	e.checkModules()
	if _, err := k.Keys().List(); err != nil {
		e.fail("state", err.Error(), "remove that file from the state folder, and make the key again")
	}
	e.checkConfinement(k)
	e.checkGit(ctx, k)
	for _, p := range k.Projects(core.Unrestricted("")) {
		e.checkFolder(p)
		e.checkDraft(ctx, k, p)
		e.checkTasks(k, p)
	}
	return nil
}

func (e *Examination) ok(topic, text string)        { e.add(Finding{Fine, topic, text, ""}) }
func (e *Examination) warn(topic, text, fix string) { e.add(Finding{Risky, topic, text, fix}) }
func (e *Examination) fail(topic, text, fix string) { e.add(Finding{Broken, topic, text, fix}) }
func (e *Examination) add(finding Finding)          { e.Findings = append(e.Findings, finding) }

// openToOthers reports whether a path's mode has one of the bits. It is false on Windows, where modes mean nothing.
func openToOthers(path string, bits os.FileMode) bool {
	info, err := os.Stat(path)
	return err == nil && runtime.GOOS != "windows" && info.Mode()&bits != 0
}

// replaceable reports whether anybody at all can put another file in this one's place.
func replaceable(file string) bool {
	return openToOthers(filepath.Dir(file), 0o002) && !openToOthers(filepath.Dir(file), os.ModeSticky)
}

func (e *Examination) checkFile() {
	switch file := e.config.File; {
	case len(e.config.Projects) == 0:
		e.warn("configuration", "no project is configured, so only folders named on the command line are served",
			"run: hostkeep init DIR")
	case openToOthers(file, 0o022):
		e.warn("configuration", "other users can change "+file+", and so give themselves your rights", "run: chmod go-w "+file)
	case replaceable(file):
		e.warn("configuration", "other users can replace "+file+", and so give themselves your rights",
			"run: chmod o-w "+filepath.Dir(file))
	default:
		e.ok("configuration", file)
	}
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (e *Examination) checkExposure() {
	c, found := e.config, len(e.Findings)
	host, _, _ := net.SplitHostPort(c.Listen) // it has been checked
	if !isLoopback(host) {
		e.warn("exposure", "serve listens on "+c.Listen+" without TLS, so the network can read keys and files",
			"listen on 127.0.0.1, behind a tunnel")
	}
	if strings.HasPrefix(c.PublicURL, "http:") {
		e.warn("exposure", "public_url is not HTTPS", "use the tunnel's https:// address")
	}
	if to, err := url.Parse(c.Forward.To); err == nil && to.Scheme == "tcp" && !isLoopback(to.Hostname()) {
		e.warn("exposure", "the record goes to its collector without TLS, so the network can read it or swallow it",
			"use a tls:// address in forward.to")
	}
	if token := os.Getenv("HOSTKEEP_TOKEN"); token != "" && len(token) < gate.MinTokenChars {
		e.fail("exposure", "HOSTKEEP_TOKEN is too short, so serve will not start",
			"unset it and use hostkeep keys, or make one with: openssl rand -hex 24")
	}
	remote := !isLoopback(host) || c.PublicURL != "" || len(c.AllowedHosts) > 0
	for _, name := range slices.Sorted(maps.Keys(c.Projects)) {
		p := c.Projects[name]
		writesUnasked := len(p.Write) > 0 && (p.Approval == project.Auto || p.Approval == project.AskTasks)
		runsUnasked := len(p.Tasks) > 0 && p.Approval == project.Auto
		if remote && (writesUnasked || runsUnasked) {
			e.warn("exposure", "remote clients can act in project "+name+" unasked",
				"set its approval to ask, or give them keys without it")
		}
	}
	if len(e.Findings) == found {
		e.ok("exposure", "serve listens on loopback only")
	}
}

func (e *Examination) checkModules() {
	if e.config.Modules.Host {
		e.warn("modules", "host is on: a program that you allow runs as you, outside the project walls",
			"define tasks for what you need often, and set modules.host to false")
	}
	if e.config.Modules.Desktop {
		e.warn("modules", "desktop is on: what you allow sees and drives your windows, outside the project walls",
			"set modules.desktop to false while you do not need it")
	}
}
