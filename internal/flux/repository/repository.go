// Package repository follows a Git repository as Flux's controllers do: from a cluster's folder, through its
// Kustomizations, to a render of each HelmRelease. It also lists what it cannot see without the cluster.
//
// Following the Kustomizations of one cluster is called a walk. It starts at the cluster's top folder, which is the
// path that Flux was bootstrapped with. A named cluster is one whose top folder the user passed with --path.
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
	// Root is the checkout's path, with symbolic links resolved. It is "" for a build that the user has made.
	Root string
	// Sources holds the folders that stand in for other sources, by NAME or NAMESPACE/NAME.
	Sources map[string]string
	// Namespace is the default for objects that state none.
	Namespace string
	// StandIns take the place of the Secrets and values that cannot be read.
	StandIns []*manifest.Object
	// Progress, if set, reports the progress of the search for other clusters.
	Progress func(doing string) (update func(fraction float64), done func())

	contents cache[contentKey, tree]
	// others holds the clusters that were not named. They are searched for on first use.
	others     []otherCluster
	othersOnce sync.Once
}

type contentKey struct{ dir, ignore string }

// content returns a folder as a source with the given spec.ignore.
func (r *Repository) content(dir, ignore string) tree {
	key := contentKey{dir: dir, ignore: ignore}
	content, _ := r.contents.get(key, func() (tree, error) { return packed(dir, ignore), nil })
	return content
}

// Holds reports whether a file on disk is in the repository.
func (r *Repository) Holds(file string) bool {
	_, isInside := relativeTo(r.Root, file)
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
