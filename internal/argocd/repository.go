package argocd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is the longest chain of links that Argo CD follows.
const maxLinks = 10

// A repository is all that an application may read.
type repository struct {
	*os.Root
	// chart is the application's folder within it.
	chart string
	// sent is the subfolder that Argo CD has sent, from the root of the repository. It is "." if it sent all.
	sent string
}

// openRepository finds the root above the application's folder. Argo CD may send a plugin only part of the
// repository, so the folder need not end in the whole of its source path.
func openRepository(dir, sourcePath string) (repository, error) {
	top := dir
	sent := filepath.Clean(sourcePath)
	for filepath.Base(sent) == filepath.Base(top) && top != filepath.Dir(top) {
		top = filepath.Dir(top)
		sent = filepath.Dir(sent)
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return repository{}, err
	}
	chart, err := filepath.Rel(top, dir)
	return repository{root, chart, sent}, err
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
		if err := r.check(r.onDisk(name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

// locate returns the name within the repository of an application's path, which need not exist.
// A leading slash is the repository's root.
func (r repository) locate(entry string, expand func(string) (string, error)) (string, error) {
	isOfOtherSource := strings.HasPrefix(entry, "$") && !strings.HasPrefix(strings.TrimLeft(entry, "${"), "ARGOCD_")
	if isOfOtherSource {
		return "", fmt.Errorf("%s refers to another source, which a plugin is not given", entry)
	}
	path, err := expand(entry)
	if err != nil {
		return "", fmt.Errorf("%s: %w", entry, err)
	}
	if strings.Contains(path, "://") {
		return "", errors.New("the plugin reads no URL")
	}
	name := filepath.Join(r.chart, path)
	if filepath.IsAbs(path) {
		name, err = filepath.Rel(r.sent, filepath.Join(".", path))
	}
	if err != nil || !filepath.IsLocal(name) {
		return "", fmt.Errorf("%s is outside the repository", path)
	}
	return r.followLinks(name), nil
}

// followLinks makes a link count as the file that it points at. Argo CD does so for the last part of a path alone.
func (r repository) followLinks(name string) string {
	for range maxLinks {
		target, err := r.Readlink(name)
		if err != nil {
			break
		}
		name = filepath.Join(filepath.Dir(name), target)
	}
	return name
}

func (r repository) onDisk(name string) string { return filepath.Join(r.Name(), name) }
