package sqlite_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/hostkeep/hostkeep/adapters/sqlite"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/conformance/sqlfixture"
	"github.com/hostkeep/hostkeep/ports"
)

// In the bank, every commit leaves the balances adding up to zero, and each account has a page of its own.
const (
	accounts = 60
	bank     = `create table account(id integer primary key, balance, filler); create table clock(tick); insert into clock values (0);
		insert into account select value, 0, zeroblob(3000) from generate_series(1, 60);`
	audit = "select sum(balance), count(*), (select tick from clock) from account"
)

func transfer(from, to int) string {
	return fmt.Sprintf(`begin; update account set balance = balance - 7 where id = %d;
		update account set balance = balance + 7 where id = %d; update clock set tick = tick + 1; commit;`, from, to)
}

// writingStyles are the ways in which programs keep a database: what they run once, and after some commits.
var writingStyles = map[string]struct{ setUp, after string }{
	"wal":           {"pragma journal_mode = wal; pragma wal_autocheckpoint = 20;", ""},
	"wal passive":   {"pragma journal_mode = wal;", "pragma wal_checkpoint"},
	"wal truncated": {"pragma journal_mode = wal;", "pragma wal_checkpoint(truncate)"},
	"wal reopened":  {"pragma journal_mode = wal;", "reopen"},
	"delete":        {"", ""},
	"truncate":      {"pragma journal_mode = truncate;", ""},
	"persist":       {"pragma journal_mode = persist;", ""},
	"exclusive":     {"pragma locking_mode = exclusive;", ""},
}

type writer struct {
	path, after string
	conn        *sqlite3.Conn
}

func (w *writer) commit(from, to int, tidy bool) error {
	err := w.conn.Exec(transfer(from, to))
	switch {
	case err != nil || !tidy:
		return err
	case w.after != "reopen":
		return w.conn.Exec(w.after)
	}
	if err = w.conn.Close(); err == nil {
		w.conn, err = sqlite3.Open("file:" + filepath.ToSlash(w.path) + "?_pragma=synchronous(off)")
	}
	return err
}

func newWriter(t *testing.T, setUp, after string) *writer {
	if fixture.UnderWine() && strings.Contains(setUp, "= wal") {
		t.Skip("Wine cannot map the shared memory that a writer with a log needs")
	}
	w := &writer{path: filepath.Join(t.TempDir(), "app.db"), after: after}
	w.conn = program(t, w.path, setUp+bank)
	t.Cleanup(func() { _ = w.conn.Close() })
	return w
}

func TestABusyWriterNeverShowsHalfACommitOrAnOldOne(t *testing.T) {
	rounds := 25
	if testing.Short() || fixture.UnderWine() {
		rounds = 3
	}
	for name, style := range writingStyles {
		t.Run(name, func(t *testing.T) {
			if fixture.UnderWine() && name == "delete" {
				t.Skip("Wine keeps a deleted journal's name taken while it is being read")
			}
			w := newWriter(t, style.setUp, style.after)
			var committed, waiting atomic.Int64
			var running sync.WaitGroup
			ctx, stop := context.WithCancel(t.Context())
			defer running.Wait()
			defer stop()
			running.Go(func() {
				random := rand.New(rand.NewPCG(1, 2))
				for n := 1; ctx.Err() == nil; n++ {
					if err := w.commit(1+random.IntN(accounts), 1+random.IntN(accounts), n%3 == 0); err != nil {
						t.Errorf("the writer was disturbed: %v", err)
						return
					}
					committed.Add(1)
					// The pauses between bursts double until a reading gets through, however slow the machine is.
					if n%5 == 0 {
						time.Sleep(10 * time.Microsecond << min(waiting.Add(1), 16))
					}
				}
			})
			// It counts only as a race once many readings have overlapped a commit.
			for overlapped := 0; overlapped < rounds && !t.Failed(); {
				before := committed.Load()
				got := ask(t, sqlfixture.DatabaseAt(w.path), audit)
				waiting.Store(waiting.Load() / 2)
				rest, balanced := strings.CutPrefix(got, "0,60,")
				if tick, _ := strconv.ParseInt(rest, 10, 64); !balanced || tick < before {
					t.Fatalf("after %d commits, the sum, count and clock were %s", before, got)
				}
				if committed.Load() > before {
					overlapped++
				}
			}
		})
	}
}

// interrupted calls before ahead of each read of the main file, and hides that file's times, as a coarse clock would.
type interrupted struct {
	ports.File
	before func()
}

func (f interrupted) ReadAt(p []byte, offset int64) (int, error) {
	f.before()
	return f.File.ReadAt(p, offset)
}

func (f interrupted) Info() ports.Info {
	info := f.File.Info()
	info.Modified = time.Time{}
	return info
}

func interrupting(path string, before func()) ports.Database {
	return func(suffix string) (ports.File, error) {
		file, err := sqlfixture.DatabaseAt(path)(suffix)
		if err != nil || suffix != "" {
			return file, err
		}
		return interrupted{file, before}, nil
	}
}

func TestACommitInTheMiddleOfAReadingIsNotMixedIn(t *testing.T) {
	for name, style := range writingStyles {
		t.Run(name, func(t *testing.T) {
			w := newWriter(t, style.setUp, style.after)
			// After one commit and its checkpoint the log is still the same; after several it has started over.
			for _, c := range [][2]int{{1, 8}, {2, 8}, {3, 8}, {10, 8}, {55, 8}, {2, 1}, {10, 1}, {55, 1}} {
				moment, commits := c[0], c[1]
				// Whatever the style, start from a main file that holds everything.
				if err := errors.Join(w.conn.Exec("pragma wal_checkpoint(restart)"), w.commit(2, 3, w.after == "reopen")); err != nil {
					t.Fatal(err)
				}
				reads := 0
				got := ask(t, interrupting(w.path, func() {
					if reads++; reads == moment {
						for range commits {
							if err := w.commit(1, accounts, true); err != nil {
								t.Error(err)
							}
						}
					}
				}), audit)
				if reads < moment || !strings.HasPrefix(got, "0,60,") {
					t.Errorf("with commits at read %d of %d: %s", moment, reads, got)
				}
			}
		})
	}
}

func TestALogThatKeepsGrowingDoesNotStarveTheReader(t *testing.T) {
	w := newWriter(t, "pragma journal_mode = wal; pragma wal_autocheckpoint = 0;", "")
	if err := errors.Join(w.conn.Exec("pragma wal_checkpoint(restart)"), w.commit(1, 2, false)); err != nil {
		t.Fatal(err)
	}
	next := 0
	got := ask(t, interrupting(w.path, func() {
		next++
		if err := w.commit(1+next%accounts, 1+next*7%accounts, false); err != nil {
			t.Error(err)
		}
	}), audit)
	if !strings.HasPrefix(got, "0,60,") {
		t.Errorf("got %s", got)
	}
}

func TestAWriterThatNeverPausesIsReported(t *testing.T) {
	w := newWriter(t, "", "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reads := 0
	database := interrupting(w.path, func() {
		if err := w.commit(1, 2, false); err != nil {
			t.Error(err)
		}
		if reads++; reads == 400 {
			cancel()
		}
	})
	if _, err := sqlite.New(t.TempDir()).QueryDatabase(ctx, database, sqlfixture.Query(audit)); !errors.Is(err, ports.ErrUnsettled) {
		t.Errorf("got %v", err)
	}
}

func TestAnUnfinishedTransactionIsLeftOut(t *testing.T) {
	for _, setUp := range []string{"", "pragma synchronous = full;", "pragma page_size = 65536;", "pragma journal_mode = wal;"} {
		t.Run(setUp, func(t *testing.T) {
			w := newWriter(t, setUp, "")
			// The tiny cache makes SQLite write uncommitted pages out.
			err := w.conn.Exec(transfer(1, 2) + `pragma cache_size = 1; pragma cache_spill = 1; begin; update account set balance = 1000;
				insert into account select value, 1, zeroblob(3000) from generate_series(100, 300)`)
			if err != nil {
				t.Fatal(err)
			}
			// What a crash would leave now.
			crashed, spilled := filepath.Join(t.TempDir(), "app.db"), 0
			for _, suffix := range []string{"", "-wal", "-journal"} {
				if content, err := os.ReadFile(w.path + suffix); err == nil {
					spilled = max(spilled, len(content))
					if err := os.WriteFile(crashed+suffix, content, 0o600); err != nil {
						t.Fatal(err)
					}
				}
			}
			if spilled < 2*accounts*4096 {
				t.Fatalf("the transaction stayed in memory: %d bytes", spilled)
			}
			for _, path := range []string{w.path, crashed} {
				if got := ask(t, sqlfixture.DatabaseAt(path), audit) + ask(t, sqlfixture.DatabaseAt(path), "pragma integrity_check"); got != "0,60,1ok" {
					t.Errorf("got %s", got)
				}
			}
		})
	}
}

func FuzzLogAndJournal(f *testing.F) {
	folder := f.TempDir()
	files := map[string][]byte{}
	for suffix, script := range map[string]string{
		"-wal":     "pragma locking_mode = exclusive; pragma journal_mode = wal; insert into t values (2)",
		"-journal": "pragma synchronous = off; begin; insert into t values (2)",
	} {
		path := filepath.Join(folder, "seed"+suffix+".db")
		conn, err := sqlite3.Open(path)
		if err != nil {
			f.Fatal(err)
		}
		err = conn.Exec("pragma page_size = 512; create table t(a); insert into t values (1);" + script)
		files[""], _ = os.ReadFile(path)
		files[suffix], _ = os.ReadFile(path + suffix)
		if err := errors.Join(err, conn.Close()); err != nil || len(files[suffix]) == 0 {
			f.Fatal(suffix, err)
		}
		f.Add(files[""], files[suffix], suffix == "-wal")
	}
	f.Fuzz(func(t *testing.T, main, sibling []byte, isLog bool) {
		path := filepath.Join(t.TempDir(), "app.db")
		suffix := map[bool]string{true: "-wal", false: "-journal"}[isLog]
		if err := errors.Join(os.WriteFile(path, main, 0o600), os.WriteFile(path+suffix, sibling, 0o600)); err != nil {
			t.Fatal(err)
		}
		_, err := sqlite.New(t.TempDir()).QueryDatabase(t.Context(), sqlfixture.DatabaseAt(path), sqlfixture.Query("select * from t"))
		if _, fault := errors.AsType[*ports.SQLError](err); err != nil && !fault && !errors.Is(err, ports.ErrDamaged) && !errors.Is(err, ports.ErrSQLMemory) {
			t.Error(err)
		}
	})
}
