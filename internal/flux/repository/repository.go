// Package repository follows a Git repository as Flux's controllers do: from a cluster's folder, through its
// Kustomizations, to a render of each HelmRelease. It names what only the cluster could tell.
package repository

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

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

	contents cache[[2]string, tree] // by folder and ignore patterns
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

// HasRead reports whether a walk has read a file on disk.
func (b *Build) HasRead(file string) bool { return b.files[file] }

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

// OtherClusters walks from each folder that has a Flux Kustomization which none of some builds has read.
func (r *Repository) OtherClusters(ctx context.Context, known []*Build) (others []*Build) {
	content := r.content(r.Root, "")
	for _, name := range content.files(".") {
		file := filepath.Join(r.Root, name)
		isRead := func(b *Build) bool { return b.files[file] }
		if !isYAML(name) || slices.ContainsFunc(known, isRead) || slices.ContainsFunc(others, isRead) {
			continue
		}
		text, _ := content.readFile(name)
		if !bytes.Contains(text, []byte(kustomizationGroup+"/")) {
			continue
		}
		if stream, err := manifest.Read(name, text, manifest.AnyKind); err == nil &&
			slices.ContainsFunc(stream.Objects, isKustomization) {
			builds, _ := r.Walk(ctx, filepath.Dir(file), Edits{})
			others = append(others, builds...)
		}
	}
	return others
}

func isYAML(name string) bool { return filepath.Ext(name) == ".yaml" || filepath.Ext(name) == ".yml" }
