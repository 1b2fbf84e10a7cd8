package repository

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A folder is the path of one Kustomization, with the state of its kustomize build.
type folder struct {
	tree tree
	path string
	// spec is the spec of the Flux Kustomization.
	spec manifest.Value
	// edited holds content that replaces files on disk, by their path on disk.
	edited map[string][]byte

	// readOnDisk and readInSource hold the files that kustomize has read, by their path on disk and in the source.
	readOnDisk, readInSource map[string]bool
	// releaseFiles holds the files that were read and may define a HelmRelease.
	releaseFiles []string
	// remoteBases holds the addresses that were left out of the build, since hpafix does not fetch them.
	remoteBases []string
	// addsPatchTargets gives every patch a target, so that a patch for an object of a remote base does nothing instead
	// of failing.
	addsPatchTargets bool
	// readErr is the first error for which a file was refused. It is clearer than the error that kustomize makes of it.
	readErr error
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
	if _, err := f.tree.onDisk(f.path); errors.Is(err, errLeavesRepository) {
		return nil, err
	}
	if !f.tree.isFolder(f.path) {
		return nil, fmt.Errorf("there is no folder %s", f.path)
	}
	own := f.tree.kustomizationIn(f.path)
	kustomization, err := f.readOrGenerate(own)
	if err != nil {
		return nil, err
	}
	f.addSpec(kustomization)
	top, err := f.encode(kustomization, f.path)
	if err != nil {
		return nil, err
	}
	topFile := cmp.Or(own, filepath.Join(f.path, konfig.DefaultKustomizationFileName()))
	read := func(name string) ([]byte, error) {
		if name == topFile {
			return top, nil
		}
		return f.readForKustomize(name)
	}
	disk := view{FileSystem: filesys.MakeFsInMemory(), tree: f.tree, locate: f.locate, read: read}
	built, err := flux.Kustomize(disk, path.Join(treeRoot, filepath.ToSlash(f.path)))
	if err == nil {
		return built, nil
	}
	if len(f.remoteBases) > 0 && !f.addsPatchTargets {
		// The build may have failed on a patch for an object of a remote base.
		f.addsPatchTargets = true
		return f.build()
	}
	if f.readErr != nil {
		return nil, f.readErr
	}
	if own == "" {
		if err := f.checkNoStrayFile(); err != nil {
			return nil, err
		}
	}
	return nil, errors.New(lastCause(err))
}

// checkNoStrayFile returns an error for a file that is not a Kubernetes object, such as hpafix's config, and that Flux
// would read as a resource.
func (f *folder) checkNoStrayFile() error {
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

// objectsIn returns the objects in a file. It returns none if the file cannot be read, which kustomize reports.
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

// readOrGenerate reads the folder's own kustomization.yaml. If own is "", it generates one as Flux does.
func (f *folder) readOrGenerate(own string) (map[string]any, error) {
	if own == "" {
		return map[string]any{"resources": f.scan(f.path)}, nil
	}
	return f.readKustomization(own)
}

// scan returns the resources that Flux lists for a folder that has no kustomization.yaml.
func (f *folder) scan(dir string) (resources []any) {
	names, _ := f.tree.list(dir)
	for _, name := range names {
		name = filepath.Join(dir, name)
		relative, _ := relativeTo(f.path, name)
		isFolder := f.tree.isFolder(name)
		isPlainFolder := isFolder && f.tree.kustomizationIn(name) == ""
		depth := strings.Count(relative, string(filepath.Separator))
		switch {
		case isPlainFolder && depth < maxDepth:
			resources = append(resources, f.scan(name)...)
		case isFolder, isYAML(name):
			resources = append(resources, "./"+filepath.ToSlash(relative))
		}
	}
	return resources
}

// locate returns the path on disk for a path of the source. It also finds a file that exists only in f.edited.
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

// readForKustomize returns a file's content for kustomize, and keeps the first error that matters in f.readErr.
func (f *folder) readForKustomize(name string) ([]byte, error) {
	content, err := f.readWithoutRemote(name)
	if namesRemoteFile(content) {
		content = nil
		err = fmt.Errorf("%s names a remote file, which hpafix does not fetch", name)
	}
	if err == nil {
		return content, nil
	}
	// kustomize tries each resource as a file first, so it expects these errors.
	isExpected := errors.Is(err, fs.ErrNotExist) || f.tree.isFolder(name)
	if !isExpected && f.readErr == nil {
		f.readErr = err
	}
	return content, err
}

// readWithoutRemote reads a file. If that is a kustomization.yaml, it leaves out the remote entries.
func (f *folder) readWithoutRemote(name string) ([]byte, error) {
	if !isKustomizationFile(name) {
		return f.read(name)
	}
	kustomization, err := f.readKustomization(name)
	if err != nil {
		return nil, err
	}
	return f.encode(kustomization, filepath.Dir(name))
}

func isKustomizationFile(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(name))
}

// lastCause returns the end of kustomize's error, which has a prefix for each folder that led to the failure.
func lastCause(err error) string {
	message := strings.ReplaceAll(err.Error(), treeRoot+"/", "")
	for _, lead := range []string{"accumulation err='", "recursed accumulation of path ", "accumulating resources: "} {
		if i := strings.LastIndex(message, lead); i >= 0 {
			message = message[i+len(lead):]
		}
	}
	return flux.WithoutQuotation(errors.New(message))
}
