// Package store keeps the patches of releases in the user's files. There are three places for them: a transformer
// file in each folder, one transformer file for a whole build, and the HelmRelease itself. Each is a Store.
package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/flux/patch"
	"github.com/hpafix/hpafix/internal/flux/repository"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A Store is a place where the patches of releases are kept. None of its methods writes anything.
type Store interface {
	// Plan returns what one release needs. It is safe for concurrent use.
	Plan(*repository.Rendered) (*Change, error)
	// Propose returns the files to write for the changes. A release in the builds that has no change keeps its patches.
	Propose(context.Context, []*repository.Build, []*Change) (Proposal, error)
	// Prove returns an error unless each release would get its block once the files are written.
	Prove(context.Context, []File, []*Change) error
}

// A Proposal is how a store would change.
type Proposal struct {
	// Files are ordered so that the repository still builds if writing stops after any of them.
	Files []File
	// Diff shows only hpafix's own patches, since the files around them may hold the values of Secrets.
	Diff string
	// Notice is a message for the user, or "".
	Notice string
}

// A Change is what one release needs of a store.
type Change struct {
	*patch.Plan
	Release repository.Release

	chain  patch.Chain
	isKept bool
	// isUnlisted is set if the build lacks the release's stored block, which means that no kustomization lists the
	// transformer file.
	isUnlisted bool
}

// KeepStoredPatches cancels the change, so that the release keeps its stored patches.
func (c *Change) KeepStoredPatches() {
	c.isKept = true
	c.Block = c.chain.StoredBlock()
	c.Stale = false
	c.NewDrops = nil
	c.RemovesOutsideDrop = false
}

// plan returns the change that a release needs. The release keeps its stored patches if a finding stops it, or if
// some of its values cannot be read.
func plan(r *repository.Rendered, chain patch.Chain) (*Change, error) {
	planned, err := planWithVariables(r, chain)
	if err != nil {
		return nil, err
	}
	planned.Report = planned.WithOrigin(r.Origin())
	change := &Change{Plan: planned, Release: r.Release, chain: chain}
	switch {
	case len(planned.Stopping()) > 0:
		change.KeepStoredPatches()
	case r.IsPartial() && planned.NeedsNewPatches():
		return nil, fmt.Errorf("it needs patches, but %s", r.Doubts[0])
	case r.IsPartial():
		change.KeepStoredPatches()
	}
	return change, nil
}

// planWithVariables plans the block, and returns an error if the block depends on the value of an unknown variable.
func planWithVariables(r *repository.Rendered, chain patch.Chain) (*patch.Plan, error) {
	input := patch.Input{Render: r.Render, Engine: r.Engine, Info: r.Info, HasOutsideValues: r.HasOutsideValues()}
	planned, err := chain.Plan(input)
	if err != nil {
		return nil, err
	}
	// A second render shows which objects have random names.
	if planned.NeedsNewPatches() && r.RenderAgain != nil {
		second, err := r.RenderAgain()
		if err != nil {
			return nil, err
		}
		input.Second = &second
		if planned, err = chain.Plan(input); err != nil {
			return nil, err
		}
	}
	const remedy = "; state it under postBuild.substitute, or in a ConfigMap in the repository"
	if flux.HasPlaceholder(string(manifest.Marshal(planned.Block))) {
		return nil, errors.New("its patches would hold the value of an unknown variable" + remedy)
	}
	for _, withFalse := range r.RendersWithFalse {
		input.Render = withFalse
		other, err := chain.Plan(input)
		if err == nil && !patch.Same(planned.Block, other.Block) {
			return nil, errors.New("it needs other patches if an unknown variable in its values is false" + remedy)
		}
	}
	return planned, nil
}
