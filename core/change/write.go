package change

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// Target is a place where a file may be put.
type Target struct {
	// Path is spelt as the folders list it.
	Path project.Path
	// SHA256 and Size describe the file that the plan so far leaves there. SHA256 is empty if it leaves none.
	SHA256 string
	Size   int64

	plan    *Plan
	at      location
	replace bool
	// edits is the plan's count when the place was checked. If that has risen, it is checked again.
	edits int
}

// File checks that a file may be put at path. One that exists is refused unless replace is set.
func (p *Plan) File(path project.Path, replace bool) (*Target, error) {
	// New content is never taken for a presentation.
	delete(p.presentations, path)
	at, err := p.locateFile(path, replace)
	if err != nil {
		return nil, err
	}
	target := &Target{Path: at.path, plan: p, at: at, replace: replace, edits: p.edits}
	if at.node == nil {
		return target, nil
	}
	target.Size = at.node.After.Size
	target.SHA256, err = at.node.After.Hash(at.path)
	return target, err
}

func (p *Plan) locateFile(path project.Path, replace bool) (location, error) {
	at, err := p.locateWritable(path, ports.RegularFile)
	if err == nil && at.node != nil {
		err = p.checkReplace(at, replace)
	}
	return at, err
}

// Read returns the bytes of the file that the plan so far leaves at the target. Check its Size first, since all is read.
func (t *Target) Read() ([]byte, error) {
	if t.at.node == nil {
		// Looking again gives a refusal with advice. If there is a file now, it has only just appeared.
		_, err := t.plan.find(t.Path)
		return nil, cmp.Or(err, delta.Conflict(t.Path))
	}
	return t.at.node.After.Read(t.Path)
}

// Put plans the file and any folders above it. A replaced file keeps its
// permissions and extended attributes; a new one gets mode.
func (t *Target) Put(content Content, mode fs.FileMode) (err error) {
	if t.edits != t.plan.edits {
		if t.at, err = t.plan.locateFile(t.Path, t.replace); err != nil {
			return err
		}
	}
	file := &delta.State{
		Kind: ports.RegularFile, Size: content.Size, SHA256: content.SHA256, Permissions: ports.Permissions{Mode: mode.Perm()},
		Open: content.Open, InMemory: content.inMemory,
	}
	// Without a hash, the owner's approval would cover any bytes of that size.
	if _, err := file.Hash(t.at.path); err != nil {
		return err
	}
	return t.plan.putFile(t.at, file)
}

func (p *Plan) putFile(at location, file *delta.State) error {
	var former *delta.State
	if at.node != nil {
		former = at.node.After
		file.Permissions = former.Permissions
	}
	if err := p.spool.Add(file, former); err != nil {
		return err
	}
	return p.put(at, file)
}

// Folder plans a folder and any folders above it. One that exists is left as it is.
func (p *Plan) Folder(path project.Path, mode fs.FileMode) error {
	_, err := p.folder(path, mode)
	return err
}

func (p *Plan) folder(path project.Path, mode fs.FileMode) (existed bool, err error) {
	if err := p.project.CheckVisible(path, ports.Directory); err != nil {
		return false, err
	}
	at, err := p.locate(path)
	if err != nil {
		return false, err
	}
	switch at.kind() {
	case ports.Directory:
		return true, nil
	case ports.Link:
		return false, p.refuseLink(at, "")
	case ports.RegularFile, ports.Special:
		return false, refusal.New(refusal.Exists, "%s is a file, so no folder can go there; choose another name", at.path)
	}
	if err := p.checkOrParent(at.path, ports.Directory); err != nil {
		return false, err
	}
	return false, p.put(at, delta.NewFolder(mode))
}

// Content is the bytes of a file that is to be written. Its hash is known beforehand, so that the owner approves those very bytes.
type Content struct {
	Size int64
	// SHA256 may be left empty, at the cost of one more reading.
	SHA256 string
	// Open may be called several times. A plan reads its files in the order in which they were put.
	Open func() (io.ReadCloser, error)

	inMemory bool
}

// Bytes is content that is already in memory. A plan that holds much of it moves the rest to disk.
func Bytes(data []byte) Content {
	sum := sha256.Sum256(data)
	return Content{Size: int64(len(data)), SHA256: hex.EncodeToString(sum[:]), Open: delta.FromMemory(data), inMemory: true}
}

// Stored is content that lies in a scratch file, which must stay open until the plan is applied.
func Stored(blob ports.Blob) (Content, error) {
	size, err := blob.Size()
	if err != nil {
		return Content{}, err
	}
	content, err := Measure(io.NewSectionReader(blob, 0, size))
	content.Open = delta.FromSection(blob, 0, size)
	return content, err
}

// Measure reads to the end, and returns content whose Open the caller still has to set.
func Measure(r io.Reader) (Content, error) {
	size, sum, err := delta.Measure(r)
	return Content{Size: size, SHA256: sum}, err
}
