package doctest

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

var updateAPI = flag.Bool("update-api", false, "rewrite testdata/api.txt from the source")

// A name that is exported by accident is hard to take back, and one that goes by accident breaks an embedder.
func TestThePublicAPIIsAsListed(t *testing.T) {
	const list = "testdata/api.txt"
	exported := exportedNames(t, os.DirFS(testkit.Checkout()))
	if *updateAPI {
		testkit.Must(t, os.WriteFile(list, []byte(strings.Join(exported, "\n")+"\n"), 0o600))
	}
	content, err := os.ReadFile(list)
	testkit.Must(t, err)
	listed := strings.Fields(string(content))
	for _, name := range exported {
		if !slices.Contains(listed, name) {
			t.Errorf("%s is newly exported; if that is meant, run this test with -update-api", name)
		}
	}
	for _, name := range listed {
		if !slices.Contains(exported, name) {
			t.Errorf("%s is gone; if that is meant, run this test with -update-api, and see to the changelog", name)
		}
	}
}

// exportedNames lists, for all systems, the names and methods that another module can import.
func exportedNames(t *testing.T, checkout fs.FS) (names []string) {
	testkit.Must(t, fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		top, _, _ := strings.Cut(name, "/")
		if entry.IsDir() && (entry.Name() == "internal" || !slices.Contains([]string{".", "adapters", "core", "ports"}, top)) {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(checkout, name)
		testkit.Must(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
		testkit.Must(t, err)
		for _, declared := range exportsOf(file) {
			names = append(names, path.Join("hostkeep", path.Dir(name))+"."+declared)
		}
		return nil
	}))
	slices.Sort(names)
	return slices.Compact(names)
}

func exportsOf(file *ast.File) (names []string) {
	ast.FileExports(file)
	ast.Inspect(file, func(node ast.Node) bool {
		switch declared := node.(type) {
		case *ast.FuncDecl:
			names = append(names, receiverOf(declared)+declared.Name.Name)
			return false
		case *ast.TypeSpec:
			names = append(names, declared.Name.Name)
		case *ast.ValueSpec:
			for _, name := range declared.Names {
				names = append(names, name.Name)
			}
		}
		return true
	})
	// The methods of unexported types are still there.
	return slices.DeleteFunc(names, func(name string) bool { return !ast.IsExported(name) })
}
