package charts

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/render"
)

// A search finds the values file that makes a chart render the post-renderer's repairs. The text of the templates
// suggests keys, and a key is accepted only after a render with it.
type search struct {
	*Chart
	// merged holds all values in force, including the user's. They may be secret, so none may be shown.
	merged    values
	summaries []templateSummary
	// before is the render without the values file, and repaired is the post-renderer's output for it.
	before, repaired compare.Revision
	// wanted maps each field that the repairs change to its new value, which is unset if they remove the field.
	// It leaves out replicas, which the values file must not remove.
	wanted  map[compare.Field]manifest.Value
	keys    *keyFinder
	checker *faultChecker
	// isRandom records, for each field checked so far, whether it differs between two renders without the file.
	isRandom map[compare.Field]bool
	// best is the trial with the most repairs and no harm so far.
	best     *trial
	rejected []rejection
}

// FindValues returns the values that make the chart render as many of the repairs as it can, and what each is for.
func (c *Chart) FindValues(ctx context.Context) (*Values, error) {
	s, err := c.newSearch(ctx)
	if err != nil {
		return nil, err
	}
	s.proposeAmounts(ctx)
	s.propose(ctx, s.settingProposals())
	if err := s.addRequestsForKeptMetrics(ctx); err != nil {
		return nil, err
	}
	purposes := s.dropNeedlessKeys(ctx)
	found, err := s.result(ctx, purposes)
	if err != nil {
		return nil, err
	}
	return found, ctx.Err()
}

func (c *Chart) newSearch(ctx context.Context) (*search, error) {
	release, before, err := c.renderObjects(ctx, c.path)
	if err != nil {
		return nil, err
	}
	s := &search{
		Chart:    c,
		before:   before,
		wanted:   map[compare.Field]manifest.Value{},
		isRandom: map[compare.Field]bool{},
	}
	s.best = &trial{release: release, objects: s.before}
	if err := s.readRepairs(release); err != nil {
		return nil, err
	}
	withoutSchema, err := c.writeCopy(bytes.Clone)
	if err != nil {
		return nil, err
	}
	if s.merged, err = c.valuesInForce(ctx, withoutSchema); err != nil {
		return nil, err
	}
	s.summaries = readTemplates(c.loaded, s.merged)
	s.keys = &keyFinder{Chart: c, dir: withoutSchema, merged: s.merged, summaries: s.summaries, before: s.before}
	return s, nil
}

// readRepairs runs the post-renderer, to learn which fields the values file should change.
func (s *search) readRepairs(release render.Release) error {
	outcome, err := release.Repair(s.engine, s.info)
	if err != nil {
		return err
	}
	if s.repaired, err = s.fillZeroRequests(outcome); err != nil {
		return err
	}
	for _, f := range compare.Fields(s.before, s.repaired) {
		if !isReplicas(f) {
			s.wanted[f] = s.repaired.At(f)
		}
	}
	output := engine.File{Name: release.Name, Content: outcome.Manifests()}
	s.checker, err = s.newFaultChecker(s.before, release.File, output)
	return err
}

func sortedFields[V any](set map[compare.Field]V) (fields []compare.Field) {
	for f := range set {
		fields = append(fields, f)
	}
	slices.SortFunc(fields, func(a, b compare.Field) int {
		return cmp.Or(cmp.Compare(a.Object, b.Object), slices.Compare(a.Steps(), b.Steps()))
	})
	return fields
}

// valuesTemplate makes Helm print the values in force, however they were given.
const valuesTemplate = "hpafixValues: {{ toJson .Values | b64enc }}\n"

var valuesLine = lazy.Regexp(`(?m)^hpafixValues: (\S*)$`)

// valuesInForce returns the merged values. It renders the copy of the chart in dir with valuesTemplate added.
func (c *Chart) valuesInForce(ctx context.Context, dir string) (merged values, err error) {
	file := filepath.Join(dir, "templates", "hpafix-values.yaml")
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(file, []byte(valuesTemplate), 0o600); err != nil {
		return nil, err
	}
	release, err := c.render(ctx, dir)
	if err != nil {
		return nil, err
	}
	found := valuesLine().FindSubmatch(release.Content)
	if found == nil {
		return nil, errors.New("the render does not hold the chart's templates")
	}
	text, err := base64.StdEncoding.AppendDecode(nil, found[1])
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &merged); err != nil {
		return nil, err
	}
	return merged, os.Remove(file)
}
