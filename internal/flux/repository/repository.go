// Package repository follows a Git repository as Flux's controllers do: from a cluster's folder, through its
// Kustomizations, to a render of each HelmRelease. It names what only the cluster could tell.
package repository

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A Repository is the Git checkout that clusters are bootstrapped from.
type Repository struct {
	// Root has no links in its path. It is "" for a build that the user has made.
	Root string
	// Sources holds the folders that stand in for other sources, by NAME or NAMESPACE/NAME.
	Sources map[string]string
	// Namespace is that of the objects that state none.
	Namespace string
	// StandIns take the place of the Secrets and values that cannot be read.
	StandIns []*manifest.Object
	// Progress, if set, is told of the search for other clusters.
	Progress func(doing string) (update func(fraction float64), done func())

	contents cache[[2]string, tree] // by folder and ignore patterns
	// others are the clusters that were not named, once they have been looked for.
	others []otherCluster
	search sync.Once
}

func (r *Repository) content(dir, ignore string) tree {
	content, _ := r.contents.get([2]string{dir, ignore}, func() (tree, error) { return packed(dir, ignore), nil })
	return content
}

// Holds reports whether a file on disk is in the repository.
func (r *Repository) Holds(file string) bool {
	_, isInside := below(r.Root, file)
	return isInside
}

// RootOf returns the root of the Git repository that holds a folder.
func RootOf(dir string) (string, error) {
	root, err := realPath(dir)
	if err != nil {
		return "", err
	}
	for ; root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, ".git")); err == nil {
			return root, nil
		}
	}
	return "", fmt.Errorf("%s is in no Git repository, so the paths of its Kustomizations have no root", dir)
}

func realPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}
