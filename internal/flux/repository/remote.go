package repository

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

// encode writes a kustomization without its remote entries, which kustomize would fetch.
func (f *folder) encode(kustomization map[string]any, dir string) ([]byte, error) {
	for _, text := range stringsIn(kustomization) { // which may be patches
		if err := manifest.CheckLimits("a patch", []byte(text)); err != nil {
			return nil, err
		}
	}
	for key, value := range kustomization {
		if !slices.Contains([]string{"commonAnnotations", "metadata"}, key) {
			kustomization[key] = f.withoutRemote(value)
		}
	}
	if f.aimsPatches {
		f.aimPatches(kustomization, dir)
	}
	// One without any entry would be refused as empty.
	if resources, _ := kustomization["resources"].([]any); len(resources) == 0 {
		kustomization["resources"] = []any{}
	}
	return yaml.Marshal(kustomization)
}

var remoteAddress = lazy.Regexp(`(?i)^([\w.-]+=)?(\w+://|git::|[\w-]+@|github\.com[/:])`)

func (f *folder) withoutRemote(value any) any {
	isRemote := func(item any) bool {
		if fields, isMap := item.(map[string]any); isMap {
			item = cmp.Or(fields["path"], fields["env"])
		}
		text, _ := item.(string)
		return !strings.Contains(text, "\n") && remoteAddress().MatchString(text)
	}
	switch value := value.(type) {
	case []any:
		local := []any{}
		for _, item := range value {
			if isRemote(item) {
				f.remote = append(f.remote, withoutLogin(stringsIn(item)))
			} else {
				local = append(local, f.withoutRemote(item))
			}
		}
		return local
	case map[string]any:
		if isRemote(value) {
			f.remote = append(f.remote, withoutLogin(stringsIn(value)))
			return nil
		}
		for _, key := range []string{"files", "envs"} {
			if value[key] != nil {
				value[key] = f.withoutRemote(value[key])
			}
		}
	}
	return value
}

// withoutLogin returns the address among some texts, less any password.
func withoutLogin(texts []string) string {
	address := slices.MaxFunc(texts, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return regexp.MustCompile(`://[^/]*@`).ReplaceAllString(address, "://")
}

// aimPatches gives a target to each patch that has none. Only such a patch fails when its object is missing.
func (f *folder) aimPatches(kustomization map[string]any, dir string) {
	var aimed []any
	aim := func(text, file string) {
		for _, o := range slices.Concat(objectsOf([]byte(text)), f.objectsIn(filepath.Join(dir, file))) {
			id := flux.Identify(o)
			aimed = append(aimed, map[string]any{"patch": string(o.Text()), "target": map[string]any{
				"kind": id.Kind, "name": regexp.QuoteMeta(id.Name), "namespace": id.Namespace,
			}})
		}
	}
	for _, textOrFile := range stringsIn(kustomization["patchesStrategicMerge"]) {
		if strings.Contains(textOrFile, "\n") {
			aim(textOrFile, "")
		} else {
			aim("", textOrFile)
		}
	}
	patches, _ := kustomization["patches"].([]any)
	for _, patch := range patches {
		fields, _ := patch.(map[string]any)
		text, _ := fields["patch"].(string)
		file, _ := fields["path"].(string)
		if fields["target"] == nil {
			aim(text, file)
		} else {
			aimed = append(aimed, patch)
		}
	}
	kustomization["patches"], kustomization["patchesStrategicMerge"] = aimed, nil
}
