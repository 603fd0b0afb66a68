package core

import (
	"cmp"
	"time"
)

// Limits bound what calls may do. A zero field takes its default.
type Limits struct {
	// AnswerBytes caps the text of a whole answer, facts included (32 KiB: clients cut longer ones).
	AnswerBytes int
	// WriteBytes caps the file that a write or edit leaves (10 MiB).
	WriteBytes int
	// UnpackedBytes caps what one copy or archive holds (4 GiB).
	UnpackedBytes int64
	// UndoBytes and UndoFor bound the copies kept for undo (1 GiB, 14 days).
	UndoBytes int64
	UndoFor   time.Duration
	// TaskMemoryBytes and TaskDiskBytes end a task or command that takes more (half of the machine's memory, 32 GiB).
	TaskMemoryBytes, TaskDiskBytes int64
	// ApprovalWait is how long a call waits for the owner (45 s).
	ApprovalWait time.Duration
	// JobAfter is how long a call waits for a program before it answers with a
	// job, if jobs are on (50 s: many clients give up after a minute).
	JobAfter time.Duration
}

func (l Limits) withDefaults() Limits {
	return Limits{
		AnswerBytes:     cmp.Or(l.AnswerBytes, 32<<10),
		WriteBytes:      cmp.Or(l.WriteBytes, 10<<20),
		UnpackedBytes:   cmp.Or(l.UnpackedBytes, 4<<30),
		UndoBytes:       cmp.Or(l.UndoBytes, 1<<30),
		UndoFor:         cmp.Or(l.UndoFor, 14*24*time.Hour),
		TaskMemoryBytes: l.TaskMemoryBytes,
		TaskDiskBytes:   cmp.Or(l.TaskDiskBytes, 32<<30),
		ApprovalWait:    cmp.Or(l.ApprovalWait, 45*time.Second),
		JobAfter:        cmp.Or(l.JobAfter, 50*time.Second),
	}
}
