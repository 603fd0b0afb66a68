package review

import (
	"context"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/audittrail"
	"github.com/hostkeep/hostkeep/ports"
)

// IsRun reports whether a record is that of a task or command which was started, or of the end of a job.
func IsRun(record audit.Record) bool {
	// A call that was not allowed has an id too, but that is its request's.
	outcome := refusal.Code(record.Outcome)
	started := record.Ref != "" && outcome != refusal.ApprovalRequired && outcome != refusal.Denied
	return started && (record.Tool == "run_task" || record.Tool == "run_command" || record.Event == programs.EventJobEnded)
}

// Runs returns the records of the client's runs around a stretch, oldest first, also of those that changed nothing.
func Runs(ctx context.Context, journal ports.Journal, stretch Stretch) (runs []audit.Record, _ error) {
	from, until := stretch.Period()
	for record, err := range audittrail.Select(ctx, journal, audittrail.Filter{Since: from}) {
		if err != nil || !record.Time.Before(until) {
			return runs, err
		}
		if IsRun(record) && record.Caller() == stretch.Client && record.Project == stretch.Project {
			runs = append(runs, record)
		}
	}
	return runs, ctx.Err()
}
