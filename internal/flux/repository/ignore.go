package repository

import (
	"slices"

	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
)

// ignoresReplicas reports whether an object states replicas, and the Kustomization's spec.ignore covers that field.
func (k *Kustomization) ignoresReplicas(o *manifest.Object) bool {
	if !o.Get("spec", "replicas").IsSet() {
		return false
	}
	return slices.ContainsFunc(k.spec.Get("ignore").Items(), func(rule manifest.Value) bool {
		paths := stringsIn(rule.Get("paths").Any())
		return slices.Contains(paths, "/spec/replicas") && selects(rule.Get("target"), o)
	})
}

// selects reports whether a kustomize target matches an object. A target that is not valid matches nothing.
func selects(target manifest.Value, o *manifest.Object) bool {
	var selector types.Selector
	if err := yaml.Unmarshal(manifest.Marshal(target.Any()), &selector); err != nil {
		return false
	}
	factory := resmap.NewFactory(provider.NewDefaultDepProvider().GetResourceFactory())
	objects, err := factory.NewResMapFromBytes(o.Text())
	if err != nil {
		return false
	}
	selected, _ := objects.Select(selector)
	return len(selected) > 0
}

// IsAboutIgnoredReplicas reports whether a finding is about replicas that spec.ignore tells Flux not to enforce.
func (b *Build) IsAboutIgnoredReplicas(f *finding.Finding) bool {
	if f.Kind != finding.StatedReplicas || f.Object == nil {
		return false
	}
	return b.replicasIgnored[f.Object.Position()]
}
