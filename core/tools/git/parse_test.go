package git

import (
	"testing"

	"github.com/hostkeep/hostkeep/core/project"
)

func FuzzAPrintedPathStaysInTheProject(f *testing.F) {
	for _, seed := range []string{"? demo/../a", "? demo-twin/a", "? demo/a/", "1 .M N... 1 2 3 4 5 demo/a b", "u UU N... 1 2 3 4 5 6 7 demo//a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, record string) {
		_, printed := parseEntry(record)
		path, inside := pathMap{prefix: "demo"}.inProject(printed)
		if tidy, err := project.POSIX.Parse(string(path)); inside && (err != nil || tidy != path || printed != "demo/"+string(path)) {
			t.Errorf("%q gives %q", record, path)
		}
	})
}
