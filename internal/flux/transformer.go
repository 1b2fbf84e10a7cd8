package flux

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
)

const (
	transformerHead = "# Written by `hpafix flux --render`. List this file under `transformers`, and do not edit it.\n"
	// releaseAnnotation names the release of one document. Users have it stored: it must not change.
	releaseAnnotation = "hpafix/release"
	listPointer       = "/spec/postRenderers"
)

// A Transformer is a file that has kustomize append hpafix's block to each
// release's post-renderers. A patch or a Component would replace the list, or
// miss a release that the overlay renames.
type Transformer struct {
	entries map[string]entry // by release
}

type entry struct {
	text  []byte
	block manifest.Value
	// makesList is set if the release had no post-renderers of its own.
	makesList bool
}

// ReadTransformer refuses a file that hpafix did not write. An empty one is a start.
func ReadTransformer(file engine.File) (*Transformer, error) {
	stream, err := manifest.Read(file.Name, file.Content, manifest.AnyKind)
	if err != nil {
		return nil, err
	}
	t := &Transformer{entries: map[string]entry{}}
	for _, o := range slices.Concat(stream.Objects, stream.Lists) {
		release := o.Get("metadata", "annotations", releaseAnnotation).Str()
		if o.Kind() != "PatchTransformer" || release == "" {
			return nil,
				o.Root().Errorf("this is no transformer of hpafix's, so it is not overwritten; name another file")
		}
		patch, err := manifest.Read(file.Name+": the patch for "+release, []byte("operations:\n"+o.Get("patch").Str()),
			manifest.AnyKind)
		if err != nil {
			return nil, err
		}
		e := entry{text: manifest.Marshal(o.Root().Any())}
		for _, operation := range patch.Objects[0].Get("operations").Items() {
			e.block, e.makesList = operation.Get("value"), e.makesList || operation.Get("path").Str() == listPointer
		}
		t.entries[release] = e
	}
	return t, nil
}

// A Change is what a release needs of a Transformer.
type Change struct {
	*Plan
	// Unlisted is set if the build lacks the release's stored block, so that its kustomization does not list the file.
	Unlisted bool

	release string
	text    []byte
}

// Plan changes nothing, and is safe for concurrent use. A release that a finding stops keeps its patches.
func (t *Transformer) Plan(r *Rendered) (*Change, error) {
	list := r.Get("spec", "postRenderers")
	stored, isStored := t.entries[r.String()]
	c, isListed := appendedChain(list, stored.block)
	plan, err := c.plan(r.filter, r.around, r.file)
	if err != nil {
		return nil, err
	}
	change := &Change{Plan: plan, Unlisted: isStored && !isListed, release: r.String()}
	if len(plan.Stopping()) > 0 {
		change.text, plan.Stale = stored.text, false
		return change, nil
	}
	makesList := isListed && stored.makesList || !list.IsSet()
	if len(plan.block) > 0 {
		change.text = patchTransformer(r.HelmRelease, plan.block[0], makesList)
		plan.Stale = plan.Stale || makesList != stored.makesList
	}
	return change, nil
}

func patchTransformer(r HelmRelease, block any, makesList bool) []byte {
	var patch strings.Builder
	if makesList {
		// Without the test, this would replace a list that the user adds later.
		fmt.Fprintf(&patch,
			"# If this test fails, the release now has postRenderers of its own: delete the next two lines.\n"+
				"- {op: test, path: %[1]s, value: null}\n- {op: add, path: %[1]s, value: []}\n", listPointer)
	}
	patch.Write(manifest.Marshal([]any{map[string]any{"op": "add", "path": listPointer + "/-", "value": block}}))
	target := map[string]any{"group": helmReleaseGroup, "kind": kindHelmRelease, "name": regexp.QuoteMeta(r.Name)}
	if namespace := identify(r.Object).Namespace; namespace != "" {
		target["namespace"] = namespace
	}
	return manifest.Marshal(map[string]any{
		"apiVersion": "builtin", "kind": "PatchTransformer", "patch": patch.String(), "target": target,
		"metadata": map[string]any{"name": "hpafix." + r.Namespace + "." + r.Name, "annotations": map[string]any{
			releaseAnnotation: r.String(),
		}},
	})
}

// Text returns the file for some releases. One without a change keeps what is stored.
func (t *Transformer) Text(releases []HelmRelease, changes []*Change) []byte {
	texts := map[string][]byte{}
	for _, r := range releases {
		texts[r.String()] = t.entries[r.String()].text
	}
	for _, change := range changes {
		texts[change.release] = change.text
	}
	documents := [][]byte{[]byte(transformerHead)}
	for _, release := range slices.Sorted(maps.Keys(texts)) {
		if texts[release] != nil {
			documents = append(documents, texts[release])
		}
	}
	return bytes.Join(documents, []byte("---\n"))
}
