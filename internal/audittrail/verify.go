package audittrail

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/ports"
)

// Summary describes a chain that holds.
type Summary struct {
	Records uint64
	// Pruned counts the records before these that the owner removed.
	Pruned uint64
	// Gaps counts the places where Hostkeep itself recorded that records may be missing.
	Gaps int
	// Witnessed counts the records that a [Witness] holds too.
	Witnessed uint64
}

// Break is the first place where a chain does not hold.
type Break struct {
	Day    string
	Line   int
	Reason string
}

func (b *Break) Error() string {
	if b.Day == "" {
		return b.Reason
	}
	return fmt.Sprintf("%s.jsonl, line %d: %s", b.Day, b.Line, b.Reason)
}

// Verify checks every record against its hash and its predecessor, and the end
// against the stored head. A witness, which may be nil, is a second opinion from
// outside the machine. Tampering is reported as a [*Break].
func Verify(journal ports.Journal, store ports.Store, witness *Witness) (Summary, error) {
	// The head comes first: whatever it names was in the journal before the reading began.
	stored, err := audit.LoadHead(store)
	headMissing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !headMissing {
		return Summary{}, err
	}
	v := verifier{stored: stored, witness: witness}
	for line, err := range journal.Lines(ports.Position{}) {
		if err == nil {
			err = v.next(line)
		}
		if err != nil {
			return v.summary, err
		}
	}
	if err := v.checkEnds(); err != nil || !headMissing || v.last.Seq == 0 {
		return v.summary, err
	}
	// The first record of all may have been written while this was reading.
	if _, err = audit.LoadHead(store); errors.Is(err, fs.ErrNotExist) {
		err = &Break{Reason: "the chain's head (audit/head.json) is missing, so a cut tail would not show"}
	}
	return v.summary, err
}

type verifier struct {
	stored  audit.Head
	witness *Witness

	summary Summary
	last    audit.Record
	// at is the day and line that were read last.
	at       Break
	firstDay string
	// prunedThrough is the highest record number that a prune event accounts for.
	prunedThrough uint64
}

func (v *verifier) next(line ports.Line) error {
	if line.End.Day != v.at.Day {
		v.at = Break{Day: line.End.Day}
	}
	v.at.Line++
	record, intact := audit.Parse(line.Text)
	if v.firstDay == "" && record.Seq > 1 {
		// Whether the chain may start here shows only later, in a prune event.
		v.summary.Pruned = record.Seq - 1
		v.last = audit.Record{Seq: v.summary.Pruned, Hash: record.Prev}
	}
	if v.firstDay == "" {
		v.firstDay = line.End.Day
	}
	v.at.Reason = v.fault(record, intact)
	if v.at.Reason != "" {
		return &v.at
	}
	v.last = record
	v.summary.Records++
	if v.witness.has(record.Seq) {
		v.summary.Witnessed++
	}
	switch record.Event {
	case audit.EventGap:
		v.summary.Gaps++
	case eventPrune:
		through, _ := strconv.ParseUint(record.Ref, 10, 64) // a malformed number counts as zero
		v.prunedThrough = max(v.prunedThrough, through)
	}
	return nil
}

// fault says why a record cannot follow the last one, or returns "".
func (v *verifier) fault(record audit.Record, intact bool) string {
	switch {
	case !intact:
		return "the line does not match its hash"
	case record.Seq != v.last.Seq+1:
		return fmt.Sprintf("record %d stands where record %d belongs; records or days were removed or reordered",
			record.Seq, v.last.Seq+1)
	case record.Prev != v.last.Hash:
		return "the record does not follow the one before it"
	case record.Seq == v.stored.Seq && record.Hash != v.stored.Hash:
		return "the record is not the one that the chain's head names"
	case v.witness.contradicts(record.Seq, record.Hash), v.witness.contradicts(record.Seq-1, record.Prev):
		return "the collector was sent another record in this place, so the journal was rewritten"
	}
	return ""
}

// checkEnds looks for records that were cut off the journal's start or end.
func (v *verifier) checkEnds() error {
	atStart := func(format string, args ...any) error { return &Break{v.firstDay, 1, fmt.Sprintf(format, args...)} }
	atEnd := func(format string, args ...any) error {
		return &Break{v.at.Day, v.at.Line + 1, fmt.Sprintf(format, args...)}
	}
	switch {
	case v.summary.Pruned > v.prunedThrough:
		return atStart("the journal starts at record %d; those before it were removed, and not by pruning", v.summary.Pruned+1)
	case v.last.Seq < v.stored.Seq:
		if v.at.Day != v.stored.End.Day {
			v.at = Break{Day: v.stored.End.Day}
		}
		return atEnd("the journal ends at record %d, but %d were written", v.last.Seq, v.stored.Seq)
	case v.witness == nil:
	case v.last.Seq < v.witness.newest:
		return atEnd("the journal ends at record %d, but the collector has record %d", v.last.Seq, v.witness.newest)
	case v.summary.Witnessed == 0:
		return atStart("the journal starts after the collector's copy ends, so the copy vouches for nothing; use a newer one")
	}
	return nil
}
