package doctor

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/hostkeep/hostkeep/internal/lib/disk"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/internal/trail"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

func (e *Examination) checkState(ctx context.Context) (usable bool) {
	folder := e.config.StateDir
	wasOpen := openToOthers(folder, 0o077)
	record, err := wiring.OpenRecord(e.config)
	if err != nil {
		e.add(Broken, "state", err.Error(), "give Hostkeep a folder of its own, with HOSTKEEP_STATE_DIR or state_dir")
		return false
	}
	defer record.Close()
	room := e.checkRoom("state", folder)
	if room == Broken {
		return false // the other checks would fail for that one cause
	}
	switch foreign := system.ForeignVolume(folder); {
	case wasOpen:
		e.add(Risky, "state", folder+" was open to other users, and is closed now", "find what changed its mode; undo copies in it may have been read")
	case foreign != "":
		e.add(Risky, "state", folder+" lies on "+foreign+", where locks and syncs may not hold", "set state_dir to a folder on a local disk")
	case room == Fine:
		e.add(Fine, "state", folder+" is yours alone", "")
	}

	e.checkOtherState()
	summary, err := record.Verify()
	switch {
	case err != nil:
		e.add(Broken, "record", err.Error(), "find out who changed it, with audit verify --against if you have a collector; to start a new chain, stop Hostkeep and move journal and audit out of the state folder")
	case summary.Gaps > 0:
		e.add(Risky, "record", "the chain holds, but says that records may be missing", "see when: hostkeep audit show --tool gap")
	default:
		e.add(Fine, "record", fmt.Sprintf("the chain holds (records: %d)", summary.Records), "")
	}
	for r := range record.Select(ctx, trail.Filter{Since: time.Now().Add(-24 * time.Hour)}) {
		if r.Tool != "" {
			e.outcomes[r.Outcome]++
		}
	}
	e.checkForwarding(ctx, record)
	return true
}

func (e *Examination) checkForwarding(ctx context.Context, record *wiring.Record) {
	forwarder, err := record.Forwarder()
	var sent trail.Progress
	if err == nil && forwarder != nil {
		sent, err = forwarder.Progress()
	}
	if err != nil {
		e.add(Broken, "forwarding", err.Error(), "correct it; docs/record.md explains each key")
	}
	if err != nil || forwarder == nil {
		return
	}
	for next, err := range trail.Select(ctx, forwarder.Journal, trail.Filter{After: sent.End}) {
		if err == nil && time.Since(next.Time) > time.Minute {
			e.add(Risky, "forwarding", "the collector lacks the records since "+next.Time.Format(time.RFC3339), "check that "+forwarder.Address+" can be reached; Hostkeep's log has the cause")
			return
		}
		break
	}
	e.add(Fine, "forwarding", fmt.Sprintf("the collector has the records up to %d", sent.Seq), "")
}

// checkRoom adds a finding if the disk that holds a folder is full or nearly so.
func (e *Examination) checkRoom(topic, folder string) Level {
	const full, tight = 1 << 20, 256 << 20
	switch free, err := disk.Free(folder); {
	case err != nil || free >= tight:
		return Fine
	case free < full:
		e.add(Broken, topic, "the disk that holds "+folder+" is full, so changes fail", "free some room on it")
		return Broken
	default:
		e.add(Risky, topic, fmt.Sprintf("the disk that holds %s has only %d MiB free", folder, free>>20), "free some room on it")
		return Risky
	}
}

// checkOtherState finds state that a packaged app and a terminal each made for themselves.
func (e *Examination) checkOtherState() {
	usual, _ := system.StateDirs()
	if len(usual) == 0 || usual[0] != e.config.StateDir {
		return
	}
	for _, other := range usual[1:] {
		if _, err := os.Stat(other); err == nil {
			e.add(Risky, "state", "there is more state in "+other+", which is not in use", "to use that instead, name it in state_dir; or remove it")
		}
	}
}
