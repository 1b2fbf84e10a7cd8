package flux

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// kustomizeLock protects kustomize's global state.
var kustomizeLock sync.Mutex

// postRenderer is postRender as a filter of the render with some name.
func postRenderer(name string, renderers []any) helm.Filter {
	return func(content []byte) ([]byte, error) {
		file, err := postRender(engine.File{Name: name, Content: content}, renderers)
		return file.Content, err
	}
}

// postRender applies a HelmRelease's post-renderers as helm-controller does: each is a kustomize run of its own.
func postRender(render engine.File, renderers []any) (engine.File, error) {
	if len(renderers) == 0 {
		return render, nil
	}
	// kustomize's own words for a bad stream would quote it, Secrets and all.
	stream, err := manifest.Read(render.Name, render.Content, scaling.Matters)
	if err != nil {
		return render, err
	}
	if _, err := readAsKustomize([]engine.OutputFile{{Stream: stream}}); err != nil {
		return render, err
	}
	if render.Content, err = withoutRepeatedHooks(stream); err != nil {
		return render, err
	}
	for _, renderer := range renderers {
		render.Content, err = kustomize(render.Content, renderer)
		if err != nil && bytes.Contains(manifest.Marshal(renderer), []byte(patchMark)) {
			return render,
				fmt.Errorf("hpafix's patches no longer fit the chart (%s); generate them again with `hpafix flux`",
					withoutQuotation(err))
		}
		if err != nil {
			return render, fmt.Errorf("a post-renderer fails: %s", withoutQuotation(err))
		}
	}
	return render, nil
}

// withoutRepeatedHooks keeps the first of two equal hooks. Helm allows
// it and kustomize does not, but Flux may never show it the hooks.
func withoutRepeatedHooks(stream *manifest.Stream) ([]byte, error) {
	objects, err := stream.Everything()
	var documents [][]byte
	seen := map[resid.ResId]bool{}
	for _, o := range objects {
		if !seen[identify(o)] {
			documents, seen[identify(o)] = append(documents, o.Text()), true
		}
	}
	if len(documents) == len(objects) {
		return stream.Text, err
	}
	return manifest.JoinTexts(documents...), err
}

func kustomize(stream []byte, renderer any) ([]byte, error) {
	fields, _ := renderer.(map[string]any)
	own, _ := fields["kustomize"].(map[string]any)
	kustomization := map[string]any{
		"resources": []string{"render.yaml"}, "patches": own["patches"], "images": own["images"],
	}
	patches, _ := own["patches"].([]any)
	for _, patch := range patches {
		fields, _ := patch.(map[string]any)
		if fields["path"] != nil {
			return nil, errors.New("a HelmRelease takes a patch inline, not by path")
		}
		text, _ := fields["patch"].(string)
		if err := manifest.CheckLimits("its patch", []byte(text)); err != nil {
			return nil, err
		}
	}
	text, err := json.Marshal(kustomization)
	disk := filesys.MakeFsInMemory()
	if err := errors.Join(err, disk.WriteFile("render.yaml", stream),
		disk.WriteFile("kustomization.yaml", text)); err != nil {
		return nil, err
	}
	return runKustomize(disk, ".")
}

// runKustomize builds with the options of Flux's controllers.
func runKustomize(disk filesys.FileSystem, dir string) (built []byte, err error) {
	kustomizeLock.Lock()
	defer kustomizeLock.Unlock()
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

// withoutQuotation ends a message where it starts to quote a patch or an object, which may be a Secret.
func withoutQuotation(err error) string {
	message := err.Error()
	if end := strings.IndexAny(message, "`\n[{"); end >= 0 {
		message = message[:end]
	}
	return strings.TrimRight(message, ": ")
}
