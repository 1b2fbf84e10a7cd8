package postrender_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// Each release leaves the declarations of its API in testdata/released.
func TestProgramsWrittenAgainstAReleaseStillCompile(t *testing.T) {
	releases, err := filepath.Glob(filepath.Join(Root(), "testdata", "released", "*", "postrender.go"))
	if err != nil || len(releases) == 0 {
		t.Fatalf("found %v, %v", releases, err)
	}
	for _, file := range releases {
		const mode = packages.NeedName | packages.NeedTypes | packages.NeedImports | packages.NeedDeps
		loaded, err := packages.Load(&packages.Config{Mode: mode, Dir: Root()}, "./postrender")
		Must(t, err)
		for _, change := range apidiff.Changes(typeCheck(t, file, loaded[0]), loaded[0].Types).Changes {
			if !change.Compatible {
				t.Errorf("%s: %s", file, change.Message)
			}
		}
	}
}

// importsOf gives a released API the packages that today's imports.
type importsOf struct{ *types.Package }

func (p importsOf) Import(path string) (*types.Package, error) {
	for _, imported := range p.Imports() {
		if imported.Path() == path {
			return imported, nil
		}
	}
	return nil, fmt.Errorf("today's API no longer uses %s", path)
}

func typeCheck(t *testing.T, file string, today *packages.Package) *types.Package {
	files := token.NewFileSet()
	syntax, err := parser.ParseFile(files, file, nil, 0)
	Must(t, err)
	config := &types.Config{Importer: importsOf{today.Types}, IgnoreFuncBodies: true}
	checked, err := config.Check(today.PkgPath, files, []*ast.File{syntax}, nil)
	Must(t, err)
	return checked
}
