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
	// largeRelease is more bytes than the largest public charts render.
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
	// seen holds the real path of each file and folder that was read, which also ends a loop of links.
	seen map[string]bool
	env  action.Env
}

func (r inputReader) readArg(arg string) error {
	if arg == stdinArg {
		return r.readFile(arg, r.input.Add)
	}
	info, err := os.Stat(arg)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: no such file or folder", arg)
	case err != nil:
		return err
	case !info.IsDir():
		return r.readFile(arg, r.input.Add)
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

// readFolder reads the manifests in a folder and below it, and reports whether it found any.
func (r inputReader) readFolder(dir string) (found bool, err error) {
	resolved := realPath(dir)
	if r.seen[resolved] {
		return true, nil
	}
	r.seen[resolved] = true
	entries, err := os.ReadDir(dir)
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		foundHere, err := r.readEntry(filepath.Join(dir, entry.Name()))
		if err != nil {
			return false, err
		}
		found = found || foundHere
	}
	return found, nil
}

// readEntry reads one entry of a folder. It follows links, and skips hidden files and unrendered charts.
func (r inputReader) readEntry(path string) (found bool, err error) {
	if strings.HasPrefix(filepath.Base(path), ".") {
		return false, nil
	}
	info, err := os.Stat(path)
	exists := err == nil // A broken link with a manifest's name is reported when it is read.
	isFolder := exists && info.IsDir()
	switch {
	case isFolder && isChart(path):
		r.env.Notice(path + " is a chart, and is left out; render it with `helm template` to have it checked.")
		return false, nil
	case isFolder:
		return r.readFolder(path)
	case exists && !info.Mode().IsRegular():
		return false, nil // Reading a FIFO might never end.
	case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
		return true, r.readFile(path, r.input.AddIfManifest)
	}
	return false, nil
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
