package safegit

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"slices"
)

// mostLooseObjects is the number above which git's own fetch keeps objects as a pack.
const mostLooseObjects = 100

// writing lets a run change some folders of the repository, durably. It then sees only the repository's own objects.
func (c *Command) writing(folders ...string) *Command {
	if box := c.run.Sandbox; box != nil {
		box.Writes = append(box.Writes, slices.Compact(folders)...)
	}
	c.withEnv("GIT_OBJECT_DIRECTORY=" + c.repository.CommonDir.join("objects"))
	return c.WithSettings("core.compression=1", "core.fsync=committed,reference,index,pack-metadata", "core.fsyncMethod=batch")
}

// StoreCommit copies a commit from the scratch folder into the repository, with the objects that the repository lacks.
func (r *Repository) StoreCommit(ctx context.Context, commit, parent string) error {
	pack, err := r.call.Scratch()
	if err != nil {
		return err
	}
	revisions := []string{commit}
	if parent != "" {
		revisions = append(revisions, "^"+parent)
	}
	packing := r.OnObjects("pack-objects", "--quiet", "--revs", "--local", "--window=0", "--no-reuse-object", "--compression=1", "--stdout")
	if err := packing.WithInput(revisions, "\n").Stream(ctx, pack); err != nil {
		return err
	}
	var header [12]byte // It ends with the number of objects.
	_, headerErr := pack.ReadAt(header[:], 0)
	size, err := pack.Size()
	if err = cmp.Or(err, headerErr, r.CheckUnmoved()); err != nil {
		return err
	}
	arguments := []string{"unpack-objects", "-q"}
	if binary.BigEndian.Uint32(header[8:]) > mostLooseObjects {
		arguments = []string{"index-pack", "--stdin"}
	}
	storing := r.OnRefs(arguments...).writing(r.CommonDir.join("objects"))
	storing.run.Stdin = io.NewSectionReader(pack, 0, size)
	return storing.Stream(ctx, nil)
}

// UpdateIndex is a run of git update-index on the owner's index. It has the work tree,
// which git needs to notice files that changed in the second in which the index was last written.
func (r *Repository) UpdateIndex(arguments ...string) *Command {
	return r.OnWorkTree(append([]string{"update-index"}, arguments...)...).writing(r.GitDir.path)
}

// UpdateBranch is a run that moves a branch or HEAD, and enters that in the reflog under the committer's name.
func (r *Repository) UpdateBranch(name, email string, arguments ...string) *Command {
	c := r.OnRefs(arguments...).writing(r.GitDir.path, r.CommonDir.path)
	return c.withEnv("GIT_COMMITTER_NAME="+name, "GIT_COMMITTER_EMAIL="+email)
}

// SetRef points a ref that is no branch at a commit.
func (r *Repository) SetRef(ctx context.Context, ref, commit string) error {
	store := r.CommonDir.join("refs")
	if r.Reftable {
		store = r.CommonDir.join("reftable")
	}
	return r.OnRefs("update-ref", "--no-deref", ref, commit).writing(store).Stream(ctx, nil)
}
