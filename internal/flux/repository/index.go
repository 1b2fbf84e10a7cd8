package repository

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

// An index is what the YAML files of a repository list, which is read without building anything. It spares the search
// for other clusters a run of kustomize on every folder. Its keys are paths from the root.
type index struct {
	// listed has the files that each kustomization.yaml lists. A folder counts as its kustomization.yaml.
	listed map[string][]string
	// isComponent is set for a kustomization.yaml that cannot be built by itself.
	isComponent map[string]bool
	// holdsFlux is set for a file with a Flux Kustomization.
	holdsFlux map[string]bool
	// operatorPaths has the folders that the Flux Operator's objects in a file apply. hpafix does not follow those.
	operatorPaths map[string][]string
}

func readIndex(content tree) index {
	x := index{
		listed: map[string][]string{}, isComponent: map[string]bool{}, holdsFlux: map[string]bool{},
		operatorPaths: map[string][]string{},
	}
	for _, name := range content.files(".") {
		isKustomizationFile := slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(name))
		mayHoldObjects := isYAML(name) || filepath.Ext(name) == ".json"
		if !isKustomizationFile && !mayHoldObjects {
			continue
		}
		text, _ := content.readFile(name) // kustomize reports a file that matters and cannot be read
		if fluxGroups().Match(text) {
			x.addObjects(name, objectsOf(text))
		}
		if isKustomizationFile && !x.holdsFlux[name] {
			x.addKustomization(content, name, text)
		}
	}
	return x
}

var (
	// fluxGroups matches the API groups of the kinds that apply folders, so that no other file is parsed.
	fluxGroups = lazy.Regexp(`kustomize\.toolkit\.fluxcd\.io/|fluxcd\.controlplane\.io/`)
	// operatorTemplate matches an expression in a ResourceSet.
	operatorTemplate = lazy.Regexp(`<<.*?>>`)
)

func (x index) addObjects(name string, objects []*manifest.Object) {
	addPath := func(path manifest.Value) {
		pattern := operatorTemplate().ReplaceAllStringFunc(path.Text(), flux.Placeholder)
		x.operatorPaths[name] = append(x.operatorPaths[name], inSource(pattern))
	}
	for _, o := range objects {
		if isKustomization(o) {
			x.holdsFlux[name] = true
		}
		if path := o.Get("spec", "sync", "path"); o.Kind() == "FluxInstance" && path.IsSet() {
			addPath(path)
		}
		for _, resource := range o.Get("spec", "resources").Items() {
			if o.Kind() == "ResourceSet" && resource.Get("kind").Str() == "Kustomization" {
				addPath(resource.Get("spec", "path"))
			}
		}
	}
}

func (x index) addKustomization(content tree, name string, text []byte) {
	var file struct {
		Kind                         string
		Resources, Bases, Components []string
	}
	_ = yaml.Unmarshal(text, &file) // a file that cannot be read lists nothing
	x.isComponent[name] = file.Kind == "Component"
	for _, item := range slices.Concat(file.Resources, file.Bases, file.Components) {
		target := filepath.Join(filepath.Dir(name), item)
		x.listed[name] = append(x.listed[name], cmp.Or(content.kustomizationIn(target), target))
	}
}

// below returns a file and all that it lists, directly or not.
func (x index) below(name string) []string {
	all := []string{name}
	isSeen := map[string]bool{name: true}
	for i := 0; i < len(all); i++ {
		for _, listed := range x.listed[all[i]] {
			if !isSeen[listed] {
				isSeen[listed] = true
				all = append(all, listed)
			}
		}
	}
	return all
}

// starts returns the files that lead to a Flux Kustomization or to a wanted file. A file comes before those that it
// lists, and before those that lie deeper, since the top of a cluster usually does both.
func (x index) starts(isWanted map[string]bool) []string {
	reach := map[string]int{}
	for name := range x.holdsFlux {
		reach[name] = 1
	}
	for name := range x.operatorPaths {
		reach[name] = 1
	}
	for name := range x.listed {
		below := x.below(name)
		matters := slices.ContainsFunc(below, func(file string) bool {
			return x.appliesFolders(file) || isWanted[file]
		})
		if matters && !x.isComponent[name] {
			reach[name] = len(below)
		}
	}
	return slices.SortedFunc(maps.Keys(reach), func(a, b string) int {
		return cmp.Or(reach[b]-reach[a], len(segments(a))-len(segments(b)), strings.Compare(a, b))
	})
}

func (x index) appliesFolders(name string) bool {
	return x.holdsFlux[name] || len(x.operatorPaths[name]) > 0
}

// filesOfTop returns the known files that the folder of a start holds or lists.
func (x index) filesOfTop(start string) []string {
	files := x.below(start)
	if _, isKustomizationFile := x.listed[start]; isKustomizationFile {
		return files
	}
	for name := range x.holdsFlux {
		if name != start && filepath.Dir(name) == filepath.Dir(start) {
			files = append(files, name)
		}
	}
	return files
}

func isYAML(name string) bool { return filepath.Ext(name) == ".yaml" || filepath.Ext(name) == ".yml" }
