package postrender_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// Each release leaves the declarations of its API in testdata/released.
func TestProgramsWrittenAgainstAReleaseStillCompile(t *testing.T) {
	releases, err := filepath.Glob(filepath.Join(Root(), "testdata", "released", "*", "*.go"))
	if err != nil || len(releases) == 0 {
		t.Fatalf("found %v, %v", releases, err)
	}
	for _, file := range releases {
		name := strings.TrimSuffix(filepath.Base(file), ".go")
		loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: Root()}, "./"+name)
		Must(t, err)
		for _, change := range apidiff.Changes(typeCheck(t, file, loaded[0].PkgPath), loaded[0].Types).Changes {
			if !change.Compatible {
				t.Errorf("%s: %s", name, change.Message)
			}
		}
	}
}

func typeCheck(t *testing.T, file, path string) *types.Package {
	files := token.NewFileSet()
	syntax, err := parser.ParseFile(files, file, nil, 0)
	Must(t, err)
	checked, err := (&types.Config{Importer: importer.Default(), IgnoreFuncBodies: true}).Check(path, files, []*ast.File{syntax}, nil)
	Must(t, err)
	return checked
}
