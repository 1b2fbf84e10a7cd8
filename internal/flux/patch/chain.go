package patch

import (
	"bytes"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Chain is a HelmRelease's post-renderers, split at the place of hpafix's block.
type Chain struct {
	// before and after are the user's own post-renderers on either side of the block.
	before, after []any
	// stored is the whole list as it is today, including storedPatches.
	stored []any
	// storedPatches are the patches that an earlier run of hpafix wrote.
	storedPatches []manifest.Value
}

// InlineChain reads the post-renderers of a HelmRelease that holds hpafix's patches itself. Every marked patch is
// hpafix's to replace, and the new block takes the place of the first generated post-renderer.
func InlineChain(list manifest.Value) (c Chain) {
	side := &c.before
	for _, item := range list.Items() {
		c.stored = append(c.stored, item.Any())
		usersPatches := []any{}
		for _, patch := range flux.PatchesOf(item) {
			if flux.IsMarked(patch) {
				c.storedPatches = append(c.storedPatches, patch)
			} else {
				usersPatches = append(usersPatches, patch.Any())
			}
		}
		if IsGenerated(item) {
			side = &c.after
		} else {
			*side = append(*side, map[string]any{
				"kustomize": map[string]any{"patches": usersPatches, "images": item.Get("kustomize", "images").Any()},
			})
		}
	}
	return c
}

// AppendedChain reads the post-renderers of a HelmRelease whose block a transformer file appends. Only that block is
// hpafix's to replace. isListed reports whether the list already contains it.
func AppendedChain(list, block manifest.Value) (c Chain, isListed bool) {
	side := &c.before
	for _, item := range list.Items() {
		isBlock := block.IsSet() && sameText(item.Any(), block.Any())
		if isBlock && !isListed {
			side = &c.after
			isListed = true
		} else {
			*side = append(*side, item.Any())
		}
	}
	c.stored = slices.Clone(c.before)
	if block.IsSet() {
		c.stored = c.With([]any{block.Any()})
		c.storedPatches = flux.PatchesOf(block)
	}
	return c, isListed
}

// With returns the post-renderers with a new block in the place of the stored one.
func (c Chain) With(block []any) []any { return slices.Concat(c.before, block, c.after) }

// StoredBlock returns the patches that hpafix wrote earlier, as one post-renderer or none.
func (c Chain) StoredBlock() []any {
	var patches []map[string]any
	for _, patch := range c.storedPatches {
		fields, _ := patch.Any().(map[string]any)
		patches = append(patches, fields)
	}
	return blockOf(patches)
}

// VariableBefore returns the first ${NAME} in the post-renderers that run before the block, or "".
func (c Chain) VariableBefore() string { return flux.FirstVariable(manifest.Marshal(c.before)) }

// A workloadTarget is a workload as the target of a patch names it.
type workloadTarget struct{ kind, name string }

func targetOf(w *scaling.Workload) workloadTarget {
	return workloadTarget{w.Kind, regexp.QuoteMeta(w.Name)}
}

// storedDrops returns the text of each stored patch that drops replicas, by its workload.
func (c Chain) storedDrops() map[workloadTarget]string {
	drops := map[workloadTarget]string{}
	for _, patch := range c.storedPatches {
		if text := patch.Get("patch").Str(); isDrop(text) {
			target := workloadTarget{kind: patch.Get("target", "kind").Str(), name: patch.Get("target", "name").Text()}
			drops[target] = text
		}
	}
	return drops
}

// isDrop reports whether the text of a patch removes replicas.
func isDrop(text string) bool {
	type operation struct{ Op, Path string }
	var operations []operation
	err := yaml.Unmarshal([]byte(text), &operations)
	return err == nil && slices.Contains(operations, operation{"remove", replicasPointer})
}

// workloadsWithStoredDrop returns the workloads whose replicas a stored patch drops, by their autoscaler.
func (c Chain) workloadsWithStoredDrop(release *scaling.Release) map[resid.ResId]resid.ResId {
	drops := c.storedDrops()
	dropped := map[resid.ResId]resid.ResId{}
	for _, a := range release.Autoscalers {
		if w := a.Target().Workload; w != nil && drops[targetOf(w)] != "" {
			dropped[a.ID()] = w.ID()
		}
	}
	return dropped
}

// IsGenerated reports whether a post-renderer holds generated patches and nothing else.
func IsGenerated(renderer manifest.Value) bool {
	patches := flux.PatchesOf(renderer)
	hasUsersPatch := slices.ContainsFunc(patches, func(patch manifest.Value) bool { return !flux.IsMarked(patch) })
	if len(patches) == 0 || hasUsersPatch {
		return false
	}
	return renderer.ExpectFields("kustomize") == nil && renderer.Get("kustomize").ExpectFields("patches") == nil
}

func sameText(a, b any) bool { return bytes.Equal(manifest.Marshal(a), manifest.Marshal(b)) }

// Same reports whether two lists of post-renderers differ in nothing but the comments of their patches.
func Same(a, b []any) bool { return sameText(withoutComments(a), withoutComments(b)) }

var commentLine = lazy.Regexp(`(?m)^#.*\n`)

func withoutComments(value any) any {
	switch value := value.(type) {
	case string:
		return commentLine().ReplaceAllString(value, "")
	case []any:
		items := []any{}
		for _, item := range value {
			items = append(items, withoutComments(item))
		}
		return items
	case map[string]any:
		fields := map[string]any{}
		for key, field := range value {
			fields[key] = withoutComments(field)
		}
		return fields
	}
	return value
}
