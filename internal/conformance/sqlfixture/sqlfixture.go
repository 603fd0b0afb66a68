// Package sqlfixture has what the conformance suite for SQL shares with the tests of its adapter.
package sqlfixture

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/ports"
)

// Query is a statement with limits that suit a test.
func Query(statement string) ports.SQLQuery {
	return ports.SQLQuery{Statement: statement, MaxRows: 100, MaxBytes: 1 << 16, MemoryBytes: 64 << 20, ScratchBytes: 256 << 20}
}

// Cells spells a result's values, with "," between them and ";" between rows.
func Cells(result ports.SQLResult) string {
	var rows []string
	for _, row := range result.Rows {
		var cells []string
		for _, value := range row {
			cells = append(cells, [...]string{
				ports.SQLNull:    "null",
				ports.SQLInteger: strconv.FormatInt(value.Integer, 10),
				ports.SQLReal:    strconv.FormatFloat(value.Real, 'g', -1, 64),
				ports.SQLText:    string(value.Bytes),
				ports.SQLBlob:    "blob " + string(value.Bytes),
			}[value.Type])
		}
		rows = append(rows, strings.Join(cells, ","))
	}
	return strings.Join(rows, ";")
}

// DatabaseAt opens a test's own database by path.
func DatabaseAt(path string) ports.Database {
	return func(suffix string) (ports.File, error) {
		// A root's files do not keep Windows from deleting them, and neither do a Folder's.
		file, err := os.OpenInRoot(filepath.Dir(path), filepath.Base(path)+suffix)
		if err != nil {
			return nil, err
		}
		info, err := file.Stat()
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return databaseFile{file, ports.Info{Name: info.Name(), Kind: ports.RegularFile, Size: info.Size(), Modified: info.ModTime()}}, nil
	}
}

type databaseFile struct {
	*os.File
	info ports.Info
}

func (f databaseFile) Info() ports.Info                      { return f.info }
func (databaseFile) Permissions() (ports.Permissions, error) { return ports.Permissions{}, nil }
