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

// treeRoot is where kustomize finds a source. It lies deep, so that a path that climbs out cannot come back in.
const treeRoot = "/-/-/-/-/-/-/-/-/-/-/-/-/-/-/-/-/source"

var errLeaves = errors.New("leaves the repository")

// A mount puts a file or folder of the disk at a path in a source.
type mount struct {
	at, from string
	// within is the folder that no link may lead out of.
	within string
	// leavesOut reports whether a file on disk is kept out of the source.
	leavesOut func(file string) bool
	// patterns are those of leavesOut, by which two mounts can be told apart.
	patterns string
}

// has reports whether a file, or any file in a folder, is part of the source.
func (m mount) has(file string) bool {
	if !m.leavesOut(file) {
		return true
	}
	entries, _ := os.ReadDir(file)
	return filepath.Base(file) != ".git" && slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Type()&fs.ModeSymlink == 0 && m.has(filepath.Join(file, entry.Name()))
	})
}

// A tree is the content of a source, as kustomize-controller unpacks it. Later mounts win.
type tree []mount

// packed returns a folder as source-controller packs it. ignore is the source's own spec.ignore.
func packed(dir, ignore string) tree {
	patterns, _ := sourceignore.LoadIgnorePatterns(dir, segments(dir))
	patterns = append(patterns, sourceignore.ReadPatterns(strings.NewReader(ignore), segments(dir))...)
	if len(patterns) == 0 { // any pattern of the user's takes the place of these
		patterns = sourceignore.DefaultPatterns(segments(dir))
	}
	matcher := sourceignore.NewMatcher(append(sourceignore.VCSPatterns(segments(dir)), patterns...))
	return tree{{".", dir, dir, func(file string) bool { return matcher.Match(segments(file), false) }, ignore}}
}

func segments(file string) []string { return strings.Split(file, string(filepath.Separator)) }

// inSource joins a path to the root of a source as Flux does, where .. stops at the root.
func inSource(name string) string { return filepath.Clean("./" + filepath.Clean("/"+name)) }

// below returns the path of name from dir, if it is there.
func below(dir, name string) (string, bool) {
	relative, err := filepath.Rel(dir, name)
	return relative, err == nil && filepath.IsLocal(relative)
}

// onDisk returns the file or folder at a path of the source.
func (t tree) onDisk(name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%s %w", name, errLeaves)
	}
	for _, m := range slices.Backward(t) {
		relative, isMounted := below(m.at, name)
		if !isMounted {
			continue
		}
		target, err := filepath.EvalSymlinks(filepath.Join(m.from, relative))
		if err != nil || relative != "." && !m.has(filepath.Join(m.from, relative)) {
			continue
		}
		if _, isInside := below(m.within, target); !isInside {
			return "", fmt.Errorf("the link %s %w", name, errLeaves)
		}
		return target, nil
	}
	return "", fmt.Errorf("%s: %w", name, fs.ErrNotExist)
}

// list returns the names in a folder of the source, sorted, and whether it is one.
func (t tree) list(dir string) (names []string, isFolder bool) {
	for _, m := range t {
		if relative, leadsThere := below(dir, m.at); leadsThere && relative != "." {
			first, _, _ := strings.Cut(filepath.ToSlash(relative), "/")
			names, isFolder = append(names, first), true
		}
		if relative, isMounted := below(m.at, dir); isMounted {
			entries, err := os.ReadDir(filepath.Join(m.from, relative))
			isFolder = isFolder || err == nil
			for _, entry := range entries {
				if m.has(filepath.Join(m.from, relative, entry.Name())) {
					names = append(names, entry.Name())
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), isFolder
}

// files returns the paths of all files below a folder of the source.
func (t tree) files(dir string) (files []string) {
	const deepest = 32 // links may form a loop
	names, _ := t.list(dir)
	for _, name := range names {
		name = filepath.Join(dir, name)
		if _, isFolder := t.list(name); !isFolder {
			files = append(files, name)
		} else if len(segments(name)) < deepest {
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

// A view is a tree as kustomize's file system. It can only be read.
type view struct {
	filesys.FileSystem
	tree tree
	// locate returns the file on disk for a path of the source.
	locate func(name string) (string, error)
	// read returns the content that kustomize gets for a path of the source.
	read func(name string) ([]byte, error)
}

func inTree(name string) string {
	relative, _ := filepath.Rel(treeRoot, path.Clean(name))
	return relative
}

func (v view) ReadFile(name string) ([]byte, error) { return v.read(inTree(name)) }

func (v view) IsDir(name string) bool {
	_, isFolder := v.tree.list(inTree(name))
	return isFolder
}

func (v view) Exists(name string) bool {
	_, err := v.locate(inTree(name))
	return err == nil || v.IsDir(name)
}

func (v view) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name = path.Clean(name)
	if _, err := v.locate(inTree(name)); errors.Is(err, errLeaves) || err != nil && !v.IsDir(name) {
		return "", "", err
	}
	if v.IsDir(name) {
		return filesys.ConfirmedDir(name), "", nil
	}
	return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), nil
}
