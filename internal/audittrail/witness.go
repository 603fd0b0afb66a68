package audittrail

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"

	"github.com/hostkeep/hostkeep/core/audit"
)

// Witness is what a collector received, which whoever controls this machine cannot rewrite.
type Witness struct {
	// hashes holds the zero hash for a number under which the collector has two different records.
	hashes map[uint64][sha256.Size]byte
	newest uint64
}

// ReadWitness finds the records in a collector's file, whatever it wrote around
// them. Other lines, repeats and lines that an outage tore are passed over.
func ReadWitness(file io.Reader) (*Witness, error) {
	w := &Witness{hashes: map[uint64][sha256.Size]byte{}}
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 256<<10), 16<<20)
	for lines.Scan() {
		start, end := bytes.Index(lines.Bytes(), []byte(`{"v":`)), bytes.LastIndexByte(lines.Bytes(), '}')
		if start < 0 || end < start {
			continue
		}
		if record, intact := audit.Parse(lines.Bytes()[start : end+1]); intact {
			hash := rawHash(record.Hash)
			if w.contradicts(record.Seq, record.Hash) {
				clear(hash[:])
			}
			w.hashes[record.Seq] = hash
			w.newest = max(w.newest, record.Seq)
		}
	}
	if lines.Err() == nil && len(w.hashes) == 0 {
		return nil, errors.New("it holds no records; it must be plain text, with each message on a line as it was sent")
	}
	return w, lines.Err()
}

func rawHash(text string) (hash [sha256.Size]byte) {
	raw, _ := hex.DecodeString(text) // a malformed hash then matches no other
	copy(hash[:], raw)
	return hash
}

func (w *Witness) has(seq uint64) bool {
	if w == nil {
		return false
	}
	_, found := w.hashes[seq]
	return found
}

func (w *Witness) contradicts(seq uint64, hash string) bool {
	return w.has(seq) && w.hashes[seq] != rawHash(hash)
}
