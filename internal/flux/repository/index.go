package repository

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

// An index records what the YAML files of a repository list, without building anything. It saves the search for other
// clusters from running kustomize on every folder. Its keys are paths relative to the repository's root.
type index struct {
	// listed holds the files that each kustomization.yaml lists. A folder counts as its kustomization.yaml.
	listed map[string][]string
	// isComponent is set for the kustomization.yaml of a Component, which cannot be built by itself.
	isComponent map[string]bool
	// holdsFlux is set for a file with a Flux Kustomization.
	holdsFlux map[string]bool
	// operatorPaths holds the folders that the Flux Operator's objects in each file apply. hpafix does not follow them.
	operatorPaths map[string][]string
}

func readIndex(content tree) index {
	x := index{
		listed: map[string][]string{}, isComponent: map[string]bool{}, holdsFlux: map[string]bool{},
		operatorPaths: map[string][]string{},
	}
	for _, name := range content.files(".") {
		mayHoldObjects := isYAML(name) || filepath.Ext(name) == ".json"
		if !isKustomizationFile(name) && !mayHoldObjects {
			continue
		}
		text, _ := content.readFile(name) // kustomize reports a file that matters and cannot be read
		if fluxGroups().Match(text) {
			x.addObjects(name, objectsOf(text))
		}
		if isKustomizationFile(name) && !x.holdsFlux[name] {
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

// reachableFrom returns a file and all files that it lists, directly or indirectly.
func (x index) reachableFrom(name string) []string {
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

// starts returns the files from which a cluster might start: those that lead to a Flux Kustomization or to a wanted
// file. The files that reach the most others come first, and then the least nested, since the top of a cluster is
// usually both.
func (x index) starts(isWanted map[string]bool) []string {
	reach := map[string]int{}
	for name := range x.holdsFlux {
		reach[name] = 1
	}
	for name := range x.operatorPaths {
		reach[name] = 1
	}
	for name := range x.listed {
		reachable := x.reachableFrom(name)
		matters := slices.ContainsFunc(reachable, func(file string) bool {
			return x.appliesFolders(file) || isWanted[file]
		})
		if matters && !x.isComponent[name] {
			reach[name] = len(reachable)
		}
	}
	return slices.SortedFunc(maps.Keys(reach), func(a, b string) int {
		return cmp.Or(reach[b]-reach[a], len(segments(a))-len(segments(b)), strings.Compare(a, b))
	})
}

func (x index) appliesFolders(name string) bool {
	return x.holdsFlux[name] || len(x.operatorPaths[name]) > 0
}

// filesOfTop returns the indexed files of the top folder that start is in. If start is a kustomization.yaml, those are
// the files that it reaches. Otherwise they are start and the other files beside it that hold a Flux Kustomization.
func (x index) filesOfTop(start string) []string {
	files := x.reachableFrom(start)
	if _, listsFiles := x.listed[start]; listsFiles {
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
