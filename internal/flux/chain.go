package flux

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/render"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A chain is a HelmRelease's post-renderers, cut at the place of hpafix's block.
type chain struct {
	before, after []any
	// stored is the whole list as it stands, with hpafix's earlier patches.
	stored []any
	// earlier holds those patches.
	earlier []manifest.Value
	// again is another render, or nil. No patch is written for an object that has another name there.
	again *scaling.Release
}

// A Plan is the block that a release needs.
type Plan struct {
	*engine.Outcome
	// Stale is set if the stored post-renderers give other objects, or fail.
	Stale bool
	// DropsReplicas is set if it drops a count that the stored ones do not.
	DropsReplicas bool

	block []any // one post-renderer, or none
}

// plan repairs the render as the user's earlier post-renderers leave it.
func (c chain) plan(e *engine.Engine, info engine.ClusterInfo, release render.Release) (*Plan, error) {
	patched, err := release.Through(postRenderer(release.Name, c.before))
	if err != nil {
		return nil, err
	}
	unrepaired, err := e.Inspect(info, patched.File)
	if err != nil {
		return nil, err
	}
	info.Owned = c.owned(unrepaired.Release)
	p := &Plan{}
	if p.Outcome, err = patched.Repair(e, info); err != nil {
		return nil, err
	}
	if c.again != nil {
		p.Report = p.WithFindings(slices.DeleteFunc(slices.Clone(p.Findings), func(f *finding.Finding) bool {
			o := f.Object
			return o != nil && o.Name == o.Unedited().Get("metadata", "name").Text() && !o.Outside &&
				c.again.Find(o.Kind, o.Namespace, o.Name) == nil
		}))
	}
	if p.block, err = postRenderers(p.Outcome, keepsAnyOrder(p.Outcome)); err != nil {
		return nil, err
	}
	dropped := slices.Collect(maps.Values(info.Owned))
	p.DropsReplicas = slices.ContainsFunc(p.Autoscaled(), func(w engine.Autoscaled) bool {
		return w.Dropped && !slices.Contains(dropped, w.ID())
	})
	if len(c.after) == 0 && sameText(slices.Concat(c.before, p.block), c.stored) {
		return p, nil
	}
	if len(c.after)+len(c.earlier) == 0 && len(p.block) > 0 { // which spares a first run every use of kustomize
		p.Stale = true
		return p, nil
	}
	want, err := objectsAfter(patched.File, p.block, c.after)
	if err != nil && len(c.after) > 0 {
		return nil,
			fmt.Errorf("after hpafix's block, %w; move that block to the end of postRenderers, and run this again", err)
	}
	p.Stale = !c.gives(release.File, want)
	if p.Stale && keepsAnyOrder(p.Outcome) { // where to sort the metrics is no fault either
		sorting, _ := postRenderers(p.Outcome, false)
		sorted, _ := objectsAfter(patched.File, sorting, c.after)
		p.Stale = !c.gives(release.File, sorted)
	}
	return p, err
}

// gives reports whether the stored post-renderers turn a render into some objects.
func (c chain) gives(file engine.File, want compare.Revision) bool {
	got, err := objectsAfter(file, c.stored)
	return err == nil && len(compare.Objects(got, want)) == 0
}

// objectsAfter ends with an empty post-renderer, since kustomize changes some values as it writes them.
func objectsAfter(file engine.File, renderers ...[]any) (compare.Revision, error) {
	file, err := postRender(file, append(slices.Concat(renderers...), map[string]any{}))
	if err != nil {
		return nil, err
	}
	return compare.Read(file.Content, compare.ByName(""))
}

func sameText(a, b any) bool { return bytes.Equal(manifest.Marshal(a), manifest.Marshal(b)) }

// owned returns, by autoscaler, the workloads whose count the earlier patches drop.
func (c chain) owned(release *scaling.Release) map[resid.ResId]resid.ResId {
	type operation struct{ Op, Path string }
	dropped := map[[2]string]bool{}
	for _, patch := range c.earlier {
		var operations []operation
		if yaml.Unmarshal([]byte(patch.Get("patch").Str()), &operations) == nil &&
			slices.Contains(operations, operation{"remove", replicasPointer}) {
			dropped[[2]string{patch.Get("target", "kind").Str(), patch.Get("target", "name").Text()}] = true
		}
	}
	owned := map[resid.ResId]resid.ResId{}
	for _, a := range release.Autoscalers {
		if w := a.Target().Workload; w != nil && dropped[[2]string{w.Kind, regexp.QuoteMeta(w.Name)}] {
			owned[a.ID()] = w.ID()
		}
	}
	return owned
}

func patchesOf(renderer manifest.Value) []manifest.Value {
	return renderer.Get("kustomize", "patches").Items()
}

func isMarked(patch manifest.Value) bool {
	return strings.HasPrefix(patch.Get("patch").Str(), patchMark)
}

// isGenerated reports whether a post-renderer holds generated patches and nothing else.
func isGenerated(item manifest.Value) bool {
	patches := patchesOf(item)
	hasUsersPatch := slices.ContainsFunc(patches, func(patch manifest.Value) bool { return !isMarked(patch) })
	return len(patches) > 0 && !hasUsersPatch &&
		item.ExpectFields("kustomize") == nil && item.Get("kustomize").ExpectFields("patches") == nil
}

// inlineChain takes every marked patch for hpafix's to replace. The first generated block keeps its place.
func inlineChain(list manifest.Value) (c chain) {
	side := &c.before
	for _, item := range list.Items() {
		c.stored = append(c.stored, item.Any())
		users := []any{}
		for _, patch := range patchesOf(item) {
			if isMarked(patch) {
				c.earlier = append(c.earlier, patch)
			} else {
				users = append(users, patch.Any())
			}
		}
		if isGenerated(item) {
			side = &c.after
		} else {
			*side = append(*side, map[string]any{
				"kustomize": map[string]any{"patches": users, "images": item.Get("kustomize", "images").Any()},
			})
		}
	}
	return c
}

// appendedChain takes only one block for hpafix's to replace, which the list may or may not hold already.
func appendedChain(list, block manifest.Value) (c chain, isListed bool) {
	side := &c.before
	for _, item := range list.Items() {
		if !isListed && block.IsSet() && sameText(item.Any(), block.Any()) {
			side, isListed = &c.after, true
		} else {
			*side = append(*side, item.Any())
		}
	}
	c.stored = slices.Clone(c.before)
	if block.IsSet() {
		c.stored, c.earlier = slices.Concat(c.before, []any{block.Any()}, c.after), patchesOf(block)
	}
	return c, isListed
}
