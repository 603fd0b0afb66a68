package git

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/tools/git/internal/objects"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/safegit"
)

// New objects go to the scratch folder. The repository gets them only from [safegit.Repository.StoreCommit].

// addObject returns the id of a new object, which git can read from the next [repo.flushObjects] on.
func (r *repo) addObject(kind objects.Kind, content io.Reader, size int64) (string, error) {
	if r.pack == nil {
		file, err := r.call.Scratch()
		if err != nil {
			return "", err
		}
		r.pack = objects.NewPack(r.Format, file)
	}
	return r.pack.Add(kind, content, size)
}

func (r *repo) addBytes(kind objects.Kind, content []byte) (string, error) {
	return r.addObject(kind, bytes.NewReader(content), int64(len(content)))
}

func (r *repo) flushObjects() error {
	pack := r.pack
	if pack == nil {
		return nil
	}
	r.pack = nil
	return r.Scratch.PutPack(pack)
}

// addTree adds the tree of one folder, and those below it. The files are in the order
// of their paths, which is git's, and each path starts with the folder, which ends in "/" unless it is the top.
func (r *repo) addTree(folder string, files []file) (id string, err error) {
	var tree []byte
	for len(files) > 0 {
		name, _, isFolder := strings.Cut(string(files[0].path[len(folder):]), "/")
		v, count := files[0].version, 1
		if isFolder {
			below := folder + name + "/"
			for count < len(files) && strings.HasPrefix(string(files[count].path), below) {
				count++
			}
			v.mode = modeFolder
			if v.id, err = r.addTree(below, files[:count]); err != nil {
				return "", err
			}
		}
		tree = fmt.Appendf(tree, "%s %s\x00", strings.TrimPrefix(v.mode, "0"), name)
		if tree, err = hex.AppendDecode(tree, []byte(v.id)); err != nil {
			return "", err
		}
		files = files[count:]
	}
	return r.addBytes(objects.Tree, tree)
}

// person is an author or a committer.
type person struct{ name, email string }

var hostkeep = person{"Hostkeep", "hostkeep@localhost"}

// signatures are the author and committer lines of a commit that is made now.
func (r *repo) signatures(author, committer person) string {
	now := r.call.Now()
	when := fmt.Sprintf("%d %s", now.Unix(), now.Format("-0700"))
	return fmt.Sprintf("author %s <%s> %s\ncommitter %s <%s> %s\n", author.name, author.email, when, committer.name, committer.email, when)
}

// newCommit is a commit that may go into the repository.
type newCommit struct {
	message, parent string
	// author and committer are Hostkeep unless they are set.
	author, committer person
	files             []file
	// onParent lays the files over the parent's tree, where an absent one deletes. Otherwise they are the whole tree.
	onParent bool
}

// makeCommit has git make the commit in the scratch folder, and returns its id.
func (r *repo) makeCommit(ctx context.Context, c newCommit) (string, error) {
	if err := r.flushObjects(); err != nil {
		return "", err
	}
	signatures := r.signatures(cmp.Or(c.author, hostkeep), cmp.Or(c.committer, hostkeep))
	script := []string{fmt.Sprintf("commit refs/new\nmark :1\n%sdata %d\n%s", signatures, len(c.message), c.message)}
	if c.parent != "" {
		script = append(script, "from "+c.parent)
	}
	if !c.onParent {
		script = append(script, "deleteall")
	}
	// Deletions go first, since a file may take the place of a folder.
	var additions []string
	for _, f := range c.files {
		if name := safegit.Quote(string(r.inRepository(f.path))); f.exists() {
			additions = append(additions, "M "+f.mode+" "+f.id+" "+name)
		} else {
			script = append(script, "D "+name)
		}
	}
	script = slices.Concat(script, additions, []string{"\nreset refs/new\n\nget-mark :1"})
	// With ignorecase, two names that differ in case alone would become one.
	command := r.OnObjects("fast-import", "--quiet", "--depth=0").WithSettings("core.ignorecase=false")
	listed, err := command.WithInput(script, "\n").Output(ctx)
	id := strings.TrimSpace(listed)
	if err == nil && id == "" {
		err = r.Failure("fast-import")
	}
	return id, err
}
