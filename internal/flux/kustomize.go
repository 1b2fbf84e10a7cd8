package flux

import (
	"errors"
	"io"
	"log"
	"os"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// kustomizeLock protects kustomize's global state.
var kustomizeLock sync.Mutex

// Kustomize builds a folder with the options that Flux's controllers use. It turns a panic of kustomize into an error.
func Kustomize(disk filesys.FileSystem, dir string) (built []byte, err error) {
	kustomizeLock.Lock()
	defer kustomizeLock.Unlock()
	defer hideWarnings()()
	defer func() {
		// A kustomization's own OpenAPI schema would stay in force for later builds. Reset only then, because
		// loading the built-in schema again is slow.
		if strings.Contains(openapi.GetSchemaVersion(), "custom") {
			openapi.ResetOpenAPI()
		}
		if recover() != nil {
			err = errors.New("kustomize cannot apply it")
		}
	}()
	options := &krusty.Options{PluginConfig: types.DisabledPluginConfig(), LoadRestrictions: types.LoadRestrictionsNone}
	resources, err := krusty.MakeKustomizer(options).Run(disk, dir)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}

// hideWarnings silences kustomize's warnings about deprecated fields, which name no file and repeat for each folder.
// kustomize has no option for that: it writes to os.Stderr and to the standard logger. hpafix's own messages go
// through neither.
func hideWarnings() (restore func()) {
	stderr := os.Stderr
	logged := log.Writer()
	os.Stderr = nil
	log.SetOutput(io.Discard)
	return func() {
		os.Stderr = stderr
		log.SetOutput(logged)
	}
}

// WithoutQuotation returns an error's message up to where it starts to quote a patch or an object, which may be a
// Secret.
func WithoutQuotation(err error) string {
	message := err.Error()
	if end := strings.IndexAny(message, "`\n[{"); end >= 0 {
		message = message[:end]
	}
	return strings.TrimRight(message, ": ")
}

// Identify returns an object's identity as kustomize sees it. The namespace is empty unless the object states one.
func Identify(o *manifest.Object) resid.ResId {
	group, version := resid.ParseGroupVersion(o.APIVersion())
	return resid.NewResIdWithNamespace(resid.Gvk{Group: group, Version: version, Kind: o.Kind()},
		o.Get("metadata", "name").Text(), o.Get("metadata", "namespace").Text())
}

// ReadAsKustomize returns an error for a stream that kustomize would refuse before it applies any patch. Otherwise it
// returns how many objects share each kind and name, for the kinds that hpafix knows.
func ReadAsKustomize(files []engine.OutputFile) (sameNamed map[resid.ResId]int, err error) {
	sameNamed = map[resid.ResId]int{}
	seen := map[resid.ResId]bool{}
	for _, file := range files {
		objects, err := file.AllObjects()
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			if err := o.CheckUniqueKeys(); err != nil {
				return nil, err
			}
			id := Identify(o)
			isHook := scaling.IsHook(o)
			lacksName := id.Name == "" && !manifest.IsList(id.Kind)
			if id.Kind == "" || lacksName {
				return nil, o.Root().Errorf("an object without a kind or a name")
			}
			if seen[id] && !isHook {
				return nil, o.Root().Errorf("a second %s %s", id.Kind, id.Name)
			}
			seen[id] = !isHook
			if scaling.Known(o) {
				sameNamed[resid.NewResIdKindOnly(id.Kind, id.Name)]++
			}
		}
	}
	return sameNamed, nil
}
