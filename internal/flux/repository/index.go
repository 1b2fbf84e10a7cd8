package repository

import (
	"bytes"
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/yaml"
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
}

func readIndex(content tree) index {
	x := index{listed: map[string][]string{}, isComponent: map[string]bool{}, holdsFlux: map[string]bool{}}
	for _, name := range content.files(".") {
		isKustomizationFile := slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(name))
		if !isKustomizationFile && !isYAML(name) {
			continue
		}
		text, _ := content.readFile(name) // kustomize reports a file that matters and cannot be read
		namesFluxGroup := bytes.Contains(text, []byte(kustomizationGroup+"/"))
		if namesFluxGroup && slices.ContainsFunc(objectsOf(text), isKustomization) {
			x.holdsFlux[name] = true
		} else if isKustomizationFile {
			x.addKustomization(content, name, text)
		}
	}
	return x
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
	for name := range x.listed {
		below := x.below(name)
		matters := slices.ContainsFunc(below, func(file string) bool { return x.holdsFlux[file] || isWanted[file] })
		if matters && !x.isComponent[name] {
			reach[name] = len(below)
		}
	}
	return slices.SortedFunc(maps.Keys(reach), func(a, b string) int {
		return cmp.Or(reach[b]-reach[a], len(segments(a))-len(segments(b)), strings.Compare(a, b))
	})
}

// fluxFoldersBelow returns the folders of the files with a Flux Kustomization that a file lists.
func (x index) fluxFoldersBelow(name string) (dirs []string) {
	for _, file := range x.below(name) {
		if x.holdsFlux[file] {
			dirs = append(dirs, filepath.Dir(file))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(dirs)))
}

func isYAML(name string) bool { return filepath.Ext(name) == ".yaml" || filepath.Ext(name) == ".yml" }
