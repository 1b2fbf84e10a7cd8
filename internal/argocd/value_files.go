package argocd

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// valueFiles returns the paths of the values files in Argo CD's order. A file that is listed twice keeps its first
// position, and a glob skips a file that any entry lists by name.
func (r repository) valueFiles(p parameters, getenv environment) (files []string, _ error) {
	expand := getenv.expand
	if p.ignoreMissingValueFiles {
		// If Argo CD expanded a name differently, the file would seem missing and be skipped without a warning.
		expand = getenv.expandStrictly
	}
	var names []string
	for _, entry := range p.valueFiles {
		name, err := r.locate(entry, expand)
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	for _, name := range names {
		matches, err := r.match(name)
		if p.ignoreMissingValueFiles && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			hasOwnEntry := match != name && slices.Contains(names, match)
			file := r.onDisk(match)
			if !hasOwnEntry && !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files, nil
}

// match returns the files that a name or a glob stands for. Braces alone make no glob in Argo CD.
func (r repository) match(name string) ([]string, error) {
	if !strings.ContainsAny(name, "*?[") {
		return []string{name}, r.checkPath(r.onDisk(name))
	}
	matches, err := doublestar.Glob(r.FS(), filepath.ToSlash(name), doublestar.WithFilesOnly())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(matches) == 0 {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return matches, nil
}
