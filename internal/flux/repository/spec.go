package repository

import (
	"maps"
	"path/filepath"
	"reflect"
)

// addSpec adds the settings of the Flux Kustomization to the folder's kustomization.yaml, as kustomize-controller does.
func (f *folder) addSpec(kustomization map[string]any) {
	for key, field := range map[string]string{
		"namespace": "targetNamespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix",
	} {
		if value := f.spec.Get(field); value.IsSet() {
			kustomization[key] = value.Text()
		}
	}
	for _, patch := range f.spec.Get("patches").Items() {
		fields := map[string]any{"patch": patch.Get("patch").Str(), "target": patch.Get("target").Any()}
		appendItem(kustomization, "patches", fields)
	}
	for _, component := range f.spec.Get("components").Items() {
		exists := f.tree.isFolder(filepath.Join(f.path, component.Text()))
		if exists || f.spec.Get("ignoreMissingComponents").Any() != true {
			appendItem(kustomization, "components", component.Text())
		}
	}
	for _, image := range f.spec.Get("images").Items() {
		fields, _ := image.Any().(map[string]any)
		addImage(kustomization, fields)
	}
}

func appendItem(kustomization map[string]any, key string, item any) {
	list, _ := kustomization[key].([]any)
	kustomization[key] = append(list, item)
}

// addImage appends an image, or merges it into the one of the same name. A new tag or digest replaces both.
func addImage(kustomization, image map[string]any) {
	stated := imageNamed(kustomization, image["name"])
	if stated == nil {
		appendItem(kustomization, "images", image)
		return
	}
	if image["newTag"] != nil || image["digest"] != nil {
		stated["newTag"] = nil
		stated["digest"] = nil
	}
	maps.Copy(stated, image)
}

func imageNamed(kustomization map[string]any, name any) map[string]any {
	images, _ := kustomization["images"].([]any)
	for _, image := range images {
		if fields, _ := image.(map[string]any); reflect.DeepEqual(fields["name"], name) {
			return fields
		}
	}
	return nil
}
