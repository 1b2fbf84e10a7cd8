package helm

import (
	"slices"

	"github.com/hpafix/hpafix/internal/manifest"
)

// NoManifests is what a post-renderer prints instead of empty output, which Helm 4 treats as a failure.
const NoManifests = "# hpafix: no manifests\n"

const refusalKind = "HpafixStopped"

// Refusal returns an object that no cluster knows, so that Helm refuses the whole release and shows the cause as the
// object's name. A script may hide a post-renderer's exit status, and would then hand Helm a release without objects.
// Invalid YAML would not do, since yq and kustomize pass nothing of it on.
func Refusal(cause string) []byte {
	object := map[string]any{
		"apiVersion": "hpafix.invalid/v1", "kind": refusalKind, "metadata": map[string]any{"name": cause},
	}
	// The object may follow output that ends in the middle of a line.
	return slices.Concat([]byte("\n---\n"), manifest.Marshal(object))
}

// HideSecrets replaces each document that holds a Secret with a comment, for a dry run under --hide-secret.
func HideSecrets(manifests []byte) ([]byte, error) {
	isSecret := func(o *manifest.Object) bool { return o.Kind() == "Secret" }
	mayHoldSecret := func(kind string) bool { return kind == "Secret" || manifest.IsList(kind) }
	var shown []byte
	for document := range manifest.Split(manifests) {
		stream, err := manifest.Read("the render", document, mayHoldSecret)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(stream.Objects, isSecret) {
			document = []byte("---\n# HIDDEN: hpafix does not show this Secret\n")
		}
		shown = append(shown, document...)
	}
	return shown, nil
}
