package patch

import (
	"maps"

	"github.com/hpafix/hpafix/internal/manifest"
)

// ListPointer is the place of a HelmRelease's post-renderers, as a JSON pointer.
const ListPointer = "/spec/postRenderers"

// Appending returns the patches that append a post-renderer to the HelmRelease that target selects. They work whether
// its postRenderers is absent, empty or filled.
func Appending(renderer any, target map[string]any) (patches []map[string]any) {
	s := &script{}
	list := s.read(manifest.Path{"spec", "postRenderers"})
	s.addStep(&step{
		comment:    "add an empty postRenderers, if there is none.",
		selector:   []string{list.is(null)},
		operations: []string{withValue("add", ListPointer, []any{})},
	})
	appended := manifest.Marshal([]any{map[string]any{"op": "add", "path": ListPointer + "/-", "value": renderer}})
	s.addStep(&step{comment: "append the repairs.", operations: []string{remove(list.pointer()), string(appended)}})
	for _, step := range s.steps {
		patches = append(patches, step.patch(maps.Clone(target)))
	}
	return patches
}
