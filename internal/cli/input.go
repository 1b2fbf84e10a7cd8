package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/action"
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
func (in *invocation) readInputs(args []string) (*engine.Input, error) {
	r := inputReader{input: &engine.Input{}, seen: map[string]bool{}, env: in.env}
	for _, arg := range args {
		if err := r.readArg(arg); err != nil {
			return nil, err
		}
	}
	return r.input, nil
}

type inputReader struct {
	input *engine.Input
	seen  map[string]bool // by real path, which also ends a loop of links
	env   action.Env
}

func (r inputReader) readArg(arg string) error {
	info, err := os.Stat(arg)
	switch {
	case arg == stdinArg, err == nil && !info.IsDir():
		return r.readFile(arg, r.input.Add)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: no such file or folder", arg)
	case err != nil:
		return err
	case isChart(arg):
		return fmt.Errorf("%s is a chart; render it first: helm template RELEASE CHART | hpafix. To check the chart "+
			"itself, run `hpafix lint` on it", arg)
	}
	found, err := r.readFolder(arg)
	if err == nil && !found {
		err = fmt.Errorf("%s: holds no .yaml, .yml or .json file", arg)
	}
	return err
}

func realPath(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil && name != stdinArg {
		name, _ = filepath.Abs(target)
	}
	return name
}

func (r inputReader) readFile(name string, add func(engine.File) error) error {
	resolved := realPath(name)
	if r.seen[resolved] {
		return nil
	}
	r.seen[resolved] = true
	file, err := r.read(name)
	if err != nil {
		return err
	}
	return add(file)
}

// readFolder follows links, and passes over hidden files and unrendered charts.
func (r inputReader) readFolder(dir string) (found bool, err error) {
	resolved := realPath(dir)
	if r.seen[resolved] {
		return true, nil
	}
	r.seen[resolved] = true
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, statErr := os.Stat(path)
		switch isFolder := statErr == nil && info.IsDir(); {
		case err != nil:
			return false, err
		case strings.HasPrefix(entry.Name(), "."):
		case isFolder && isChart(path):
			r.env.Notice(path + " is a chart, and is left out; render it with `helm template` to have it checked.")
		case isFolder:
			var below bool
			below, err = r.readFolder(path)
			found = found || below
		case statErr == nil && !info.Mode().IsRegular(): // a FIFO would never end
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			found, err = true, r.readFile(path, r.input.AddIfManifest)
		}
	}
	return found, err
}

func isChart(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "Chart.yaml"))
	return err == nil
}

func (r inputReader) read(name string) (file engine.File, err error) {
	if name == stdinArg {
		file.Name = report.Stdin
		file.Content, err = manifest.ReadAll(file.Name, r.env.In, largeRelease)
	} else {
		file.Name = name
		file.Content, err = new(manifest.Reader).ReadFile(name)
	}
	return file, err
}
