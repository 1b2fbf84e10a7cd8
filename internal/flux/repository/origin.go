package repository

import (
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/flux"
)

// Origin names the release, its cluster, and the file that defines it.
func (r Release) Origin() finding.Origin {
	origin := finding.Origin{HelmRelease: strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")}
	if r.Kustomization == nil {
		return origin
	}
	origin.Cluster = r.Build.Cluster
	r.Kustomization.definitionsOnce.Do(r.Kustomization.findDefinitions)
	// kustomize may have given the release a prefix, a suffix or another namespace. So pick the definition with the
	// longest name that the release's name contains, and let the namespace break a tie.
	best := -1
	for _, d := range r.Kustomization.definitions {
		if !strings.Contains(r.AsBuilt.Name, d.id.Name) {
			continue
		}
		fit := 2 * len(d.id.Name)
		if d.id.Namespace == r.AsBuilt.Namespace {
			fit++
		}
		if fit > best {
			best = fit
			origin.Place = d.place
		}
	}
	return origin
}

// A definition is a HelmRelease as a file states it.
type definition struct {
	id    resid.ResId
	place finding.Place
}

func (k *Kustomization) findDefinitions() {
	for _, name := range k.releaseFiles {
		file, _ := k.tree.onDisk(name)
		if relative, isInside := relativeTo(k.target.repository.Root, file); isInside {
			file = filepath.ToSlash(relative)
		}
		for _, o := range k.objectsIn(name) {
			hasChart := o.Get("spec", "chart").IsSet() || o.Get("spec", "chartRef").IsSet()
			if flux.IsHelmRelease(o) && hasChart {
				place := finding.Place{File: file, Line: o.Root().Line()}
				k.definitions = append(k.definitions, definition{id: flux.Identify(o), place: place})
			}
		}
	}
}
