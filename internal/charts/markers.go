package charts

import (
	"context"
	"slices"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A keyFinder learns which key gives a container an amount. It sets each candidate key to a unique amount, and sees
// which container gets it.
type keyFinder struct {
	*Chart
	// dir is a copy of the chart that takes any key. With the values in file, it renders before.
	dir      string
	file     []byte
	before   compare.Revision
	merged   values
	readings []reading

	// keyOf says from which key each field takes its amount.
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

// find tries the likely keys for some amounts. It guesses keys only for the amounts that those do not reach.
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
	likely := likelyKeys(k.merged, mentioned(k.loaded, nil), amounts)
	k.markByHalves(ctx, likely, fields)

	var sources []string
	for _, f := range k.withoutKey(fields) {
		sources = append(sources, k.before[f.Object].Source())
	}
	k.markByHalves(ctx, writtenKeys(k.merged, usesIn(k.readings, sources...), amounts), fields)

	var containers []string
	for _, f := range k.withoutKey(fields) {
		containers = append(containers, f.Container().Name())
	}
	k.markByHalves(ctx, guessedKeys(k.merged, containers, amounts), fields)
}

// withoutKey returns the fields that have no key so far.
func (k *keyFinder) withoutKey(fields []compare.Field) []compare.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f compare.Field) bool {
		_, hasKey := k.keyOf[f]
		return hasKey || k.before[f.Object] == nil
	})
}

// markByHalves goes on past the keys that break the render, until each of some fields has its key.
func (k *keyFinder) markByHalves(ctx context.Context, keys []amountKey, fields []compare.Field) {
	if len(keys) == 0 || len(k.withoutKey(fields)) == 0 {
		return
	}
	if k.mark(ctx, keys) || len(keys) == 1 {
		return
	}
	k.markByHalves(ctx, keys[:len(keys)/2], fields)
	k.markByHalves(ctx, keys[len(keys)/2:], fields)
}

// mark reports whether the chart renders with the markers.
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
	_, got, err := k.objectsOf(ctx, k.dir, k.file, marked.file())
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
