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

// Kustomize builds with the options of Flux's controllers.
func Kustomize(disk filesys.FileSystem, dir string) (built []byte, err error) {
	kustomizeLock.Lock()
	defer kustomizeLock.Unlock()
	defer hideWarnings()()
	defer func() {
		// A kustomization's own schema would stay in force. To load the built-in one again is slow.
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

// hideWarnings silences kustomize's warnings of deprecated fields, which name no file and come again for each folder.
// kustomize has no option for that: it writes to the process's standard error and to the standard logger. hpafix's
// own messages use neither variable.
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

// WithoutQuotation ends a message where it starts to quote a patch or an object, which may be a Secret.
func WithoutQuotation(err error) string {
	message := err.Error()
	if end := strings.IndexAny(message, "`\n[{"); end >= 0 {
		message = message[:end]
	}
	return strings.TrimRight(message, ": ")
}

// Identify gives an object's identity as kustomize sees it, with no namespace but its own.
func Identify(o *manifest.Object) resid.ResId {
	group, version := resid.ParseGroupVersion(o.APIVersion())
	return resid.NewResIdWithNamespace(resid.Gvk{Group: group, Version: version, Kind: o.Kind()},
		o.Get("metadata", "name").Text(), o.Get("metadata", "namespace").Text())
}

// ReadAsKustomize fails where kustomize would, which is before it patches
// anything. It counts the objects of each kind and name.
func ReadAsKustomize(files []engine.OutputFile) (sameNamed map[resid.ResId]int, err error) {
	sameNamed, seen := map[resid.ResId]int{}, map[resid.ResId]bool{}
	for _, file := range files {
		objects, err := file.Everything()
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			if err := o.CheckUniqueKeys(); err != nil {
				return nil, err
			}
			id, isHook := Identify(o), scaling.IsHook(o)
			if id.Kind == "" || id.Name == "" && !manifest.IsList(id.Kind) {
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
