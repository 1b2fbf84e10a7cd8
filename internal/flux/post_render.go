package flux

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// PatchMark starts every generated patch, and is how a HelmRelease's earlier
// block is known again. It is inside the patch's text, where no formatter
// strips it. Users have it stored: it must not change.
const PatchMark = "# hpafix:"

// PatchesOf returns the patches of one post-renderer.
func PatchesOf(renderer manifest.Value) []manifest.Value {
	return renderer.Get("kustomize", "patches").Items()
}

// IsMarked reports whether hpafix wrote a patch.
func IsMarked(patch manifest.Value) bool {
	return strings.HasPrefix(patch.Get("patch").Str(), PatchMark)
}

// PostRenderer is PostRender as a filter of the render with some name.
func PostRenderer(name string, renderers []any) helm.Filter {
	return func(content []byte) ([]byte, error) {
		file, err := PostRender(engine.File{Name: name, Content: content}, renderers)
		return file.Content, err
	}
}

// PostRender applies a HelmRelease's post-renderers as helm-controller does: each is a kustomize run of its own.
func PostRender(render engine.File, renderers []any) (engine.File, error) {
	if len(renderers) == 0 {
		return render, nil
	}
	// kustomize's own words for a bad stream would quote it, Secrets and all.
	stream, err := manifest.Read(render.Name, render.Content, scaling.Matters)
	if err != nil {
		return render, err
	}
	if _, err := ReadAsKustomize([]engine.OutputFile{{Stream: stream}}); err != nil {
		return render, err
	}
	if render.Content, err = withoutRepeatedHooks(stream); err != nil {
		return render, err
	}
	for _, renderer := range renderers {
		render.Content, err = applyRenderer(render.Content, renderer)
		if err != nil && bytes.Contains(manifest.Marshal(renderer), []byte(PatchMark)) {
			return render,
				fmt.Errorf("hpafix's patches no longer fit the chart (%s); generate them again with `hpafix flux`",
					WithoutQuotation(err))
		}
		if err != nil {
			return render, fmt.Errorf("a post-renderer fails: %s", WithoutQuotation(err))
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
		if !seen[Identify(o)] {
			documents, seen[Identify(o)] = append(documents, o.Text()), true
		}
	}
	if len(documents) == len(objects) {
		return stream.Text, err
	}
	return manifest.JoinTexts(documents...), err
}

func applyRenderer(stream []byte, renderer any) ([]byte, error) {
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
	return Kustomize(disk, ".")
}
