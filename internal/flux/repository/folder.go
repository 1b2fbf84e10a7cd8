package repository

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A folder is the path of one Kustomization, on its way through kustomize.
type folder struct {
	tree tree
	path string
	spec manifest.Value
	// edited takes the place of files on disk, by their path there.
	edited map[string][]byte

	// readOnDisk and readInSource have the files that kustomize has read, by their path in those two places.
	readOnDisk, readInSource map[string]bool
	// releaseFiles has those that may define a HelmRelease.
	releaseFiles []string
	// aimsPatches gives every patch a target, so that one for an object of a remote base does nothing.
	aimsPatches bool
	// remote has the bases that were left out.
	remote []string
	// fault is the first reason why a file was refused. kustomize's own words bury it.
	fault error
}

// kustomizationIn returns the path of a folder's kustomization, or "".
func (t tree) kustomizationIn(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, err := t.onDisk(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// build returns the folder's objects as kustomize-controller builds them, before any variable is substituted.
func (f *folder) build() ([]byte, error) {
	if _, err := f.tree.onDisk(f.path); errors.Is(err, errLeaves) {
		return nil, err
	}
	if _, isFolder := f.tree.list(f.path); !isFolder {
		return nil, fmt.Errorf("there is no folder %s", f.path)
	}
	own := f.tree.kustomizationIn(f.path)
	kustomization, err := f.readOrMake(own)
	if err != nil {
		return nil, err
	}
	f.addSpec(kustomization)
	top, err := f.encode(kustomization, f.path)
	if err != nil {
		return nil, err
	}
	topFile := cmp.Or(own, filepath.Join(f.path, konfig.DefaultKustomizationFileName()))
	disk := view{filesys.MakeFsInMemory(), f.tree, f.locate, func(name string) ([]byte, error) {
		if name == topFile {
			return top, nil
		}
		return f.readForKustomize(name)
	}}
	built, err := flux.Kustomize(disk, path.Join(treeRoot, filepath.ToSlash(f.path)))
	switch {
	case err == nil:
		return built, nil
	case len(f.remote) > 0 && !f.aimsPatches:
		f.aimsPatches = true
		return f.build()
	case own == "":
		f.fault = cmp.Or(f.fault, f.strayFile())
	}
	return nil, cmp.Or(f.fault, errors.New(lastCause(err)))
}

// strayFile returns an error for a file without an object, such as hpafix's config, that Flux takes for a resource.
func (f *folder) strayFile() error {
	for _, resource := range f.scan(f.path) {
		name := filepath.Join(f.path, fmt.Sprint(resource))
		for _, o := range f.objectsIn(name) {
			if o.Kind() == "" || flux.Identify(o).Name == "" {
				return fmt.Errorf("%s is no Kubernetes object, and Flux reads every YAML file of a folder that has no "+
					"kustomization.yaml; list it in .sourceignore", name)
			}
		}
	}
	return nil
}

// objectsIn returns none for a file that cannot be read, which kustomize reports.
func (f *folder) objectsIn(name string) []*manifest.Object {
	content, _ := f.tree.readFile(name)
	return objectsOf(content)
}

func objectsOf(content []byte) []*manifest.Object {
	stream, err := manifest.Read("", content, manifest.AnyKind)
	if err != nil {
		return nil
	}
	return stream.Objects
}

// readOrMake returns the folder's own kustomization, or for "" the one that Flux makes.
func (f *folder) readOrMake(own string) (map[string]any, error) {
	if own == "" {
		return map[string]any{"resources": f.scan(f.path)}, nil
	}
	return f.readKustomization(own)
}

// scan lists what Flux takes from a folder that has no kustomization.
func (f *folder) scan(dir string) (resources []any) {
	names, _ := f.tree.list(dir)
	for _, name := range names {
		name = filepath.Join(dir, name)
		relative, _ := below(f.path, name)
		switch _, isFolder := f.tree.list(name); {
		case isFolder && f.tree.kustomizationIn(name) == "" && strings.Count(relative, string(filepath.Separator)) < 32:
			resources = append(resources, f.scan(name)...)
		case isFolder, isYAML(name):
			resources = append(resources, "./"+filepath.ToSlash(relative))
		}
	}
	return resources
}

// locate also finds a file that is edited, and not yet on disk.
func (f *folder) locate(name string) (string, error) {
	file, err := f.tree.onDisk(name)
	if errors.Is(err, fs.ErrNotExist) {
		dir, _ := f.tree.onDisk(filepath.Dir(name))
		if unwritten := filepath.Join(dir, filepath.Base(name)); f.edited[unwritten] != nil {
			return unwritten, nil
		}
	}
	return file, err
}

func (f *folder) read(name string) ([]byte, error) {
	file, err := f.locate(name)
	if err != nil {
		return nil, err
	}
	content, err := (&manifest.Reader{Files: f.edited}).ReadFile(file)
	if err != nil {
		return nil, err
	}
	f.readOnDisk[file] = true
	f.readInSource[name] = true
	if bytes.Contains(content, []byte(flux.KindHelmRelease)) {
		f.releaseFiles = append(f.releaseFiles, name)
	}
	return content, manifest.CheckLimits(name, content)
}

func (f *folder) readKustomization(name string) (map[string]any, error) {
	content, err := f.read(name)
	if err != nil {
		return nil, err
	}
	kustomization := map[string]any{}
	if err := yaml.Unmarshal(content, &kustomization); err != nil {
		return nil, fmt.Errorf("%s: %s", name, flux.WithoutQuotation(err))
	}
	return kustomization, nil
}

func (f *folder) readForKustomize(name string) (content []byte, err error) {
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(name)) {
		var kustomization map[string]any
		if kustomization, err = f.readKustomization(name); err == nil {
			content, err = f.encode(kustomization, filepath.Dir(name))
		}
	} else {
		content, err = f.read(name)
	}
	if bytes.Contains(content, []byte("builtin")) &&
		regexp.MustCompile(`(?m)^[^#]*[pP]aths?:[\s\["'-]*https?://`).Match(content) {
		content, err = nil, fmt.Errorf("%s names a remote file, which hpafix does not fetch", name)
	}
	// kustomize tries each resource as a file first.
	if _, isFolder := f.tree.list(name); err != nil && !isFolder && !errors.Is(err, fs.ErrNotExist) {
		f.fault = cmp.Or(f.fault, err)
	}
	return content, err
}

// addSpec adds what the Flux Kustomization says to the folder's own.
func (f *folder) addSpec(kustomization map[string]any) {
	for key, field := range map[string]string{
		"namespace": "targetNamespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix",
	} {
		if value := f.spec.Get(field); value.IsSet() {
			kustomization[key] = value.Text()
		}
	}
	add := func(key string, item any) {
		list, _ := kustomization[key].([]any)
		kustomization[key] = append(list, item)
	}
	for _, patch := range f.spec.Get("patches").Items() {
		add("patches", map[string]any{"patch": patch.Get("patch").Str(), "target": patch.Get("target").Any()})
	}
	for _, component := range f.spec.Get("components").Items() {
		_, exists := f.tree.list(filepath.Join(f.path, component.Text()))
		if exists || f.spec.Get("ignoreMissingComponents").Any() != true {
			add("components", component.Text())
		}
	}
	for _, image := range f.spec.Get("images").Items() {
		fields, _ := image.Any().(map[string]any)
		if stated := imageNamed(kustomization, fields["name"]); stated == nil {
			add("images", fields)
		} else {
			if fields["newTag"] != nil || fields["digest"] != nil {
				stated["newTag"], stated["digest"] = nil, nil
			}
			maps.Copy(stated, fields)
		}
	}
}

func imageNamed(kustomization map[string]any, name any) map[string]any {
	images, _ := kustomization["images"].([]any)
	for _, image := range images {
		if fields, _ := image.(map[string]any); fields["name"] == name {
			return fields
		}
	}
	return nil
}

// lastCause cuts kustomize's error, which repeats itself for each folder on the way, down to its end.
func lastCause(err error) string {
	message := strings.ReplaceAll(err.Error(), treeRoot+"/", "")
	for _, lead := range []string{"accumulation err='", "recursed accumulation of path ", "accumulating resources: "} {
		if i := strings.LastIndex(message, lead); i >= 0 {
			message = message[i+len(lead):]
		}
	}
	return flux.WithoutQuotation(errors.New(message))
}
