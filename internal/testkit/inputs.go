// Package testkit holds what the tests of several packages share: inputs, and
// checks that have no code in common with hpafix.
package testkit

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// Root returns the repository's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Read returns a file's content.
func Read(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(name)
	Must(t, err)
	return content
}

// Write makes a file in dir, and returns its path.
func Write(t testing.TB, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(t, os.WriteFile(path, content, 0o600))
	return path
}

// Corpus returns a path in the corpus of real charts, which is not part of the
// repository. If the corpus is missing, the test is skipped, or fails if HPAFIX_CORPUS is set.
func Corpus(t testing.TB, name string) string {
	t.Helper()
	dir, required := os.LookupEnv("HPAFIX_CORPUS")
	if !required {
		dir = filepath.Join(Root(), "..", "shared", "corpus")
	}
	if _, err := os.Stat(dir); err != nil {
		if required {
			t.Fatal(err)
		}
		t.Skip("no corpus of real charts: set HPAFIX_CORPUS")
	}
	return filepath.Join(dir, name)
}

// Releases returns the corpus files that hold a whole release.
func Releases(t testing.TB) []string {
	t.Helper()
	files, err := filepath.Glob(Corpus(t, "*/*.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("the corpus is empty (%v)", err)
	}
	return slices.DeleteFunc(files, func(file string) bool {
		return slices.Contains([]string{".values", ".chart", ".hpa"}, filepath.Ext(strings.TrimSuffix(file, ".yaml")))
	})
}

// ScriptInputs returns the YAML and JSON files of the test scripts, by script/file.
func ScriptInputs(t testing.TB) map[string][]byte {
	t.Helper()
	scripts, err := filepath.Glob(filepath.Join(Root(), "testdata", "*", "*.txtar"))
	Must(t, err)
	inputs := map[string][]byte{}
	for _, script := range scripts {
		for _, file := range txtar.Parse(Read(t, script)).Files {
			if ext := filepath.Ext(file.Name); ext == ".yaml" || ext == ".json" {
				inputs[strings.TrimSuffix(filepath.Base(script), ".txtar")+"/"+file.Name] = file.Data
			}
		}
	}
	return inputs
}
