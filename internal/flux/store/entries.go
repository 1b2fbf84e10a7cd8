package store

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/flux/patch"
	"github.com/hpafix/hpafix/internal/flux/repository"
	"github.com/hpafix/hpafix/internal/manifest"
)

// This file reads and writes transformer files. A transformer file makes kustomize append hpafix's block to each
// release's post-renderers. A patch or a Component would replace the list, or miss a release that the overlay renames.

const (
	transformerHead = "# Written by `hpafix flux`. List this file under `transformers`, and do not edit it.\n"
	// releaseAnnotation names the release of one document. Users have it stored: it must not change.
	releaseAnnotation = "hpafix/release"
)

// entries are the content of a transformer file, by the key of each release.
type entries map[string]entry

// An entry is the documents of one release, and the block that they append.
type entry struct {
	text  []byte
	block manifest.Value
}

// keyOf names a release in a transformer file. kustomize applies the file before Flux substitutes variables, so the
// key uses the name and namespace from before substitution.
func keyOf(r repository.Release) string {
	return flux.HelmRelease{Name: r.AsBuilt.Name, Namespace: cmp.Or(r.AsBuilt.Namespace, r.Namespace)}.String()
}

// isTransformer reports whether hpafix wrote a file.
func isTransformer(text []byte) bool {
	return bytes.HasPrefix(text, []byte("# Written by `hpafix flux"))
}

// readEntries parses a transformer file. It refuses a file that hpafix did not write, but accepts an empty one.
func readEntries(file engine.File) (entries, error) {
	stream, err := manifest.Read(file.Name, file.Content, manifest.AnyKind)
	if err != nil {
		return nil, err
	}
	read := entries{}
	for _, o := range slices.Concat(stream.Objects, stream.Lists) {
		key := o.Get("metadata", "annotations", releaseAnnotation).Str()
		if o.Kind() != "PatchTransformer" || key == "" {
			return nil,
				o.Root().Errorf("this is no transformer of hpafix's, so it is not overwritten; name another file")
		}
		// A JSON patch is a list, and manifest.Read expects a map.
		asMap := []byte("operations:\n" + o.Get("patch").Str())
		operations, err := manifest.Read(file.Name+": the patch for "+key, asMap, manifest.AnyKind)
		if err != nil {
			return nil, err
		}
		e := read[key]
		e.text = manifest.JoinTexts(e.text, manifest.Marshal(o.Root().Any()))
		for _, operation := range operations.Objects[0].Get("operations").Items() {
			if operation.Get("path").Str() == patch.ListPointer+"/-" {
				e.block = operation.Get("value")
			}
		}
		read[key] = e
	}
	return read, nil
}

func (e entries) plan(r *repository.Rendered) (*Change, error) {
	stored, isStored := e[keyOf(r.Release)]
	chain, isListed := patch.AppendedChain(r.Get("spec", "postRenderers"), stored.block)
	change, err := plan(r, chain)
	if err != nil {
		return nil, err
	}
	change.isUnlisted = isStored && !isListed
	return change, nil
}

// put gives a release the entry that its change asks for.
func (e entries) put(change *Change) {
	key := keyOf(change.Release)
	switch {
	case change.isKept:
	case len(change.Block) == 0:
		delete(e, key)
	default:
		e[key] = entry{text: patchTransformers(change.Release, change.Block[0])}
	}
}

func (e entries) text() []byte {
	documents := [][]byte{[]byte(transformerHead)}
	for _, key := range slices.Sorted(maps.Keys(e)) {
		documents = append(documents, e[key].text)
	}
	return bytes.Join(documents, []byte("---\n"))
}

// patchTransformers returns the documents that append one post-renderer to a release.
func patchTransformers(r repository.Release, renderer any) []byte {
	target := map[string]any{
		"group": flux.HelmReleaseGroup, "kind": flux.KindHelmRelease, "name": regexp.QuoteMeta(r.AsBuilt.Name),
	}
	if r.AsBuilt.Namespace != "" {
		target["namespace"] = regexp.QuoteMeta(r.AsBuilt.Namespace)
	}
	name := "hpafix." + cmp.Or(r.AsBuilt.Namespace, r.Namespace) + "." + r.AsBuilt.Name
	name = strings.ToLower(regexp.MustCompile(`[^\w.-]`).ReplaceAllString(name, ""))

	var documents [][]byte
	for i, document := range patch.Appending(renderer, target) {
		document["apiVersion"] = "builtin"
		document["kind"] = "PatchTransformer"
		document["metadata"] = map[string]any{
			"name":        fmt.Sprintf("%s.%d", name, i+1),
			"annotations": map[string]any{releaseAnnotation: keyOf(r)},
		}
		documents = append(documents, manifest.Marshal(document))
	}
	return manifest.JoinTexts(documents...)
}
