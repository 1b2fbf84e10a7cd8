package flux

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/render"
)

// Updated is the user's file with new patches.
type Updated struct {
	engine.OutputFile
	*Plan
	HelmRelease HelmRelease
	// Diff compares hpafix's own patches alone: around them are the user's values.
	Diff string
}

// UpdateFile returns the user's file with the repairs of a render in its HelmRelease,
// in place of any that hpafix wrote before. name picks among several, and may be "".
func UpdateFile(file engine.File, name string, e *engine.Engine, rendered engine.File) (updated Updated, err error) {
	updated.Stream, err = manifest.Read(file.Name, file.Content, mayHoldRelease)
	if err != nil {
		return updated, err
	}
	release, err := pickHelmRelease(updated.Stream, name)
	if err != nil {
		return updated, err
	}
	updated.HelmRelease = newRelease(release, e.Namespace())
	list := release.Get("spec", "postRenderers")
	if err := cmp.Or(list.Expect(manifest.List),
		newRelease(release, "").checkRender(rendered, e.Namespace())); err != nil {
		return updated, err
	}
	c := inlineChain(list)
	info := engine.ClusterInfo{Replaced: updated.HelmRelease.replacement()}
	if updated.Plan, err = c.plan(e, info, render.Release{File: rendered}); err != nil {
		return updated, release.Root().Errorf("%w", err)
	}
	if name := variable(manifest.Marshal(c.before)); name != "" &&
		bytes.Contains(manifest.Marshal(updated.block), []byte(escapedDollar+"{")) {
		return updated,
			list.Errorf("the repairs would rest on %s, which only Flux can resolve; use `flux build` and --render",
				name)
	}
	if err := manifest.Apply(replaceBlock(list, updated.block)...); err != nil {
		return updated, release.Root().Errorf("%w", err)
	}
	updated.Diff = udiff.Unified(file.Name+" (stored)", file.Name+" (current)", ownPatches(list),
		ownPatches(release.Get("spec", "postRenderers")))
	updated.Pieces, err = updated.Stream.Pieces()
	return updated, err
}

func pickHelmRelease(stream *manifest.Stream, name string) (*manifest.Object, error) {
	var names []string
	var picked []*manifest.Object
	for _, o := range stream.Objects {
		own := o.Get("metadata", "name").Text()
		names = append(names, own)
		if name == "" || name == own || name == identify(o).Namespace+"/"+own {
			picked = append(picked, o)
		}
	}
	switch {
	case len(picked) == 1:
		return picked[0], nil
	case len(names) == 0:
		return nil, fmt.Errorf("%s: holds no HelmRelease", stream.Name)
	case len(picked) == 0:
		return nil, fmt.Errorf("%s: %w", stream.Name, manifest.Unknown("HelmRelease", name, names))
	}
	return nil, fmt.Errorf("%s: holds the HelmReleases %s; pick one with --name [NAMESPACE/]NAME", stream.Name,
		strings.Join(names, ", "))
}

// replaceBlock returns the edits that leave block, which has one post-renderer
// or none, as the only generated patches in the list.
func replaceBlock(list manifest.Value, block []any) []manifest.Edit {
	var edits []manifest.Edit
	items := list.Items()
	first := slices.IndexFunc(items, isGenerated)
	left := len(items)
	for i, item := range slices.Backward(items) {
		switch {
		case i == first && len(block) > 0:
			if !reflect.DeepEqual(item.Any(), block[0]) {
				edits = append(edits, item.Set(block[0]))
			}
		case isGenerated(item):
			edits, left = append(edits, item.Delete()), left-1
		default:
			// The user has added to a generated block: what is theirs stays.
			for _, patch := range slices.Backward(patchesOf(item)) {
				if isMarked(patch) {
					edits = append(edits, patch.Delete())
				}
			}
		}
	}

	switch {
	case len(block) == 0 && left == 0 && len(items) > 0:
		return []manifest.Edit{list.Delete()}
	case len(block) == 0 || first >= 0:
		return edits
	case len(items) == 0:
		return []manifest.Edit{list.Set(block)}
	}
	return append(edits, list.Get(strconv.Itoa(len(items))).Set(block[0]))
}

// ownPatches spells out the generated patches among some post-renderers.
func ownPatches(list manifest.Value) string {
	var patches []any
	for _, patch := range inlineChain(list).earlier {
		patches = append(patches, patch.Any())
	}
	return string(manifest.Marshal(patches))
}
