package porttest

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/ports"
)

// Store checks a [ports.Store]. Each test gets a new folder, and every call of
// open with that folder stands for one more process that uses the same store.
func Store(t *testing.T, open func(t *testing.T, folder string) ports.Store) {
	for name, test := range map[string]func(t *testing.T, a, b ports.Store){
		"KeepsValuesInGroups":     keepsValuesInGroups,
		"DraftsAreReadAsTheyGrow": draftsAreReadAsTheyGrow,
		"PutIsNeverSeenHalfDone":  putIsNeverSeenHalfDone,
		"LocksExcludeAndShare":    locksExcludeAndShare,
		"GroupsAreFolders":        groupsAreFolders,
		"NoKeyLeadsOutOfTheStore": noKeyLeadsOut,
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			test(t, open(t, folder), open(t, folder))
		})
	}
}

func keepsValuesInGroups(t *testing.T, a, b ports.Store) {
	_, err := a.Get("none")
	wantError(t, "a missing key", err, fs.ErrNotExist)
	succeed(t, a.Put("group/deep/b", []byte("old")))
	succeed(t, a.Put("group/deep/b", []byte("newer")))
	succeed(t, a.Put("elsewhere", nil))
	succeed(t, b.Rename("elsewhere", "group/deep/a"))
	succeed(t, b.Sync("group/deep"))
	if value, err := b.Get("group/deep/b"); string(value) != "newer" {
		t.Errorf("got %q, %v", value, err)
	}
	if items, err := b.List("group/deep"); len(items) != 2 || items[0].Name != "a" || items[1].Size != 5 || items[1].Modified.IsZero() {
		t.Errorf("listed %v, %v", items, err)
	}
	succeed(t, a.Delete("group"))
	succeed(t, a.Delete("group"))
	if items, err := b.List("group/deep"); len(items) != 0 || err != nil {
		t.Errorf("a deleted group listed %v, %v", items, err)
	}
}

func draftsAreReadAsTheyGrow(t *testing.T, a, b ports.Store) {
	draft, err := a.Create("logs/one")
	succeed(t, err)
	defer draft.Close()
	_, err = b.Create("logs/one")
	wantError(t, "creating it again", err, fs.ErrExist)
	blob, err := b.Open("logs/one")
	succeed(t, err)
	defer blob.Close()
	_, err = draft.Write([]byte("abc"))
	succeed(t, errors.Join(err, draft.Sync()))
	for _, reader := range []ports.Blob{draft, blob} {
		last := make([]byte, 2)
		_, err = reader.ReadAt(last, 1)
		if size, _ := reader.Size(); size != 3 || string(last) != "bc" {
			t.Errorf("read %q of %d bytes, %v", last, size, err)
		}
	}
}

func putIsNeverSeenHalfDone(t *testing.T, a, b ports.Store) {
	value := func(n int) []byte { return []byte(strings.Repeat(string(rune('a'+n)), 50_000)) }
	succeed(t, a.Put("key", value(0)))
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for n := range 20 {
			if err := a.Put("key", value(n)); err != nil {
				t.Error(err)
			}
		}
	})
	for range 100 {
		got, err := b.Get("key")
		if err != nil || len(got) == 0 || string(got) != string(value(int(got[0]-'a'))) {
			t.Fatalf("read %d bytes that are no whole value, %v", len(got), err)
		}
	}
}

func locksExcludeAndShare(t *testing.T, a, b ports.Store) {
	within := func(wait time.Duration, store ports.Store, mode ports.LockMode) (func(), error) {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		defer cancel()
		return store.Lock(ctx, "locks/one", mode)
	}
	first, err := within(0, a, ports.Shared)
	succeed(t, err)
	second, err := within(0, b, ports.Shared)
	succeed(t, err)
	second()
	for _, store := range []ports.Store{a, b} {
		if _, err := within(10*time.Millisecond, store, ports.Exclusive); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("a held lock gave %v", err)
		}
	}
	time.AfterFunc(10*time.Millisecond, first)
	only, err := within(time.Minute, b, ports.Exclusive)
	succeed(t, err)
	defer only()
	if _, err := within(0, a, ports.Shared); err == nil {
		t.Error("an exclusive lock was shared")
	}
}

func groupsAreFolders(t *testing.T, a, b ports.Store) {
	local, able := a.(ports.FolderStore)
	if !able {
		t.Skip("the store's groups are not folders")
	}
	folder, err := local.Folder("group/deep")
	succeed(t, err)
	succeed(t, os.MkdirAll(filepath.Join(folder, "tree", "inner"), 0o700))
	if names, err := local.Names("group/deep"); !slices.Equal(names, []string{"tree"}) {
		t.Errorf("listed %v, %v", names, err)
	}
	succeed(t, b.Delete("group/deep/tree"))
	for _, group := range []string{"group/deep", "missing"} {
		if names, err := local.Names(group); len(names) != 0 || err != nil {
			t.Errorf("%s listed %v, %v", group, names, err)
		}
	}
	if _, err := local.Folder("../beside"); err == nil {
		t.Error("../beside was taken as a group")
	}
}

func noKeyLeadsOut(t *testing.T, a, _ ports.Store) {
	for _, key := range []string{"../beside", "group/../../beside"} {
		if a.Put(key, nil) == nil {
			t.Errorf("%s was taken as a key", key)
		}
	}
}
