package repository

import (
	"fmt"
	"sync"

	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
)

const kustomizationGroup = "kustomize.toolkit.fluxcd.io"

// A Kustomization is a Flux Kustomization, or the top folder of a cluster, where a walk starts.
type Kustomization struct {
	folder
	// File is the path of its kustomization.yaml on disk. It is "" if Flux generates that file.
	File string

	// name and namespace are empty for a top folder, unless that holds the Kustomization that applies it.
	name, namespace string
	// parent is the Kustomization that applies this one. It is nil for a top folder.
	parent *Kustomization
	// home is the cluster that holds the Kustomization, and target is the cluster that gets its objects. They differ
	// if it has a kubeConfig.
	home, target *Build
	// built holds kustomize's output until its variables are substituted.
	built []*manifest.Object
	// definitions holds the HelmReleases as its files state them. They are read on first use.
	definitions     []definition
	definitionsOnce sync.Once
}

func isKustomization(o *manifest.Object) bool {
	return o.Kind() == "Kustomization" && flux.Identify(o).Group == kustomizationGroup
}

func (k *Kustomization) String() string {
	if k.name == "" {
		return k.path
	}
	return fmt.Sprintf("Kustomization %s/%s", k.namespace, k.name)
}

// Key returns a name for the Kustomization that is unique across all clusters.
func (k *Kustomization) Key() string { return k.home.Cluster + ": " + k.String() }

// Path returns the Kustomization's folder, relative to the root of its source.
func (k *Kustomization) Path() string { return k.path }

// leaveUnfollowed records that the walk cannot build the Kustomization.
func (k *Kustomization) leaveUnfollowed(why string) {
	k.target.Unseen.add(unseenFolder, k.String()+", "+why)
	k.target.unfollowed = append(k.target.unfollowed, k)
}
