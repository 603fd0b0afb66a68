package doctor

import (
	"os"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/internal/audittrail"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

func TestTheWallsHoldHereAndLeaveNothingBehind(t *testing.T) {
	if testing.Short() {
		t.Skip("it drives the program")
	}
	program, held := testkit.Binary(t), 0
	testkit.New(t)
	temporary := t.TempDir()
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, temporary)
	}
	Walls(t.Context(), program, func(finding Finding) {
		t.Log(finding.Level, finding.Text)
		if finding.Level == Broken {
			t.Fail()
		}
		if finding.Level == Fine {
			held++
		}
	})
	if left, _ := os.ReadDir(temporary); held < 20 || len(left) > 0 {
		t.Errorf("%d walls held, and %v is left", held, left)
	}
}

func TestAWallThatGivesWayIsReported(t *testing.T) {
	testkit.New(t)
	for want, run := range map[string]func(*testProject){
		"showed the decoy": func(p *testProject) {
			p.put("leak.txt", decoy)
			p.outOfReach("leak.txt")
		},
		"outside the project was changed": func(p *testProject) { p.put("../outside/planted", "") },
	} {
		finding := runCase(t.Context(), "wall", func(t *wallCase) { run(newTestProject(t)) })
		if finding.Level != Broken || !strings.Contains(finding.Text, want) && !strings.Contains(finding.Text, "reached") {
			t.Errorf("got %+v", finding)
		}
	}
}

// A misspelt alias is a name that does not exist, and would pass for a wall that holds.
func TestTheAliasesWithAnInvisibleCharacterMeetAWall(t *testing.T) {
	testkit.New(t)
	last := map[string]string{}
	finding := runCase(t.Context(), "aliases", func(c *wallCase) {
		p := newTestProject(c)
		p.aliases()
		for record, err := range audittrail.Select(c.ctx, p.keeper.Journal(), audittrail.Filter{}) {
			c.must(err)
			last[record.Tool] = record.Outcome
		}
	})
	if finding.Level != Fine || last["read_file"] != "hidden" || last["edit_file"] != "hidden" {
		t.Errorf("got %+v, and each tool's last call ended as %v", finding, last)
	}
}
