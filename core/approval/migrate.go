package approval

import "strings"

// documentV1 is format 1, in which a request had no state and was dropped when it lapsed.
type documentV1 struct {
	Requests []struct {
		Request
		// Closed said that the answer was spent.
		Closed bool `json:"closed"`
	} `json:"requests"`
	Grants []Grant `json:"grants"`
}

func (old documentV1) migrate(q *Queue) document {
	d := document{Grants: old.Grants, changed: true}
	for i, grant := range d.Grants {
		d.Grants[i].Concerns = taskOfV1(grant.Subject)
	}
	for _, stored := range old.Requests {
		r := stored.Request
		proposal, _ := q.Proposal(r.ID) // without it, the request is listed by its tool
		r.Summary = proposal.Summary
		r.Concerns = taskOfV1(r.Subject)
		answered := r.Lapses.Add(-Lifetime)
		switch {
		case r.Choice == Deny:
			r.State, r.Ended, r.CallWaits = stateDenied, answered, stored.Closed
		case stored.Closed:
			r.State, r.Ended = stateFinished, answered
		case r.Choice == "":
			r.State = stateWaiting
		default:
			r.State = stateAllowed
		}
		d.Requests = append(d.Requests, &r)
	}
	return d
}

// taskOfV1 takes the name out of a subject of the form "task NAME HASH LEVEL".
func taskOfV1(subject string) string {
	if words := strings.Fields(subject); len(words) == 4 && words[0] == "task" {
		return words[1]
	}
	return ""
}
