package patch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/render"
	"github.com/hpafix/hpafix/internal/scaling"
)

// An Input is one render of a release, with the rules that repair it.
type Input struct {
	Render render.Release
	Engine *engine.Engine
	Info   engine.ClusterInfo
	// Second is another render with the same values, or nil. An object whose name differs between the two renders has
	// a random name, and gets no patch.
	Second *render.Release
	// HasOutsideValues is set if the render has optional values that are not in the repository.
	HasOutsideValues bool
}

// A Plan is the block that a release needs.
type Plan struct {
	*engine.Outcome
	// Block holds one post-renderer, or none.
	Block []any
	// Stale is set if the stored post-renderers fail, or produce other objects than they would with Block.
	Stale bool
	// NewDrops holds the workloads whose replicas Block drops and the stored patches do not.
	NewDrops []engine.Autoscaled
	// RemovesOutsideDrop is set if the block lacks a stored drop that was made with values from outside the repository.
	RemovesOutsideDrop bool

	hasOutsideValues bool
}

// outsideMark ends a patch that drops replicas, if it was made with optional values from outside the repository. Those
// values may be what turns autoscaling on, so a later run that lacks them must not treat the patch as stale. Users
// have it stored: it must not change.
const outsideMark = "# This was made with optional values that are not in the repository.\n"

// setBlock sets Block to the repairs of the findings.
func (p *Plan) setBlock(findings []*finding.Finding) error {
	patches, err := patchesFor(p.Outcome, findings, keepsMetricOrder(p.Outcome))
	for _, patch := range patches {
		if text, _ := patch["patch"].(string); p.hasOutsideValues && isDrop(text) {
			patch["patch"] = text + outsideMark
		}
	}
	p.Block = blockOf(patches)
	return err
}

// NeedsNewPatches reports whether the release needs a block, and the stored patches do not produce the same objects.
func (p *Plan) NeedsNewPatches() bool { return p.Stale && len(p.Block) > 0 }

// Plan runs the user's post-renderers that come before the block, and returns the block that repairs their output.
func (c Chain) Plan(in Input) (*Plan, error) {
	patched, err := in.Render.PostRender(flux.PostRenderer(in.Render.Name, c.before))
	if err != nil {
		return nil, err
	}
	unrepaired, err := in.Engine.Inspect(in.Info, patched.File)
	if err != nil {
		return nil, err
	}
	in.Info.WithoutReplicas = c.workloadsWithStoredDrop(unrepaired.Release)
	p := &Plan{hasOutsideValues: in.HasOutsideValues}
	if p.Outcome, err = patched.Repair(in.Engine, in.Info); err != nil {
		return nil, err
	}
	if in.Second != nil {
		if err := c.leaveOutRandomNames(p.Outcome, in); err != nil {
			return nil, err
		}
	}
	if err := p.setBlock(p.Findings); err != nil {
		return nil, err
	}
	alreadyDropped := slices.Collect(maps.Values(in.Info.WithoutReplicas))
	for _, w := range p.Autoscaled() {
		if w.Dropped && !slices.Contains(alreadyDropped, w.ID()) {
			p.NewDrops = append(p.NewDrops, w)
		}
	}
	p.RemovesOutsideDrop = c.losesOutsideDrop(p.Release)
	p.Stale, err = c.isStale(p, in.Render.File, patched.File)
	return p, err
}

// losesOutsideDrop reports whether a repaired workload keeps the replicas that a stored patch with outsideMark drops.
func (c Chain) losesOutsideDrop(repaired *scaling.Release) bool {
	storedDrops := c.storedDrops()
	return slices.ContainsFunc(repaired.Workloads, func(w *scaling.Workload) bool {
		return strings.Contains(storedDrops[targetOf(w)], outsideMark) && w.Replicas().Exists()
	})
}

// WithholdNewDrops takes the new drops of replicas out of the block, and leaves its other repairs.
func (p *Plan) WithholdNewDrops() error {
	findings := slices.DeleteFunc(slices.Clone(p.Findings), func(f *finding.Finding) bool {
		isOfNewDrop := slices.ContainsFunc(p.NewDrops, func(w engine.Autoscaled) bool { return w.Object == f.Object })
		return isOfNewDrop && slices.ContainsFunc(f.Fix.Edits, dropsReplicas)
	})
	p.NewDrops = nil
	return p.setBlock(findings)
}

func dropsReplicas(e manifest.Edit) bool {
	return e.Op == manifest.Delete && e.Path.String() == "spec.replicas"
}

// leaveOutRandomNames removes the findings on each object that the second render lacks.
func (c Chain) leaveOutRandomNames(outcome *engine.Outcome, in Input) error {
	patched, err := in.Second.PostRender(flux.PostRenderer(in.Second.Name, c.before))
	if err != nil {
		return err
	}
	second, err := engine.ReadRelease(patched.File, in.Engine.Namespace())
	if err != nil {
		return err
	}
	hasRandomName := func(f *finding.Finding) bool {
		o := f.Object
		if o == nil || o.Outside {
			return false
		}
		isRenamedByRepair := o.Name != o.Unedited().Get("metadata", "name").Text()
		return !isRenamedByRepair && second.Find(o.Kind, o.Namespace, o.Name) == nil
	}
	outcome.Report = outcome.WithFindings(slices.DeleteFunc(slices.Clone(outcome.Findings), hasRandomName))
	return nil
}

// isStale reports whether the stored post-renderers produce other objects than they would with the new block. patched
// is the chart's render after the post-renderers that come before the block.
func (c Chain) isStale(p *Plan, rendered, patched engine.File) (bool, error) {
	if len(c.after) == 0 {
		// In these two cases the answer needs no run of kustomize, which is slow.
		if Same(c.With(p.Block), c.stored) {
			return false, nil
		}
		if len(c.storedPatches) == 0 && len(p.Block) > 0 {
			return true, nil
		}
	}
	want, err := objectsAfter(patched, p.Block, c.after)
	if err != nil && len(c.after) > 0 {
		return false,
			fmt.Errorf("after hpafix's block, %w; move that block to the end of postRenderers, and run this again", err)
	}
	if err != nil {
		return false, err
	}
	if c.storedProduces(rendered, want) {
		return false, nil
	}
	if !keepsMetricOrder(p.Outcome) {
		return true, nil
	}
	// This cluster needs no patch that sorts the metrics, but a stored one does no harm.
	sorting, _ := patchesFor(p.Outcome, p.Findings, false)
	sorted, _ := objectsAfter(patched, blockOf(sorting), c.after)
	return !c.storedProduces(rendered, sorted), nil
}

// storedProduces reports whether the stored post-renderers turn a render into the wanted objects.
func (c Chain) storedProduces(file engine.File, want compare.Revision) bool {
	got, err := objectsAfter(file, c.stored)
	return err == nil && len(compare.Objects(got, want)) == 0
}

// objectsAfter returns the objects of a render after the post-renderers. It adds an empty post-renderer, so that both
// sides of a comparison have passed through kustomize, which changes some values as it writes them.
func objectsAfter(file engine.File, renderers ...[]any) (compare.Revision, error) {
	file, err := flux.PostRender(file, append(slices.Concat(renderers...), map[string]any{}))
	if err != nil {
		return nil, err
	}
	return compare.Read(file.Content, compare.ByName(""))
}
