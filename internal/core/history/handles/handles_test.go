package handles

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/core/project"
)

func TestMovingFilesIntoManyFoldersHoldsFewOpen(t *testing.T) {
	const files = 2 * heldFolders
	root := t.TempDir()
	disk := New(localfs.New(), root)
	defer disk.Close()
	for n := range files {
		file, folder := fmt.Sprint("f", n), fmt.Sprint("d", n)
		if err := errors.Join(os.WriteFile(filepath.Join(root, file), nil, 0o600), os.Mkdir(filepath.Join(root, folder), 0o700)); err != nil {
			t.Fatal(err)
		}
		if err := disk.Rename(project.Path(file), disk, project.Path(folder+"/f"), false); err != nil {
			t.Fatal(err)
		}
		if len(disk.held) > heldFolders+2 {
			t.Fatalf("%d folders are open after %d moves", len(disk.held), n+1)
		}
	}
}
