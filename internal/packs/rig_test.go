package packs_test

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/adapters/process"
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/backup"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/internal/wiring"
	"github.com/hostkeep/hostkeep/ports"
)

type (
	m     = testkit.Map
	files = map[string]string
)

const (
	head     = "format: 1\nid: kit\nversion: 1.0.0\n"
	plain    = head + "tasks: {t: {run: [print, one]}}\n"
	packURL  = "https://example.com/kit.zip"
	linkMark = "link to "
)

var accept = packs.Acceptance{Accept: true}

func kit(manifest string) files { return files{"pack.yaml": manifest} }

// with returns the files and one more.
func with(all files, name, content string) files {
	all = maps.Clone(all)
	all[name] = content
	return all
}

// machine notes each command in place of running it. The program "wait" runs until it is ended.
type machine struct {
	ports.Processes
	level   ports.Confinement
	started chan ports.Command
}

func (s *machine) Confinement() ports.Confinement { return s.level }

func (*machine) Find(name string, _ []string) (ports.Program, error) {
	return ports.Program{Path: name, Target: name}, nil
}

func (s *machine) Run(ctx context.Context, command ports.Command) (int, error) {
	if s.started <- command; command.Program.Path == "wait" {
		<-ctx.Done()
		return -1, ctx.Err()
	}
	_, err := fmt.Fprint(command.Stdout, command.Arguments)
	return 0, err
}

// A rig is an owner with packs on, whose project demo names the pack kit and asks for nothing by itself.
// Requests go to the console's queue, and a call does not wait for the answer.
type rig struct {
	*testkit.World
	*testkit.Session
	t       *testing.T
	machine *machine
	wiring  hostkeep.Options
	// served is what lies at packURL.
	served []byte
}

func newRig(t *testing.T, demo ...m) *rig {
	r := &rig{World: testkit.New(t), t: t}
	r.machine = &machine{process.New(process.Options{}), ports.ConfinementFull, make(chan ports.Command, 100)}
	r.wiring.Processes = r.machine
	r.wiring.Web, _ = r.Web(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(r.served) }))
	r.reopen(append(demo, nil)[0])
	return r
}

func (r *rig) reopen(demo m) {
	settings := m{"packs": []string{"kit"}}
	maps.Copy(settings, demo)
	r.Configure(m{"modules": m{"packs": true, "jobs": true}, "approval_wait": "1ms"}, settings)
	r.Session = r.Open(r.wiring)
}

// folder writes the files into a fresh folder called kit, below base.
func (r *rig) folder(base string, all files) string {
	folder := filepath.Join(base, "kit")
	testkit.Must(r.t, os.RemoveAll(folder))
	for name, content := range all {
		path := filepath.Join(folder, name)
		testkit.Must(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.Must(r.t, os.WriteFile(path, []byte(content), 0o600))
	}
	return folder
}

func (r *rig) file(name string, content []byte) string {
	path := filepath.Join(r.Base, name)
	testkit.Must(r.t, os.WriteFile(path, content, 0o600))
	return path
}

// zipped puts prefix before each name.
func zipped(t testing.TB, prefix string, all files) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		header := &zip.FileHeader{Name: prefix + name, Method: zip.Deflate}
		content, isLink := strings.CutPrefix(all[name], linkMark)
		if isLink {
			header.SetMode(fs.ModeSymlink | 0o777)
		}
		member, err := archive.CreateHeader(header)
		testkit.Must(t, err)
		_, err = member.Write([]byte(content))
		testkit.Must(t, err)
	}
	testkit.Must(t, archive.Close())
	return out.Bytes()
}

func (r *rig) installFrom(source string, options packs.Acceptance) error {
	_, err := r.Keeper.Packs().Install(r.t.Context(), source, options)
	return err
}

func (r *rig) install(manifest string) {
	r.t.Helper()
	testkit.Must(r.t, r.installFrom(r.folder(r.Base, kit(manifest)), accept))
}

// backupOf is a backup of this very configuration, and of the files as the pack kit.
func (r *rig) backupOf(all files) files {
	config, err := os.ReadFile(r.ConfigFile)
	testkit.Must(r.t, err)
	backup := files{"backup.yaml": "{format: 1, packs: {kit: {enabled: true}}}", "config.yaml": string(config)}
	for name, content := range all {
		backup["packs/kit/"+name] = content
	}
	return backup
}

func (r *rig) restore(content files, options packs.Acceptance) error {
	return backup.Restore(r.t.Context(), r.file("backup.zip", zipped(r.t, "", content)), config.Source{}, backup.RestoreOptions{Acceptance: options, Wiring: wiring.Options(r.wiring)})
}

// A way is one of those by which a pack can come in.
type way func(r *rig, all files, options packs.Acceptance) error

var ways = map[string]way{
	"folder": func(r *rig, all files, options packs.Acceptance) error {
		return r.installFrom(r.folder(r.Base, all), options)
	},
	"zip": func(r *rig, all files, options packs.Acceptance) error {
		return r.installFrom(r.file("kit.zip", zipped(r.t, "kit/", all)), options)
	},
	"url": func(r *rig, all files, options packs.Acceptance) error {
		r.served = zipped(r.t, "kit/", all)
		return r.installFrom(packURL, options)
	},
	"update": func(r *rig, all files, options packs.Acceptance) error {
		return r.Keeper.Packs().Update(r.t.Context(), "kit", r.folder(r.Base, all), options)
	},
	"restore": func(r *rig, all files, options packs.Acceptance) error {
		return r.restore(r.backupOf(all), options)
	},
	"tool": func(r *rig, all files, _ packs.Acceptance) error {
		r.folder(r.Root, all)
		if reply := r.Call("pack_install", m{"path": "kit"}); reply.Refusal != "" {
			return refusal.New(reply.Refusal, "%s", reply.Text())
		}
		return nil
	},
}

// waiting returns the one request that is before the owner.
func (r *rig) waiting() (approval.Request, ports.Proposal) {
	r.t.Helper()
	overview, err := r.Keeper.Approvals().Overview()
	testkit.Must(r.t, err)
	open := slices.DeleteFunc(overview.Requests, func(request approval.Request) bool { return request.State != "waiting" })
	if len(open) != 1 {
		r.t.Fatalf("%d requests wait: %+v", len(open), open)
	}
	proposal, err := r.Keeper.Approvals().Proposal(open[0].ID)
	testkit.Must(r.t, err)
	return open[0], proposal
}

// answer presses a button in the console, and returns what was shown there.
func (r *rig) answer(choice approval.Choice) string {
	r.t.Helper()
	request, proposal := r.waiting()
	testkit.Must(r.t, r.Keeper.Approvals().Decide(request.ID, choice))
	return strings.Join(proposal.Details, "\n")
}

func (r *rig) find(id string) packs.Listed {
	r.t.Helper()
	found, err := r.Keeper.Packs().Find(id)
	testkit.Must(r.t, err)
	return found
}

// stored is all that the state folder has of packs.
func (r *rig) stored() map[string]string {
	return testkit.Snapshot(r.t, filepath.Join(r.State, "packs"))
}

func contains(t *testing.T, text any, parts ...string) {
	t.Helper()
	testkit.Contains(t, fmt.Sprint(text), parts...)
}

func refused(t *testing.T, err error, code refusal.Code) {
	t.Helper()
	if !refusal.Is(err, code) {
		t.Fatalf("want %s, got %v", code, err)
	}
}
