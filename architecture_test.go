package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	. "github.com/hpafix/hpafix/internal/testkit"
)

const module = "github.com/hpafix/hpafix/"

func TestImportsRunDownTheTableOfTheArchitecture(t *testing.T) {
	page, err := os.ReadFile("docs/architecture.md")
	Must(t, err)
	var table []string
	packageRow := regexp.MustCompile("(?m)^\\| `(internal/[a-z/]+|fixes|postrender)` \\|")
	for _, row := range packageRow.FindAllSubmatch(page, -1) {
		table = append(table, module+string(row[1]))
	}

	// These are all the packages that the program and the Go API are made of.
	mode := packages.NeedName | packages.NeedImports | packages.NeedDeps
	roots, err := packages.Load(&packages.Config{Mode: mode}, "./internal/cli", "./postrender")
	Must(t, err)
	unused := slices.Clone(table)
	packages.Visit(roots, nil, func(p *packages.Package) {
		if !strings.HasPrefix(p.PkgPath, module) {
			return
		}
		unused = slices.DeleteFunc(unused, func(path string) bool { return path == p.PkgPath })
		row := slices.Index(table, p.PkgPath)
		if row < 0 {
			t.Errorf("the table lacks %s", p.PkgPath)
			return
		}
		for imported := range p.Imports {
			if slices.Contains(table[:row], imported) {
				t.Errorf("%s imports %s, which stands above it", p.PkgPath, imported)
			}
		}
	})
	if len(unused) > 0 {
		t.Errorf("the table has packages that nothing imports: %v", unused)
	}
}
