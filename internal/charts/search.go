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

// A search finds the values that give one render its repairs. The templates' text proposes keys, and only a
// render accepts one.
type search struct {
	*Chart
	// merged holds all values in force, the user's too. None of them may be shown.
	merged   values
	readings []reading
	// before is the render without a file, and repaired is what the post-renderer makes of it.
	before, repaired compare.Revision
	// wanted has the value that the repairs give each field that they change, which is unset if they remove it.
	// It leaves out replicas, which no file may remove.
	wanted map[compare.Field]manifest.Value
	keys   *keyFinder
	judge  *judge
	// isRandom says of each field that was asked about whether it differs between two renders without a file.
	isRandom map[compare.Field]bool
	// best is the trial with the most repairs and no harm so far.
	best     *trial
	rejected []rejection
}

// FindValues returns the values that make the chart render as many of the repairs as it can, and their proof.
func (c *Chart) FindValues(ctx context.Context) (*Values, error) {
	s, err := c.newSearch(ctx)
	if err != nil {
		return nil, err
	}
	s.proposeAmounts(ctx)
	s.propose(ctx, s.settingProposals())
	if err := s.requestForMetricsThatStay(ctx); err != nil {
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
	release, before, err := c.objectsOf(ctx, c.path)
	if err != nil {
		return nil, err
	}
	s := &search{
		Chart: c, before: before, wanted: map[compare.Field]manifest.Value{}, isRandom: map[compare.Field]bool{},
	}
	s.best = &trial{release: release, objects: s.before}
	if err := s.readRepairs(release); err != nil {
		return nil, err
	}
	open, err := c.copy(bytes.Clone)
	if err != nil {
		return nil, err
	}
	if s.merged, err = c.valuesInForce(ctx, open); err != nil {
		return nil, err
	}
	s.readings = readTemplates(c.loaded, s.merged)
	s.keys = &keyFinder{Chart: c, dir: open, merged: s.merged, readings: s.readings, before: s.before}
	return s, nil
}

// readRepairs runs the post-renderer, to learn what the file is to do.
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
	s.judge, err = s.newJudge(s.before, release.File, engine.File{Name: release.Name, Content: outcome.Manifests()})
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

// probe has Helm tell the values in force, however they were given.
const probe = "hpafixValues: {{ toJson .Values | b64enc }}\n"

var probed = lazy.Regexp(`(?m)^hpafixValues: (\S*)$`)

// valuesInForce renders a copy of the chart with one more template, which prints them.
func (c *Chart) valuesInForce(ctx context.Context, dir string) (merged values, err error) {
	file := filepath.Join(dir, "templates", "hpafix-values.yaml")
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(file, []byte(probe), 0o600); err != nil {
		return nil, err
	}
	release, err := c.render(ctx, dir)
	if err != nil {
		return nil, err
	}
	found := probed().FindSubmatch(release.Content)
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
