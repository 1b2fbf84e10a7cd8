package testkit

import (
	flux "github.com/fluxcd/pkg/apis/kustomize"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"
)

// Flux decodes a postRenderers block strictly into Flux's types, and applies it
// to a stream with the options that helm-controller gives kustomize.
func Flux(stream, block []byte) ([]any, error) {
	var spec struct {
		PostRenderers []struct {
			Kustomize struct{ Patches []flux.Patch }
		}
	}
	if err := yaml.UnmarshalStrict(block, &spec); err != nil {
		return nil, err
	}
	kustomization := types.Kustomization{Resources: []string{"release.yaml"}}
	for _, renderer := range spec.PostRenderers {
		for _, p := range renderer.Kustomize.Patches {
			kind := resid.Gvk{Group: p.Target.Group, Version: p.Target.Version, Kind: p.Target.Kind}
			target := &types.Selector{ResId: resid.ResId{Gvk: kind, Name: p.Target.Name, Namespace: p.Target.Namespace}}
			target.AnnotationSelector = p.Target.AnnotationSelector
			kustomization.Patches = append(kustomization.Patches, types.Patch{Patch: p.Patch, Target: target})
		}
	}
	text, err := yaml.Marshal(kustomization)
	if err != nil {
		return nil, err
	}
	disk := filesys.MakeFsInMemory()
	if err := disk.WriteFile("release.yaml", stream); err != nil {
		return nil, err
	}
	if err := disk.WriteFile("kustomization.yaml", text); err != nil {
		return nil, err
	}
	options := &krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	resources, err := krusty.MakeKustomizer(options).Run(disk, ".")
	if err != nil {
		return nil, err
	}
	built, err := resources.AsYaml()
	if err != nil {
		return nil, err
	}
	return Objects(built)
}
