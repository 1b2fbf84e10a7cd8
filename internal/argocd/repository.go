package argocd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A repository is all that an application may read.
type repository struct {
	*os.Root
	// chart is the application's folder within it.
	chart string
}

// openRepository finds the root above the application's folder. Argo CD may send a plugin only part of the
// repository, so the folder need not end in the whole of its source path.
func openRepository(dir, sourcePath string) (repository, error) {
	top := dir
	for rest := filepath.Clean(sourcePath); filepath.Base(rest) == filepath.Base(top) && top != filepath.Dir(top); {
		top, rest = filepath.Dir(top), filepath.Dir(rest)
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return repository{}, err
	}
	chart, err := filepath.Rel(top, dir)
	return repository{root, chart}, err
}

// check fails for a path on disk that leads out of the repository, by its name or through a link.
func (r repository) check(file string) error {
	relative, err := filepath.Rel(r.Name(), file)
	if err == nil {
		_, err = r.Stat(relative)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w", relative, fs.ErrNotExist)
	case err != nil:
		return fmt.Errorf("%s is outside the repository", relative)
	}
	return nil
}

// checkLinks covers the files that Helm finds by itself.
func (r repository) checkLinks() error {
	return fs.WalkDir(r.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		if err := r.check(filepath.Join(r.Name(), name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

// valueFiles returns the files on disk for one entry, which may be a glob. A leading slash is the repository's root.
func (r repository) valueFiles(entry string) ([]string, error) {
	if strings.HasPrefix(entry, "$") || strings.Contains(entry, "://") {
		return nil, fmt.Errorf("%s is no file of this source", entry)
	}
	name := filepath.Join(r.chart, entry)
	if filepath.IsAbs(entry) {
		name = filepath.Join(".", entry)
	}
	names, _ := doublestar.Glob(r.FS(), filepath.ToSlash(name), doublestar.WithFilesOnly())
	if len(names) == 0 {
		names = []string{name}
	}
	for i := range names {
		names[i] = filepath.Join(r.Name(), names[i])
		if err := r.check(names[i]); err != nil {
			return nil, err
		}
	}
	return names, nil
}
