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

// A repository is the folder that holds every file that an application may read.
type repository struct {
	*os.Root
	// chartDir is the application's folder, relative to Root.
	chartDir string
	// sentDir is the folder that Argo CD has sent to the plugin, relative to the top of the Git repository. It is "."
	// if Argo CD has sent the whole repository.
	sentDir string
}

// openRepository finds the root above the application's folder. Argo CD may send a plugin only part of the
// repository, so dir may end in only the last parts of sourcePath.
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
	chartDir, err := filepath.Rel(top, dir)
	return repository{Root: root, chartDir: chartDir, sentDir: sent}, err
}

// checkPath fails for a path on disk that leads out of the repository, by its name or through a link. For a file that
// does not exist, the error wraps fs.ErrNotExist.
func (r repository) checkPath(file string) error {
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

// checkLinks fails if any symbolic link leads out of the repository. That covers the files that Helm finds by itself,
// such as templates. A dangling link is allowed.
func (r repository) checkLinks() error {
	return fs.WalkDir(r.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		if err := r.checkPath(r.onDisk(name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

// locate turns a path from the application's parameters into one that is relative to Root. The file need not exist.
// A leading slash stands for the top of the Git repository.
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
	name := filepath.Join(r.chartDir, path)
	if filepath.IsAbs(path) {
		name, err = filepath.Rel(r.sentDir, filepath.Join(".", path))
	}
	if err != nil || !filepath.IsLocal(name) {
		return "", fmt.Errorf("%s is outside the repository", path)
	}
	return r.followLinks(name), nil
}

// followLinks returns the file that a symbolic link points at. Like Argo CD, it resolves only the last part of a path.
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
