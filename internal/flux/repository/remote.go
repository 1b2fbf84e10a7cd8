package repository

import (
	"bytes"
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

// encode returns a kustomization as YAML, without its remote entries, which kustomize would fetch.
func (f *folder) encode(kustomization map[string]any, dir string) ([]byte, error) {
	for _, text := range stringsIn(kustomization) { // Any string may be an inline patch.
		if err := manifest.CheckLimits("a patch", []byte(text)); err != nil {
			return nil, err
		}
	}
	for key, value := range kustomization {
		if !slices.Contains([]string{"commonAnnotations", "metadata"}, key) {
			kustomization[key] = f.withoutRemote(value)
		}
	}
	if f.addsPatchTargets {
		f.addPatchTargets(kustomization, dir)
	}
	// kustomize would refuse a kustomization that has nothing left in it.
	if resources, _ := kustomization["resources"].([]any); len(resources) == 0 {
		kustomization["resources"] = []any{}
	}
	return yaml.Marshal(kustomization)
}

var remoteAddress = lazy.Regexp(`(?i)^([\w.-]+=)?(\w+://|git::|[\w-]+@|github\.com[/:])`)

// namesRemoteFile reports whether content configures a builtin kustomize plugin with a path that is a URL.
func namesRemoteFile(content []byte) bool {
	return bytes.Contains(content, []byte("builtin")) && remotePathField().Match(content)
}

var remotePathField = lazy.Regexp(`(?m)^[^#]*[pP]aths?:[\s\["'-]*https?://`)

// withoutRemote returns a field of a kustomization without its remote entries, which it adds to f.remoteBases.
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
				f.remoteBases = append(f.remoteBases, addressWithoutLogin(stringsIn(item)))
			} else {
				local = append(local, f.withoutRemote(item))
			}
		}
		return local
	case map[string]any:
		if isRemote(value) {
			f.remoteBases = append(f.remoteBases, addressWithoutLogin(stringsIn(value)))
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

// addressWithoutLogin picks the address among an entry's strings, which is the one with the most slashes, and removes
// any user and password from it.
func addressWithoutLogin(texts []string) string {
	address := slices.MaxFunc(texts, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return regexp.MustCompile(`://[^/]*@`).ReplaceAllString(address, "://")
}

// addPatchTargets gives a target to each patch that has none. A patch without a target fails if its object is
// missing, while a patch with a target does nothing.
func (f *folder) addPatchTargets(kustomization map[string]any, dir string) {
	var targeted []any
	addTargeted := func(text, file string) {
		for _, o := range slices.Concat(objectsOf([]byte(text)), f.objectsIn(filepath.Join(dir, file))) {
			id := flux.Identify(o)
			targeted = append(targeted, map[string]any{"patch": string(o.Text()), "target": map[string]any{
				"kind": id.Kind, "name": regexp.QuoteMeta(id.Name), "namespace": id.Namespace,
			}})
		}
	}
	for _, textOrFile := range stringsIn(kustomization["patchesStrategicMerge"]) {
		if strings.Contains(textOrFile, "\n") {
			addTargeted(textOrFile, "")
		} else {
			addTargeted("", textOrFile)
		}
	}
	patches, _ := kustomization["patches"].([]any)
	for _, patch := range patches {
		fields, _ := patch.(map[string]any)
		text, _ := fields["patch"].(string)
		file, _ := fields["path"].(string)
		if fields["target"] == nil {
			addTargeted(text, file)
		} else {
			targeted = append(targeted, patch)
		}
	}
	kustomization["patches"] = targeted
	kustomization["patchesStrategicMerge"] = nil
}
