package charts

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/render"
	"github.com/hpafix/hpafix/internal/scaling"
)

// mostRenders bounds a search, with its proofs.
const mostRenders = 16

// A search finds the values that give one render its repairs.
type search struct {
	*Chart
	// open is the copy that takes any key.
	open    string
	renders int
	// merged holds all values in force, the user's too. None of them may be shown.
	merged           values
	readings         []reading
	before, repaired compare.Revision
	// wanted has the fields that the repairs change, and lacking the requests that no source has an amount for.
	wanted, lacking []compare.Field
	// fed says from which key each field takes its amount.
	fed map[compare.Field]key
	// random holds the fields that differ between any two renders, once that is known.
	random map[compare.Field]bool
	// objections are those to the pods as they came, and refusals counts those to the autoscalers.
	objections map[string]bool
	refusals   int
}

// FindValues returns the values that make the chart render as many of the repairs as it can, and their proof.
func (c *Chart) FindValues(ctx context.Context) (*Values, error) {
	s := &search{Chart: c, fed: map[compare.Field]key{}}
	release, err := s.start(ctx)
	if err != nil {
		return nil, err
	}
	outcome, err := release.Repair(c.engine, c.info)
	if err != nil {
		return nil, err
	}
	if s.before, err = compare.Read(release.Content, compare.ByTemplate); err != nil {
		return nil, err
	}
	repaired, zeros, err := s.withoutZeros(outcome)
	if err != nil {
		return nil, err
	}
	if s.repaired, err = compare.Read(repaired, compare.ByTemplate); err != nil {
		return nil, err
	}
	s.readings = readTemplates(c.loaded, s.merged)
	s.wanted, s.lacking = compare.Fields(s.before, s.repaired), append(s.lackingIn(outcome), zeros...)
	s.objections, s.refusals = objectionsTo(release.File), refusals(outcome)
	s.findKeys(ctx)
	m := cmp.Or(s.prove(ctx, slices.Concat(s.amountChanges(), s.passedThrough(), s.settingChanges())),
		&Values{Outcome: outcome, render: release})
	m.count, m.adopt = s.withoutReplicas(ctx, m), s.adoptArguments()
	m.keys = s.keysOfLacking()
	return m, ctx.Err()
}

// try renders with some more values. It returns nil objects if that fails, or the search has had all its renders.
func (s *search) try(ctx context.Context, path string, v values) (release render.Release, objects compare.Revision) {
	if s.renders++; s.renders >= mostRenders {
		return release, nil
	}
	release, err := s.render(ctx, path, v.file())
	if err == nil {
		objects, _ = compare.Read(release.Content, compare.ByTemplate)
	}
	return release, objects
}

// describe names a field. It gives no value but an amount, since any other may be the user's own.
func describe(r compare.Revision, f compare.Field) string {
	name := nameOf(r[f.Object])
	switch {
	case f.IsAmount():
		return strings.TrimSpace(
			fmt.Sprintf("%s, container %s: %s %s", name, f.Container().Name(), f.Amount(), r.At(f).Text()))
	case strings.HasPrefix(name, "Secret "):
		return name
	}
	return fmt.Sprintf("%s: %s", name, f.Steps())
}

func nameOf(o *manifest.Object) string { return o.Kind() + " " + o.Get("metadata", "name").Text() }

// probe has Helm tell the values in force, however they were given.
const probe = "hpafixValues: {{ toJson .Values | b64enc }}\n"

var probed = lazy.Regexp(`(?m)^---\n# Source: .*\nhpafixValues: (\S*)\n+`)

// start returns the render as the user's flags give it.
func (s *search) start(ctx context.Context) (release render.Release, err error) {
	if s.open, err = s.copy(bytes.Clone); err != nil {
		return release, err
	}
	file := filepath.Join(s.open, "templates", "hpafix-values.yaml")
	if err := cmp.Or(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(probe), 0o600)); err != nil {
		return release, err
	}
	if release, err = s.render(ctx, s.open, nil); err != nil {
		return release, err
	}
	found := probed().FindSubmatch(release.Content)
	if found == nil {
		return release, errors.New("the render does not hold the chart's templates")
	}
	text, err := base64.StdEncoding.AppendDecode(nil, found[1])
	release.Content = probed().ReplaceAll(release.Content, nil)
	return release, cmp.Or(err, json.Unmarshal(text, &s.merged), os.Remove(file))
}

func (s *search) lackingIn(outcome *engine.Outcome) (lacking []compare.Field) {
	for _, a := range outcome.Release.Autoscalers {
		w := a.Target().Workload
		for _, m := range a.Metrics() {
			if w == nil || w.Template == nil || !w.LacksRequest(m) {
				continue
			}
			for _, c := range w.Resources(m.Name).Gaps(m.Container) {
				lacking = append(lacking, s.requestField(w, c, m.Name))
			}
		}
	}
	return lacking
}

func (s *search) requestField(w *scaling.Workload, c scaling.Container, name string) (f compare.Field) {
	for key, o := range s.before {
		if nameOf(o) == w.Template.String() {
			f.Object = key
		}
	}
	return f.Child(child(c.Parent().Path(), c.Name, "resources", string(scaling.Requests), name)...)
}

// findKeys tries the likely keys, and guesses only if a workload's amount has not come from one.
func (s *search) findKeys(ctx context.Context) {
	sought := slices.DeleteFunc(slices.Concat(s.wanted, s.lacking), func(f compare.Field) bool { return !f.IsAmount() })
	var amounts []manifest.Path
	for _, f := range sought {
		amounts = append(amounts, f.Amount())
	}
	if len(sought) == 0 {
		return
	}
	amounts = sortedPaths(amounts)
	likely := likelyKeys(s.merged, mentioned(s.loaded, nil), amounts)
	if !s.mark(ctx, likely) && !s.mark(ctx, likelyKeys(s.merged, nil, amounts)) {
		s.markByHalves(ctx, likely)
	}
	unfed := func() (containers, sources []string) {
		for _, f := range sought {
			if _, isFed := s.fed[f]; !isFed && s.before[f.Object] != nil && !scaling.IsHook(s.before[f.Object]) {
				containers, sources = append(containers, f.Container().Name()),
					append(sources, s.before[f.Object].Source())
			}
		}
		return containers, sources
	}
	if _, sources := unfed(); len(sources) > 0 {
		s.markByHalves(ctx, writtenKeys(s.merged, s.usesIn(sources...), amounts))
	}
	if containers, _ := unfed(); len(containers) > 0 {
		s.markByHalves(ctx, guessedKeys(s.merged, containers, amounts))
	}
}

// markByHalves goes on past a key that breaks the render, while that leaves some renders for the proof.
func (s *search) markByHalves(ctx context.Context, keys []key) {
	if len(keys) > 0 && s.renders < mostRenders-9 && !s.mark(ctx, keys) && len(keys) > 1 {
		s.markByHalves(ctx, keys[:len(keys)/2])
		s.markByHalves(ctx, keys[len(keys)/2:])
	}
}

// mark renders with another amount under each key, and notes where each comes out. It is false if that fails.
func (s *search) mark(ctx context.Context, keys []key) bool {
	marked, byMarker := values{}, map[string]key{}
	for i, k := range keys {
		marked.set(k.path, k.marker(i))
		byMarker[k.marker(i)] = k
		for _, path := range k.switches(s.merged) {
			marked.set(path, true)
		}
	}
	_, got := s.try(ctx, s.open, marked)
	for _, f := range compare.Fields(s.before, got) {
		_, isKnown := s.fed[f]
		if k, isMarker := byMarker[got.At(f).Text()]; isMarker && f.IsAmount() && !isKnown {
			s.fed[f] = k
		}
	}
	return got != nil
}

// A change is some values that belong together.
type change []setting

type setting struct {
	path  manifest.Path
	value any
}

// amountChanges returns one change for each block. A key that feeds several containers gets the largest of
// their amounts.
func (s *search) amountChanges() []change {
	amounts, keys := map[string]string{}, map[string]key{}
	for _, f := range s.wanted {
		k, isFed := s.fed[f]
		amount, err := scaling.ParseQuantity(s.repaired.At(f).Text())
		if largest, _ := scaling.ParseQuantity(amounts[k.path.String()]); isFed && err == nil &&
			amount.Cmp(largest) >= 0 {
			amounts[k.path.String()], keys[k.path.String()] = s.repaired.At(f).Text(), k
		}
	}
	byBlock := map[string]change{}
	for name, k := range keys {
		c := slices.Concat(byBlock[k.block.String()], change{{k.path, amounts[name]}})
		for _, path := range k.switches(s.merged) {
			c = append(c, setting{path, true})
		}
		byBlock[k.block.String()] = c
	}
	var changes []change
	for _, block := range slices.Sorted(maps.Keys(byBlock)) {
		changes = append(changes, byBlock[block])
	}
	return changes
}

// passedThrough finds repairs within a map that the chart copies whole from its values, as many do a metric's target.
func (s *search) passedThrough() (changes []change) {
	text := func(value any) string { return string(manifest.Marshal([]any{value})) }
	seen := map[compare.Field]bool{}
	for _, f := range s.wanted {
		outer := f.Parent()
		if f.IsAmount() || seen[outer] {
			continue
		}
		seen[outer] = true
		old, _ := s.before.At(outer).Any().(map[string]any)
		repaired, _ := s.repaired.At(outer).Any().(map[string]any)
		paths := s.merged.paths()
		i := slices.IndexFunc(paths, func(path manifest.Path) bool {
			inner, _ := s.merged.at(path).(map[string]any)
			return len(old) > 0 && len(inner) == len(old) && text(inner) == text(old)
		})
		if i < 0 || repaired == nil {
			continue
		}
		var c change
		for _, name := range slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(repaired))) {
			if text(old[name]) != text(repaired[name]) {
				c = append(c, setting{child(paths[i], name), repaired[name]})
			}
		}
		changes = append(changes, c)
	}
	return changes
}

func (s *search) keysOfLacking() (lines []string) {
	for _, f := range s.lacking {
		if k, isFed := s.fed[f]; isFed {
			lines = append(lines, describe(s.before, f)+" comes from "+k.path.String())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(lines)))
}
