// Package audit writes the record: one content-free line per call, each bound to
// the one before by a SHA-256 hash.
//
// Read record.go for a line's form, log.go and head.go for how processes append to
// one chain, digest.go for how paths are disguised, and recover.go for what follows a crash.
package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"
)

const formatVersion = 1

// KeyMark separates the name from the key's id in the name of a client that has a key: NAME#ID.
const KeyMark = "#"

// Record is one line of the journal. Every text in it is a name that the owner
// or Hostkeep defined; nothing that a client wrote belongs here.
type Record struct {
	Version int       `json:"v"`
	Seq     uint64    `json:"seq"`
	Time    time.Time `json:"time"`
	Client  string    `json:"client"`
	// Key is the id of the client's key. The log takes it from a Client of the form NAME#ID.
	Key string `json:"key,omitempty"`
	// A call has a Tool, and anything else an Event.
	Tool  string `json:"tool,omitempty"`
	Event string `json:"event,omitempty"`
	// Outcome is [OK], [Interrupted] or a refusal's code.
	Outcome string `json:"outcome"`
	Project string `json:"project,omitempty"`
	// For is the tool that an event concerns.
	For string `json:"for,omitempty"`
	// Subject names the task or pack concerned.
	Subject string `json:"subject,omitempty"`
	// Ref is the id of the change, job or approval concerned.
	Ref string `json:"ref,omitempty"`
	// ExitCode is that of the program which the call or job saw end.
	ExitCode *int `json:"exit_code,omitempty"`
	// Count is the number of attempts, for an event that sums up several.
	Count int `json:"count,omitempty"`
	// Intent pairs an intent with the record of its call.
	Intent string `json:"intent,omitempty"`
	// Process is the Hostkeep process that holds an intent, or that crashed.
	Process string `json:"process,omitempty"`
	// Paths are keyed digests, which the log makes from Used.
	Paths  []string `json:"paths,omitempty"`
	Used   []Use    `json:"-"`
	Millis int64    `json:"ms,omitempty"`
	Prev   string   `json:"prev"`
	Hash   string   `json:"hash,omitempty"`
}

// Caller is the client, as NAME#ID if it has a key.
func (r Record) Caller() string {
	if r.Key == "" {
		return r.Client
	}
	return r.Client + KeyMark + r.Key
}

// Outcomes that are not refusals.
const (
	OK = "ok"
	// Interrupted is recorded for a call whose process died while it ran.
	Interrupted = "interrupted"
)

// The events that the log itself writes.
const (
	// EventIntent precedes a call that has an effect.
	EventIntent = "intent"
	// eventCrash says that a process ended without closing the log.
	eventCrash = "crash"
	// EventGap says that records may be missing before this one.
	EventGap = "gap"
)

const hashField = `,"hash":"`

// seal returns the record's line and hash. The hash covers the very bytes before
// it, so that any edit shows, also one that decodes to the same record.
func seal(record Record) (line []byte, hash string, err error) {
	record.Version, record.Hash = formatVersion, ""
	encoded, err := json.Marshal(record)
	if err != nil {
		return nil, "", err
	}
	body := encoded[:len(encoded)-1]
	hash = hashOf(body)
	return append(body, hashField+hash+"\"}\n"...), hash, nil
}

func hashOf(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

// Parse decodes a line and reports whether it is a record that matches its own hash.
func Parse(line []byte) (Record, bool) {
	var record Record
	at := bytes.LastIndex(line, []byte(hashField))
	if at < 0 || json.Unmarshal(line, &record) != nil {
		return Record{}, false
	}
	return record, string(line[at+len(hashField):]) == hashOf(line[:at])+`"}`
}
