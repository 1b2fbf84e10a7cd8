package charts

import (
	"context"
	"slices"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A keyFinder finds the key that sets a container's request or limit. It sets each candidate key to a unique amount,
// called a marker, and sees which container gets it.
type keyFinder struct {
	*Chart
	// dir is a copy of the chart without a schema, so it accepts any key.
	dir string
	// file is an extra values file for every render, or nil.
	file []byte
	// before is the render without markers.
	before    compare.Revision
	merged    values
	summaries []templateSummary

	// keyOf maps each field to the key that sets its amount.
	keyOf    map[compare.Field]amountKey
	searched []compare.Field
}

// findForGaps looks for the keys of some missing requests, and returns the field of each request.
func (k *keyFinder) findForGaps(ctx context.Context, gaps []gap) (fields []compare.Field) {
	for _, g := range gaps {
		fields = append(fields, g.fieldIn(k.before))
	}
	k.find(ctx, fields)
	return fields
}

// find looks for the keys of some fields. It tries the keys with likely names first, then the keys that the templates
// write under resources, and guesses only for the fields that are left.
func (k *keyFinder) find(ctx context.Context, fields []compare.Field) {
	fields = without(fields, k.searched)
	if len(fields) == 0 {
		return
	}
	if k.keyOf == nil {
		k.keyOf = map[compare.Field]amountKey{}
	}
	k.searched = append(k.searched, fields...)
	var amounts []manifest.Path
	for _, f := range fields {
		amounts = append(amounts, f.Amount())
	}
	amounts = sortedPaths(amounts)
	likely := likelyKeys(k.merged, valuesInTemplates(k.loaded, nil), amounts)
	k.markBisecting(ctx, likely, fields)

	var sources []string
	for _, f := range k.withoutKey(fields) {
		sources = append(sources, k.before[f.Object].Source())
	}
	k.markBisecting(ctx, writtenKeys(k.merged, usesIn(k.summaries, sources...), amounts), fields)

	var containers []string
	for _, f := range k.withoutKey(fields) {
		containers = append(containers, f.Container().Name())
	}
	k.markBisecting(ctx, guessedKeys(k.merged, containers, amounts), fields)
}

// withoutKey returns the fields that have no key so far.
func (k *keyFinder) withoutKey(fields []compare.Field) []compare.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f compare.Field) bool {
		_, hasKey := k.keyOf[f]
		return hasKey || k.before[f.Object] == nil
	})
}

// markBisecting marks keys until every field has its key. If the render fails, it tries each half of the keys, so that
// a key that breaks the chart does not hide the others.
func (k *keyFinder) markBisecting(ctx context.Context, keys []amountKey, fields []compare.Field) {
	if len(keys) == 0 || len(k.withoutKey(fields)) == 0 {
		return
	}
	if k.mark(ctx, keys) || len(keys) == 1 {
		return
	}
	k.markBisecting(ctx, keys[:len(keys)/2], fields)
	k.markBisecting(ctx, keys[len(keys)/2:], fields)
}

// mark renders the chart with a marker in each key, and records which fields get them. It returns false if the render
// fails.
func (k *keyFinder) mark(ctx context.Context, keys []amountKey) bool {
	marked := values{}
	byMarker := map[string]amountKey{}
	for i, candidate := range keys {
		marked.set(candidate.path, candidate.marker(i))
		byMarker[candidate.marker(i)] = candidate
		for _, path := range candidate.switches(k.merged) {
			marked.set(path, true)
		}
	}
	_, got, err := k.renderObjects(ctx, k.dir, k.file, marked.file())
	if err != nil {
		return false
	}
	for _, f := range compare.Fields(k.before, got) {
		if _, isKnown := k.keyOf[f]; isKnown || !f.IsAmount() {
			continue
		}
		if candidate, isMarker := byMarker[got.At(f).Text()]; isMarker {
			k.keyOf[f] = candidate
		}
	}
	return true
}
