package history

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/hostkeep/hostkeep/internal/core/history/delta"
)

type memoryBlob struct{ *bytes.Reader }

func (b memoryBlob) Size() (int64, error) { return b.Reader.Size(), nil }
func (memoryBlob) Close() error           { return nil }

func FuzzStoredChange(f *testing.F) {
	samples, _ := filepath.Glob("testdata/*/*")
	for _, sample := range samples {
		stored, err := os.ReadFile(sample)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(stored)
	}
	f.Add([]byte(`{"version":2}
{"operation":{"verb":"move","from":"a","to":"b/c","steps":[1],"replaces":0}}
{"bytes":1}
x{"step":{"from":"b/c","before":{"kind":1,"size":1,"at":100}}}
{"step":{"from":"a","to":"b/c","before":{"kind":1},"moved":true}}
{"step":{"to":"d","after":{"kind":2}}}
{"ready":true}
{"made":{"step":1,"mode":420,"index":7}}
{"done":1}
`))
	f.Fuzz(func(t *testing.T, data []byte) {
		change, err := readChange(memoryBlob{bytes.NewReader(data)})
		if err != nil || !change.Ready {
			return
		}
		tree := delta.NewTree()
		if err := change.replay(tree); err != nil {
			return
		}
		for _, s := range tree.Steps() {
			if s.Outline().Headline == "" {
				t.Errorf("%+v has no headline", s)
			}
		}
	})
}
