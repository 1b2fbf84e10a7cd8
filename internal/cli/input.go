package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
)

const (
	stdinArg = "-"
	// largeRelease is more than the largest public charts render.
	largeRelease = 8 << 20
)

// readInputs reads the files and folders that args name, each file once.
func readInputs(args []string) (*engine.Input, error) {
	input, seen := &engine.Input{}, map[string]bool{}
	for _, arg := range args {
		names, err := expand(arg)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if seen[filepath.Clean(name)] {
				continue
			}
			seen[filepath.Clean(name)] = true
			file, err := readInput(name)
			if err == nil {
				err = input.Add(file)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return input, nil
}

func readInput(name string) (file engine.File, err error) {
	if name == stdinArg {
		file.Name = report.Stdin
		file.Content, err = manifest.ReadAll(file.Name, os.Stdin, largeRelease)
	} else {
		file.Name = name
		file.Content, err = new(manifest.Reader).ReadFile(name)
	}
	return file, err
}

// expand turns a folder into the manifests in it, hidden ones aside.
func expand(arg string) ([]string, error) {
	if arg == stdinArg {
		return []string{arg}, nil
	}
	info, err := os.Stat(arg)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, notFound(arg)
	case err != nil || !info.IsDir():
		return []string{arg}, err
	}
	if _, err := os.Stat(filepath.Join(arg, "Chart.yaml")); err == nil {
		return nil, fmt.Errorf("%s is a chart; render it first: helm template RELEASE CHART | hpafix", arg)
	}
	var names []string
	err = fs.WalkDir(os.DirFS(arg), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", arg, err)
		case path != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			names = append(names, filepath.Join(arg, path))
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("%s: holds no .yaml, .yml or .json file", arg)
	}
	return names, err
}

func notFound(arg string) error {
	var names []string
	for _, c := range commands()[1:] {
		names = append(names, c.name)
	}
	if nearest := manifest.Nearest(arg, names); nearest != "" && nearest != arg && !strings.ContainsAny(arg, `./\`) {
		return fmt.Errorf("%s: no such file, folder or command; did you mean %q?", arg, nearest)
	}
	return fmt.Errorf("%s: no such file or folder", arg)
}
