package history

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// readFormat1 reads what follows the record in format 1: one line with all the
// steps, and then the bytes of each file that they destroyed, in order.
func (c *Change) readFormat1(in *lineReader) error {
	var steps []struct {
		Path project.Path `json:"path"`
		// From is set when what is After at Path was moved there.
		From   project.Path `json:"from"`
		Before *delta.State `json:"before"`
		After  *delta.State `json:"after"`
	}
	if err := in.next(&steps); err != nil {
		return err
	}
	offset := in.offset
	for _, s := range steps {
		if s.Path == project.Top || s.Before == nil || s.After == nil {
			return errIncomplete
		}
		if s.Before.Kind == ports.RegularFile {
			s.Before.At = offset
			offset += s.Before.Size
		}
		var one delta.Step
		if s.Before.Kind != ports.Absent {
			one.From, one.Before = s.Path, s.Before
		}
		if s.After.Kind != ports.Absent && s.From == project.Top {
			one.To, one.After = s.Path, s.After
		}
		if one.Path() != project.Top {
			c.Steps = append(c.Steps, one)
		}
		if s.From != project.Top {
			c.Steps = append(c.Steps, delta.Step{From: s.From, To: s.Path, Before: s.After, After: s.After, Moved: true})
		}
	}
	c.Ready = offset == in.size
	return nil
}

// StagedInFormat1 returns the hidden paths at which a change of that format wrote its files first.
func (c *Change) StagedInFormat1() (staged []project.Path) {
	for _, s := range c.Steps {
		if s.Writes() && s.After.Kind == ports.RegularFile {
			sum := sha256.Sum256([]byte(s.To))
			above, _ := s.To.Split()
			staged = append(staged, above.Join(project.StagingName(c.ID+"-"+hex.EncodeToString(sum[:8]))))
		}
	}
	return staged
}
