package report

import (
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// IsResourceList selects, for manifest.Read, what kustomize and kpt hand to a function.
func IsResourceList(kind string) bool { return kind == "ResourceList" }

// ResourceList is the repaired ResourceList, with the findings added to its results.
func (r Run) ResourceList() ([]byte, error) {
	if len(r.Findings) == 0 {
		return r.Manifests(), nil
	}
	stream, err := manifest.Read(r.Files[0].Name, r.Manifests(), IsResourceList)
	if err != nil {
		return nil, err
	}
	field := stream.Lists[0].Get("results")
	results, _ := field.Any().([]any)
	for _, f := range r.Findings {
		result := map[string]any{
			"message":  r.annotation(f),
			"severity": string(r.severity(f)),
			"tags":     map[string]any{"rule": f.Rule},
		}
		if o := f.Object; o.Kind != "" {
			ref := map[string]any{"apiVersion": scaling.APIVersion(o.Kind), "kind": o.Kind, "name": o.Name}
			if o.Namespace != "" {
				ref["namespace"] = o.Namespace
			}
			result["resourceRef"] = ref
		}
		results = append(results, result)
	}
	if err := manifest.Apply(field.Set(results)); err != nil {
		return nil, err
	}
	return stream.Bytes()
}
