package charts

import (
	"context"
	"slices"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A keyFinder learns which key gives a container an amount. It renders with another marker under each key, and
// looks where each comes out.
type keyFinder struct {
	*Chart
	// open is a copy of the chart that takes any key.
	open string
	// files has the further values with which before was rendered.
	files    [][]byte
	before   compare.Revision
	merged   values
	readings []reading

	// fed says from which key each field takes its amount.
	fed    map[compare.Field]key
	sought []compare.Field
}

// find tries the likely keys for some amounts, and guesses only for a workload that has none of those.
func (k *keyFinder) find(ctx context.Context, fields []compare.Field) {
	fields = without(fields, k.sought)
	if len(fields) == 0 {
		return
	}
	if k.fed == nil {
		k.fed = map[compare.Field]key{}
	}
	k.sought = append(k.sought, fields...)
	var amounts []manifest.Path
	for _, f := range fields {
		amounts = append(amounts, f.Amount())
	}
	amounts = sortedPaths(amounts)
	likely := likelyKeys(k.merged, mentioned(k.loaded, nil), amounts)
	k.markByHalves(ctx, likely, fields)

	var sources []string
	for _, f := range k.unfed(fields) {
		sources = append(sources, k.before[f.Object].Source())
	}
	k.markByHalves(ctx, writtenKeys(k.merged, usesIn(k.readings, sources...), amounts), k.unfed(fields))

	var containers []string
	for _, f := range k.unfed(fields) {
		containers = append(containers, f.Container().Name())
	}
	k.markByHalves(ctx, guessedKeys(k.merged, containers, amounts), k.unfed(fields))
}

// unfed returns the fields that have no key so far.
func (k *keyFinder) unfed(fields []compare.Field) []compare.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f compare.Field) bool {
		_, isFed := k.fed[f]
		return isFed || k.before[f.Object] == nil
	})
}

// markByHalves goes on past the keys that break the render, until each of some fields has its key.
func (k *keyFinder) markByHalves(ctx context.Context, keys []key, fields []compare.Field) {
	if len(keys) == 0 || len(k.unfed(fields)) == 0 {
		return
	}
	if k.mark(ctx, keys) || len(keys) == 1 {
		return
	}
	k.markByHalves(ctx, keys[:len(keys)/2], fields)
	k.markByHalves(ctx, keys[len(keys)/2:], fields)
}

// mark reports whether the chart renders with the markers.
func (k *keyFinder) mark(ctx context.Context, keys []key) bool {
	marked := values{}
	byMarker := map[string]key{}
	for i, candidate := range keys {
		marked.set(candidate.path, candidate.marker(i))
		byMarker[candidate.marker(i)] = candidate
		for _, path := range candidate.switches(k.merged) {
			marked.set(path, true)
		}
	}
	_, got := k.objectsOf(ctx, k.open, append(slices.Clip(k.files), marked.file())...)
	for _, f := range compare.Fields(k.before, got) {
		if _, isKnown := k.fed[f]; isKnown || !f.IsAmount() {
			continue
		}
		if candidate, isMarker := byMarker[got.At(f).Text()]; isMarker {
			k.fed[f] = candidate
		}
	}
	return got != nil
}
