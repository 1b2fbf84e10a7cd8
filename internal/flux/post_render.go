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

// PatchMark starts every generated patch, so that a later run recognizes it. It is inside the patch's text, where no
// formatter strips it. Users have it stored: it must not change.
const PatchMark = "# hpafix:"

// PatchesOf returns the patches of one post-renderer.
func PatchesOf(renderer manifest.Value) []manifest.Value {
	return renderer.Get("kustomize", "patches").Items()
}

// IsMarked reports whether hpafix wrote a patch.
func IsMarked(patch manifest.Value) bool {
	return strings.HasPrefix(patch.Get("patch").Str(), PatchMark)
}

// PostRenderer returns PostRender as a filter. name is what error messages call the render.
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
	// Check the stream first, because kustomize's own error would quote it, including its Secrets.
	stream, err := manifest.Read(render.Name, render.Content, scaling.IsRelevantKind)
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

// withoutRepeatedHooks keeps only the first of several hooks with the same identity. Helm allows such hooks and
// kustomize refuses them, but Flux does not always pass hooks to kustomize.
func withoutRepeatedHooks(stream *manifest.Stream) ([]byte, error) {
	objects, err := stream.AllObjects()
	if err != nil {
		return nil, err
	}
	var documents [][]byte
	seen := map[resid.ResId]bool{}
	for _, o := range objects {
		if id := Identify(o); !seen[id] {
			seen[id] = true
			documents = append(documents, o.Text())
		}
	}
	if len(documents) == len(objects) {
		return stream.Text, nil
	}
	return manifest.JoinTexts(documents...), nil
}

// applyRenderer runs kustomize on a stream with the patches and images of one post-renderer.
func applyRenderer(stream []byte, renderer any) ([]byte, error) {
	fields, _ := renderer.(map[string]any)
	settings, _ := fields["kustomize"].(map[string]any)
	patches, _ := settings["patches"].([]any)
	if err := checkPatches(patches); err != nil {
		return nil, err
	}
	kustomization, err := json.Marshal(map[string]any{
		"resources": []string{"render.yaml"}, "patches": settings["patches"], "images": settings["images"],
	})
	if err != nil {
		return nil, err
	}
	disk := filesys.MakeFsInMemory()
	if err := disk.WriteFile("render.yaml", stream); err != nil {
		return nil, err
	}
	if err := disk.WriteFile("kustomization.yaml", kustomization); err != nil {
		return nil, err
	}
	return Kustomize(disk, ".")
}

// checkPatches refuses a patch that is not inline, or that exceeds hpafix's limits for YAML.
func checkPatches(patches []any) error {
	for _, patch := range patches {
		fields, _ := patch.(map[string]any)
		if fields["path"] != nil {
			return errors.New("a HelmRelease takes a patch inline, not by path")
		}
		text, _ := fields["patch"].(string)
		if err := manifest.CheckLimits("its patch", []byte(text)); err != nil {
			return err
		}
	}
	return nil
}
