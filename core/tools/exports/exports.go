// Package exports hands a project's file to a person, through a link that works once.
// The tool makes the links, and adapters/http serves them.
package exports

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"io"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
)

// Scope is what a client needs for export_file.
const Scope core.Scope = "exports"

const (
	// Route is the part of a link between the server's address and the token.
	Route = "/exports/"
	// lifetime is how long a link waits to be used.
	lifetime = 10 * time.Minute
	// maxLinks is how many unused links one client may have.
	maxLinks = 100
	// eventDownload records the use of a link. Its Ref is that of the call that made the link.
	eventDownload = "download"

	toolName = "export_file"
)

// errNoLink does not say why, since anyone may be asking.
var errNoLink = refusal.New(refusal.NotFound, "this link is wrong, was used already, or has expired; ask for a new one")

// Links are the links that wait to be used. They live in memory only, and end with
// the process. They are safe for concurrent use.
type Links struct {
	log *audit.Log
	now func() time.Time

	mu sync.Mutex
	// waiting is keyed by a token's hash, so that the time of a lookup says nothing of any token.
	waiting map[[sha256.Size]byte]link
}

// NewLinks returns an empty set of links. Each download is recorded in log.
// Pass the keeper's [core.Keeper.Log] and [core.Keeper.Now].
func NewLinks(log *audit.Log, now func() time.Time) *Links {
	return &Links{log: log, now: now, waiting: map[[sha256.Size]byte]link{}}
}

// link holds no handle: the file is looked for again, under all the rules, when it is fetched.
type link struct {
	id      string
	client  core.Client
	project string
	current func(context.Context) (*project.Project, error)
	path    project.Path
	expires time.Time
}

func (l link) open(ctx context.Context) (*project.File, error) {
	in, err := l.current(ctx)
	if err != nil {
		return nil, err
	}
	return in.Open(l.path)
}

func (l *Links) expired(link link) bool { return !l.now().Before(link.expires) }

type arguments struct {
	Path string `arg:"path,required" help:"File to hand over."`
}

// Tool returns export_file. It is offered only to clients that came over HTTP.
func (l *Links) Tool() core.Tool {
	return core.Actor(core.Spec{
		Name: toolName, Scope: Scope,
		Description: "Make a download link to a file, to give to the user. It works once, for ten minutes; " +
			"opening it yourself uses it up.",
		Offered: func(client core.Client, _ []*project.Project) bool { return client.ServerURL != "" },
	}, l.prepare)
}

func (l *Links) prepare(_ context.Context, call *core.Call, args arguments) (core.Action, error) {
	path, err := call.Path(args.Path)
	if err != nil {
		return core.Action{}, err
	}
	file, err := call.Project.Open(path)
	if err != nil {
		return core.Action{}, err
	}
	defer file.Close()
	size, id := file.Info().Size, state.NewID()
	call.Concerns("", id)
	return core.Action{Run: func(context.Context) (core.Answer, error) {
		token, expires := rand.Text(), l.now().Add(lifetime)
		err := l.add(token, link{id, call.Client, call.Project.Name(), call.Later(), path, expires})
		return core.Answer{}.With("url", call.Client.ServerURL+Route+token).
			With("size", strconv.FormatInt(size, 10)).With("expires", expires.UTC().Format(time.RFC3339)), err
	}}, nil
}

func (l *Links) add(token string, added link) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.waiting, func(_ [sha256.Size]byte, other link) bool { return l.expired(other) })
	held := 0
	for _, other := range l.waiting {
		if other.client.Name == added.client.Name {
			held++
		}
	}
	if held >= maxLinks {
		return refusal.New(refusal.Busy,
			"you have %d unused links, which is the limit; wait for some to expire, or export one archive", maxLinks)
	}
	l.waiting[sha256.Sum256([]byte(token))] = added
	return nil
}

func (l *Links) find(token string, spend bool) (link, error) {
	key := sha256.Sum256([]byte(token))
	l.mu.Lock()
	found, known := l.waiting[key]
	if spend {
		delete(l.waiting, key)
	}
	l.mu.Unlock()
	if !known || l.expired(found) || found.client.CheckKey() != nil {
		return link{}, errNoLink
	}
	return found, nil
}

// Peek returns the name of a link's file, and leaves the link unspent.
func (l *Links) Peek(token string) (name string, err error) {
	found, err := l.find(token, false)
	_, name = found.path.Split()
	return name, err
}

// Download is a file that is being fetched. Reading fails once the key that made the link has ended.
type Download struct {
	io.Reader
	Name string
	Size int64

	file *project.File
	stop context.CancelFunc
}

// Close closes the file.
func (d *Download) Close() error {
	d.stop()
	return d.file.Close()
}

// Open spends a link, and records that on disk before a byte can be read. It refuses with not_found
// if the link does not work, and with conflict if the link's file can no longer be read.
func (l *Links) Open(ctx context.Context, token string) (*Download, error) {
	spent, err := l.find(token, true)
	if err != nil {
		return nil, err
	}
	event := audit.Record{
		Client: spent.client.Name, Event: eventDownload, Outcome: audit.OK, For: toolName,
		Project: spent.project, Ref: spent.id, Used: []audit.Use{{Path: spent.path}},
	}
	file, err := spent.open(ctx)
	if err != nil {
		event.Outcome = string(refusal.From(err).Code)
		l.log.Append(event)
		// The usual message may name other files, which whoever holds a link must not learn of.
		return nil, refusal.New(refusal.Conflict, "the file is no longer there as it was; ask for a new link")
	}
	if l.log.Commit(event) != nil {
		_ = file.Close()
		_ = l.add(token, spent) // at worst the link stays spent
		return nil, refusal.New(refusal.JournalUnavailable, "the download cannot be recorded just now; try this link again")
	}
	ctx, stop := spent.client.UntilRevoked(ctx)
	_, name := spent.path.Split()
	size := file.Info().Size
	return &Download{ctxio.Reader(ctx, io.NewSectionReader(file, 0, size)), name, size, file, stop}, nil
}
