package audit

import "slices"

// Recover records what dead processes could not: that they crashed, that records
// were lost, and their interrupted calls. No two processes may run it at once.
// A journal that fails is no error here, since reads go on without it.
func (l *Log) Recover(dead []string, alive func(process string) bool) {
	for _, process := range dead {
		l.Append(Record{Event: eventCrash, Outcome: OK, Process: process})
	}
	marks, _ := l.store.List(behindGroup) // the marks stay for the next start
	for _, mark := range marks {
		if !alive(mark.Name) {
			l.Append(l.gap(mark.Name))
			// If the gap record could not be written, this process now has a mark of its own.
			_ = l.store.Delete(behindGroup + "/" + mark.Name)
		}
	}
	// An intent is orphaned only if it is still open after its process was seen dead.
	orphans := slices.DeleteFunc(l.openIntents(), func(intent Record) bool { return alive(intent.Process) })
	if len(orphans) == 0 {
		return
	}
	for _, intent := range l.openIntents() {
		if slices.ContainsFunc(orphans, func(orphan Record) bool { return orphan.Intent == intent.Intent }) {
			l.Append(Record{
				Client: intent.Client, Key: intent.Key, Tool: intent.For, Outcome: Interrupted, Project: intent.Project,
				Subject: intent.Subject, Ref: intent.Ref, Intent: intent.Intent, Paths: intent.Paths,
			})
		}
	}
}

func (l *Log) openIntents() []Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	if stored, err := LoadHead(l.store); err == nil && stored.Seq > l.head.Seq {
		l.head = stored
	}
	if l.head.catchUp(l.journal) != nil {
		return nil
	}
	return slices.Clone(l.head.Open)
}
