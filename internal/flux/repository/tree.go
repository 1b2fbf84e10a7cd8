package repository

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// treeRoot is the path at which kustomize sees a source. It is deeply nested, so that a path that climbs out of the
// source with .. cannot lead back into it.
const treeRoot = "/-/-/-/-/-/-/-/-/-/-/-/-/-/-/-/-/source"

// maxDepth limits how deep folders are searched, because symbolic links may form a loop.
const maxDepth = 32

var errLeavesRepository = errors.New("leaves the repository")

// A mount puts a file or folder of the disk at a path in a source.
type mount struct {
	// at is the path in the source, and from is the path on disk.
	at, from string
	// within is the folder that no symbolic link may lead out of.
	within string
	// ignores reports whether a file on disk is left out of the source.
	ignores func(file string) bool
	// patterns is the text of the ignore patterns. It is part of a cache key, because ignores is a function and cannot
	// be compared.
	patterns string
}

// includes reports whether a file, or any file in a folder, is part of the source.
func (m mount) includes(file string) bool {
	if !m.ignores(file) {
		return true
	}
	if filepath.Base(file) == ".git" {
		return false
	}
	entries, _ := os.ReadDir(file)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Type()&fs.ModeSymlink == 0 && m.includes(filepath.Join(file, entry.Name()))
	})
}

// A tree is the content of a source, as kustomize-controller unpacks it. Later mounts win.
type tree []mount

// packed returns a folder as source-controller packs it. ignore is the source's own spec.ignore.
func packed(dir, ignore string) tree {
	patterns, _ := sourceignore.LoadIgnorePatterns(dir, segments(dir))
	patterns = append(patterns, sourceignore.ReadPatterns(strings.NewReader(ignore), segments(dir))...)
	if len(patterns) == 0 { // Flux's default patterns apply only if the user has none.
		patterns = sourceignore.DefaultPatterns(segments(dir))
	}
	matcher := sourceignore.NewMatcher(append(sourceignore.VCSPatterns(segments(dir)), patterns...))
	return tree{{
		at:       ".",
		from:     dir,
		within:   dir,
		ignores:  func(file string) bool { return matcher.Match(segments(file), false) },
		patterns: ignore,
	}}
}

func segments(file string) []string { return strings.Split(file, string(filepath.Separator)) }

// inSource returns a path relative to the root of a source. As in Flux, .. stops at the root.
func inSource(name string) string { return filepath.Clean("./" + filepath.Clean("/"+name)) }

// relativeTo returns the path of name relative to dir, and whether name is dir or lies inside it.
func relativeTo(dir, name string) (string, bool) {
	relative, err := filepath.Rel(dir, name)
	return relative, err == nil && filepath.IsLocal(relative)
}

// onDisk returns the file or folder at a path of the source.
func (t tree) onDisk(name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%s %w", name, errLeavesRepository)
	}
	for _, m := range slices.Backward(t) {
		relative, isMounted := relativeTo(m.at, name)
		if !isMounted {
			continue
		}
		file := filepath.Join(m.from, relative)
		target, err := filepath.EvalSymlinks(file)
		if err != nil {
			continue
		}
		if relative != "." && !m.includes(file) {
			continue
		}
		if _, isInside := relativeTo(m.within, target); !isInside {
			return "", fmt.Errorf("the link %s %w", name, errLeavesRepository)
		}
		return target, nil
	}
	return "", fmt.Errorf("%s: %w", name, fs.ErrNotExist)
}

// list returns the sorted names in a folder of the source, and whether dir is a folder.
func (t tree) list(dir string) (names []string, isFolder bool) {
	for _, m := range t {
		if relative, leadsThere := relativeTo(dir, m.at); leadsThere && relative != "." {
			first, _, _ := strings.Cut(filepath.ToSlash(relative), "/")
			names = append(names, first)
			isFolder = true
		}
		if relative, isMounted := relativeTo(m.at, dir); isMounted {
			entries, err := os.ReadDir(filepath.Join(m.from, relative))
			isFolder = isFolder || err == nil
			for _, entry := range entries {
				if m.includes(filepath.Join(m.from, relative, entry.Name())) {
					names = append(names, entry.Name())
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), isFolder
}

func (t tree) isFolder(name string) bool {
	_, isFolder := t.list(name)
	return isFolder
}

// files returns the paths of all files below a folder of the source.
func (t tree) files(dir string) (files []string) {
	names, _ := t.list(dir)
	for _, name := range names {
		name = filepath.Join(dir, name)
		if !t.isFolder(name) {
			files = append(files, name)
		} else if len(segments(name)) < maxDepth {
			files = append(files, t.files(name)...)
		}
	}
	return files
}

func (t tree) readFile(name string) ([]byte, error) {
	file, err := t.onDisk(name)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

// A view presents a tree to kustomize as a read-only file system.
type view struct {
	filesys.FileSystem
	tree tree
	// locate returns the file on disk for a path of the source.
	locate func(name string) (string, error)
	// read returns the content that kustomize gets for a path of the source.
	read func(name string) ([]byte, error)
}

// inTree turns a path as kustomize sees it into a path of the source.
func inTree(name string) string {
	relative, _ := filepath.Rel(treeRoot, path.Clean(name))
	return relative
}

func (v view) ReadFile(name string) ([]byte, error) { return v.read(inTree(name)) }

func (v view) IsDir(name string) bool { return v.tree.isFolder(inTree(name)) }

func (v view) Exists(name string) bool {
	_, err := v.locate(inTree(name))
	return err == nil || v.IsDir(name)
}

func (v view) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name = path.Clean(name)
	_, err := v.locate(inTree(name))
	if errors.Is(err, errLeavesRepository) {
		return "", "", err
	}
	// A folder that only leads to a mount is not on disk, so locate fails for it.
	if v.IsDir(name) {
		return filesys.ConfirmedDir(name), "", nil
	}
	if err != nil {
		return "", "", err
	}
	return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), nil
}
