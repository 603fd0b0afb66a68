package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/internal/audittrail"
	"github.com/hostkeep/hostkeep/internal/lib/disk"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

func (e *Examination) checkState(ctx context.Context) (usable bool) {
	folder := e.config.StateDir
	wasOpen := openToOthers(folder, 0o077)
	state, err := wiring.OpenState(e.config)
	if err != nil {
		e.fail("state", err.Error(), "give Hostkeep a folder of its own, with HOSTKEEP_STATE_DIR or state_dir")
		return false
	}
	defer state.Close()
	room := e.checkRoom("state", folder)
	if room == Broken {
		return false // the other checks would fail for that one cause
	}
	switch foreign := system.ForeignVolume(folder); {
	case wasOpen:
		e.warn("state", folder+" was open to other users, and is closed now",
			"find what changed its mode; undo copies in it may have been read")
	case foreign != "":
		e.warn("state", folder+" lies on "+foreign+", where locks and syncs may not hold",
			"set state_dir to a folder on a local disk")
	case room == Fine:
		e.ok("state", folder+" is yours alone")
	}

	e.checkOtherState()
	e.checkRecord(ctx, state)
	e.checkForwarding(ctx, state)
	return true
}

func (e *Examination) checkRecord(ctx context.Context, state *wiring.State) {
	summary, err := audittrail.Verify(state.Journal, state.Store, nil)
	switch {
	case err != nil:
		e.fail("record", err.Error(), "find out who changed it, with audit verify --against if you have a collector; "+
			"to start a new chain, stop Hostkeep and move journal and audit out of the state folder")
	case summary.Gaps > 0:
		e.warn("record", "the chain holds, but says that records may be missing", "see when: hostkeep audit show --tool gap")
	default:
		e.ok("record", fmt.Sprintf("the chain holds (records: %d)", summary.Records))
	}
	for r := range audittrail.Select(ctx, state.Journal, audittrail.Filter{Since: time.Now().Add(-24 * time.Hour)}) {
		// The counts may be shared and an outcome comes from a file, so one that is not a plain word is left out.
		if r.Tool != "" && strings.Trim(r.Outcome, "abcdefghijklmnopqrstuvwxyz_") == "" {
			e.outcomes[r.Outcome]++
		}
	}
}

func (e *Examination) checkForwarding(ctx context.Context, state *wiring.State) {
	forwarder, err := state.Forwarder()
	var sent audittrail.Progress
	if err == nil && forwarder != nil {
		sent, err = forwarder.Progress()
	}
	if err != nil {
		e.fail("forwarding", err.Error(), "correct it; docs/record.md explains each key")
	}
	if err != nil || forwarder == nil {
		return
	}
	for next, err := range audittrail.Select(ctx, forwarder.Journal, audittrail.Filter{After: sent.End}) {
		if err == nil && time.Since(next.Time) > time.Minute {
			e.warn("forwarding", "the collector lacks the records since "+next.Time.Format(time.RFC3339),
				"check that "+forwarder.Address+" can be reached; Hostkeep's log has the cause")
			return
		}
		break
	}
	e.ok("forwarding", fmt.Sprintf("the collector has the records up to %d", sent.Seq))
}

// checkRoom adds a finding if the disk that holds a folder is full or nearly so.
func (e *Examination) checkRoom(topic, folder string) Level {
	const full, tight = 1 << 20, 256 << 20
	switch free, err := disk.Free(folder); {
	case err != nil || free >= tight:
		return Fine
	case free < full:
		e.fail(topic, "the disk that holds "+folder+" is full, so changes fail", "free some room on it")
		return Broken
	default:
		e.warn(topic, fmt.Sprintf("the disk that holds %s has only %d MiB free", folder, free>>20), "free some room on it")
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
		if system.Exists(other) {
			e.warn("state", "there is more state in "+other+", which is not in use",
				"to use that instead, name it in state_dir; or remove it")
		}
	}
}
