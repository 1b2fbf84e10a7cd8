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

// ignoresReplicas reports whether the Kustomization's spec.ignore leaves an object's count to others.
func (k *Kustomization) ignoresReplicas(o *manifest.Object) bool {
	if !o.Get("spec", "replicas").IsSet() {
		return false
	}
	return slices.ContainsFunc(k.spec.Get("ignore").Items(), func(rule manifest.Value) bool {
		var target types.Selector
		if !slices.Contains(stringsIn(rule.Get("paths").Any()), "/spec/replicas") ||
			yaml.Unmarshal(manifest.Marshal(rule.Get("target").Any()), &target) != nil {
			return false
		}
		objects, err := resmap.NewFactory(provider.NewDefaultDepProvider().GetResourceFactory()).
			NewResMapFromBytes(o.Text())
		if err != nil {
			return false
		}
		selected, _ := objects.Select(target)
		return len(selected) > 0
	})
}

// Excuses reports whether a finding is about a count that Flux does not enforce.
func (b *Build) Excuses(f *finding.Finding) bool {
	return f.Kind == finding.StatedReplicas && f.Object != nil && b.countLeftAlone[f.Object.Position()]
}
