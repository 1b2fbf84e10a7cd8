package store

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/flux/patch"
	"github.com/hpafix/hpafix/internal/flux/repository"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A HelmReleaseFile is the Store of `flux --helmrelease`: the block is written into the user's own HelmRelease.
type HelmReleaseFile struct {
	HelmRelease *manifest.Object
	stream      *manifest.Stream
}

// OpenHelmRelease reads a file. name picks one of several HelmReleases in it, and may be "".
func OpenHelmRelease(file, name string) (*HelmReleaseFile, error) {
	stream, err := new(manifest.Reader).Open(file, flux.MayHoldRelease)
	if err != nil {
		return nil, err
	}
	release, err := pickHelmRelease(stream, name)
	return &HelmReleaseFile{HelmRelease: release, stream: stream}, err
}

func (h *HelmReleaseFile) postRenderers() manifest.Value {
	return h.HelmRelease.Get("spec", "postRenderers")
}

// Plan implements Store.
func (h *HelmReleaseFile) Plan(r *repository.Rendered) (*Change, error) {
	chain := patch.InlineChain(h.postRenderers())
	change, err := plan(r, chain)
	if err != nil {
		return nil, h.HelmRelease.Root().Errorf("%w", err)
	}
	if name := chain.VariableBefore(); name != "" && patch.HoldsVariable(change.Block) {
		return nil, h.postRenderers().Errorf(
			"the repairs would rest on %s, which only Flux can resolve; use `flux build` and --render", name)
	}
	return change, nil
}

// Propose implements Store. It keeps the user's comments and layout.
func (h *HelmReleaseFile) Propose(_ context.Context, _ []*repository.Build, changes []*Change) (Proposal, error) {
	if len(changes) == 0 || changes[0].isKept {
		return Proposal{}, nil
	}
	change := changes[0]
	if err := manifest.Apply(replaceBlock(h.postRenderers(), change.Block)...); err != nil {
		return Proposal{}, h.HelmRelease.Root().Errorf("%w", err)
	}
	file, err := editedFile(h.stream)
	if err != nil || bytes.Equal(file.Before, file.After) {
		return Proposal{}, err
	}
	stored := manifest.Marshal(change.chain.StoredBlock())
	return Proposal{Files: []File{file}, Diff: diff(file.Name, stored, manifest.Marshal(change.Block))}, nil
}

// Prove implements Store. It checks nothing, because hpafix does not know which kustomization builds the file.
func (*HelmReleaseFile) Prove(context.Context, []File, []*Change) error { return nil }

func pickHelmRelease(stream *manifest.Stream, name string) (*manifest.Object, error) {
	var names []string
	var picked []*manifest.Object
	for _, o := range stream.Objects {
		id := flux.Identify(o)
		names = append(names, id.Name)
		isNamed := name == id.Name || name == id.Namespace+"/"+id.Name
		if name == "" || isNamed {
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

// replaceBlock returns the edits that replace all generated patches in a list of post-renderers with block, which
// holds one post-renderer or none.
func replaceBlock(list manifest.Value, block []any) []manifest.Edit {
	var edits []manifest.Edit
	items := list.Items()
	first := slices.IndexFunc(items, patch.IsGenerated)
	left := len(items)
	for i, item := range slices.Backward(items) {
		switch {
		case i == first && len(block) > 0:
			if !reflect.DeepEqual(item.Any(), block[0]) {
				edits = append(edits, item.Set(block[0]))
			}
		case patch.IsGenerated(item):
			edits = append(edits, item.Delete())
			left--
		default:
			// The user may have added to a generated post-renderer, so delete only the patches that hpafix wrote.
			for _, stored := range slices.Backward(flux.PatchesOf(item)) {
				if flux.IsMarked(stored) {
					edits = append(edits, stored.Delete())
				}
			}
		}
	}

	isEmptied := len(items) > 0 && left == 0
	switch {
	case len(block) == 0 && isEmptied:
		return []manifest.Edit{list.Delete()}
	case len(block) == 0 || first >= 0:
		return edits
	case len(items) == 0:
		return []manifest.Edit{list.Set(block)}
	}
	return append(edits, list.Get(strconv.Itoa(len(items))).Set(block[0]))
}
