package flux

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

const (
	transformerHead = "# Written by `hpafix flux`. List this file under `transformers`, and do not edit it.\n"
	// releaseAnnotation names the release of one document. Users have it stored: it must not change.
	releaseAnnotation = "hpafix/release"
	listPointer       = "/spec/postRenderers"
)

// A Transformer is a file that has kustomize append hpafix's block to each
// release's post-renderers. A patch or a Component would replace the list, or
// miss a release that the overlay renames. The zero value is an empty file.
type Transformer struct {
	entries map[string]entry // by release
}

type entry struct {
	text  []byte
	block manifest.Value
}

// IsTransformer reports whether hpafix wrote a file.
func IsTransformer(text []byte) bool {
	return bytes.HasPrefix(text, []byte("# Written by `hpafix flux"))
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
		e := t.entries[release]
		e.text = manifest.JoinTexts(e.text, manifest.Marshal(o.Root().Any()))
		for _, operation := range patch.Objects[0].Get("operations").Items() {
			if operation.Get("path").Str() == listPointer+"/-" {
				e.block = operation.Get("value")
			}
		}
		t.entries[release] = e
	}
	return t, nil
}

// A Change is what a release needs of a Transformer.
type Change struct {
	*Plan
	Release HelmRelease
	// Unlisted is set if the build lacks the release's stored block, so that its kustomization does not list the file.
	Unlisted bool

	text, storedText []byte
	// stored and wanted are the release's post-renderers, before and after.
	stored, wanted []any
}

// Keep leaves the release the patches that it has.
func (c *Change) Keep() {
	c.text, c.wanted, c.Stale, c.DropsReplicas = c.storedText, c.stored, false, false
}

// Plan changes nothing, and is safe for concurrent use. A release that a finding stops keeps its patches.
func (t *Transformer) Plan(r *Rendered) (*Change, error) {
	stored, isStored := t.entries[r.key()]
	c, isListed := appendedChain(r.Get("spec", "postRenderers"), stored.block)
	plan, err := r.plan(c)
	if err != nil {
		return nil, err
	}
	change := &Change{Plan: plan, Release: r.HelmRelease, Unlisted: isStored && !isListed, stored: c.stored}
	change.wanted, change.storedText = slices.Concat(c.before, plan.block, c.after), stored.text
	plan.Report = plan.From(r.Origin())
	switch isDoubtful := len(r.doubts) > 0; {
	case len(plan.Stopping()) > 0, isDoubtful && (len(plan.block) == 0 || !plan.Stale):
		change.Keep()
	case isDoubtful:
		return nil, fmt.Errorf("it needs patches, but %s", r.doubts[0])
	case len(plan.block) > 0:
		change.text = patchTransformers(r.HelmRelease, plan.block[0])
	}
	return change, nil
}

// plan refuses patches that depend on what an unknown variable holds.
func (r *Rendered) plan(c chain) (*Plan, error) {
	plan, err := c.plan(r.engine, r.info, r.render)
	if err != nil {
		return nil, err
	}
	if r.again != nil && plan.Stale && len(plan.block) > 0 {
		if c.again, err = r.secondRender(c); err == nil {
			plan, err = c.plan(r.engine, r.info, r.render)
		}
		if err != nil {
			return nil, err
		}
	}
	const way = "; state it under postBuild.substitute, or in a ConfigMap in the repository"
	if hasPlaceholder(string(manifest.Marshal(plan.block))) {
		return nil, errors.New("its patches would hold the value of an unknown variable" + way)
	}
	for _, file := range r.withFalse {
		other, err := c.plan(r.engine, r.info, file)
		if err == nil && !sameText(plan.block, other.block) {
			return nil, errors.New("it needs other patches if an unknown variable in its values is false" + way)
		}
	}
	return plan, nil
}

func (r *Rendered) secondRender(c chain) (*scaling.Release, error) {
	second, err := r.again()
	if err == nil {
		second, err = second.Through(postRenderer(second.Name, c.before))
	}
	if err != nil {
		return nil, err
	}
	return engine.ReadRelease(second.File, r.targetNamespace())
}

// patchTransformers appends the block whether the list is absent, empty or filled, by the steps of a script.
func patchTransformers(r HelmRelease, block any) []byte {
	s, list := &script{}, manifest.Path{"spec", "postRenderers"}
	missing := s.read(list)
	s.act(&step{why: "makes the list, if there is none.", when: []string{missing.is(null)}, operations: []string{
		withValue("add", listPointer, []any{}),
	}})
	appended := manifest.Marshal([]any{map[string]any{"op": "add", "path": listPointer + "/-", "value": block}})
	s.act(&step{why: "appends the repairs.", operations: []string{remove(missing.pointer()), string(appended)}})

	var documents [][]byte
	name := regexp.MustCompile(`[^\w.-]`).ReplaceAllString("hpafix."+cmp.Or(r.asBuilt.Namespace, r.Namespace)+"."+
		r.asBuilt.Name, "")
	for i, step := range s.steps {
		// It runs before Flux substitutes variables, so it knows the release as that is written.
		target := map[string]any{
			"group": helmReleaseGroup, "kind": kindHelmRelease, "name": regexp.QuoteMeta(r.asBuilt.Name),
		}
		if r.asBuilt.Namespace != "" {
			target["namespace"] = regexp.QuoteMeta(r.asBuilt.Namespace)
		}
		document := step.patch(target)
		document["apiVersion"], document["kind"] = "builtin", "PatchTransformer"
		document["metadata"] = map[string]any{
			"name":        fmt.Sprintf("%s.%d", strings.ToLower(name), i+1),
			"annotations": map[string]any{releaseAnnotation: r.key()},
		}
		documents = append(documents, manifest.Marshal(document))
	}
	return manifest.JoinTexts(documents...)
}

func (t *Transformer) texts() map[string][]byte {
	texts := map[string][]byte{}
	for release, e := range t.entries {
		texts[release] = e.text
	}
	return texts
}

// Text returns the file for some releases. One without a change keeps what is stored.
func (t *Transformer) Text(releases []HelmRelease, changes []*Change) []byte {
	texts := map[string][]byte{}
	for _, r := range releases {
		texts[r.key()] = t.entries[r.key()].text
	}
	for _, change := range changes {
		texts[change.Release.key()] = change.text
	}
	return transformerText(texts)
}

func transformerText(texts map[string][]byte) []byte {
	documents := [][]byte{[]byte(transformerHead)}
	for _, release := range slices.Sorted(maps.Keys(texts)) {
		if texts[release] != nil {
			documents = append(documents, texts[release])
		}
	}
	return bytes.Join(documents, []byte("---\n"))
}
