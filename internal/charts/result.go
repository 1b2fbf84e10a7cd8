package charts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
)

// Values are those that the chart itself, with its schema, has been seen to render as they say.
type Values struct {
	// Report is the post-renderer's on that render, so its repairs are those that no value makes.
	engine.Report

	file change
	// purposes says what each key is for, and besides what else the file changes.
	purposes, besides []string
	// unsized names the key of each request that no source has an amount for. A workload is in hasKeys if each
	// of its missing requests is named there.
	unsized []string
	hasKeys map[string]bool
	// added names the objects that only the post-renderer adds.
	added []string
	// rejected says why some keys are not in the file, and unread names the templates that may hold more keys.
	rejected, unread []string
	// count is not set by the file, since plain Helm would reset a running workload to one pod.
	count countChange
	// adopt has the arguments of the command that prevents that.
	adopt []string
}

// result describes the best file.
func (s *search) result(ctx context.Context, purposes []purpose) (*Values, error) {
	outcome, err := s.best.release.Repair(s.engine, s.info)
	if err != nil {
		return nil, err
	}
	// Plain Helm applies no overlay, so a metric that one would remove still needs its request.
	untuned, err := s.best.release.Repair(s.engine.WithoutTuning(), s.info)
	if err != nil {
		return nil, err
	}
	v := &Values{Report: withRequestsOf(untuned.Report, outcome.Report), file: s.best.change}
	if v.added, err = addedObjects(s.best.release.Content, outcome.Manifests()); err != nil {
		return nil, err
	}
	v.purposes = s.describePurposes(purposes)
	v.besides = s.describeBesides()
	v.unsized, v.hasKeys = s.keysOfGaps(ctx, slices.Concat(gapsIn(outcome.Release), gapsIn(untuned.Release)))
	v.count = s.withoutReplicas(ctx)
	v.adopt = s.adoptArguments(v.count.workloads)
	v.rejected = s.describeRejections()
	v.unread = s.unreadTemplates()
	return v, nil
}

// withRequestsOf adds to a report the missing requests that only another has.
func withRequestsOf(other, r engine.Report) engine.Report {
	findings := slices.Clone(r.Findings)
	for _, f := range other.Findings {
		isTold := func(told *finding.Finding) bool { return told.Fault(finding.Shell) == f.Fault(finding.Shell) }
		if f.Rule == "requests" && !slices.ContainsFunc(findings, isTold) {
			findings = append(findings, f)
		}
	}
	r.Findings = findings
	return r
}

func addedObjects(rendered, repaired []byte) (names []string, err error) {
	before, err := compare.Read(rendered, compare.ByName(""))
	if err != nil {
		return nil, err
	}
	after, err := compare.Read(repaired, compare.ByName(""))
	if err != nil {
		return nil, err
	}
	for _, key := range compare.KeysOfBoth(before, after) {
		if before[key] == nil {
			names = append(names, nameOf(after[key]))
		}
	}
	return names, nil
}

func (s *search) describePurposes(purposes []purpose) (lines []string) {
	slices.SortFunc(purposes, func(a, b purpose) int { return slices.Compare(a.key, b.key) })
	for _, p := range purposes {
		var effects []string
		for _, f := range p.sets {
			f = s.wholeOf(f)
			if s.best.objects.At(f).IsSet() {
				effects = append(effects, "sets "+describe(s.best.objects, f))
			} else {
				effects = append(effects, "removes "+describe(s.before, f))
			}
		}
		for _, f := range p.keeps {
			if s.before.At(f).IsSet() {
				effects = append(effects, "keeps "+describe(s.before, f))
			} else if s.before[f.Object] != nil {
				effects = append(effects, "keeps out "+describe(s.before, f))
			}
		}
		if len(effects) == 0 {
			effects = []string{"is needed beside the other keys"}
		}
		lines = append(lines, p.key.String())
		for _, effect := range slices.Compact(effects) {
			lines = append(lines, "  "+effect)
		}
	}
	return lines
}

func (s *search) describeBesides() (lines []string) {
	for _, f := range s.best.besides {
		if s.before[f.Object] == nil {
			lines = append(lines, nameOf(s.best.objects[f.Object])+" is new")
		} else {
			lines = append(lines, describe(s.best.objects, f))
		}
	}
	return slices.Compact(lines)
}

// describeRejections leaves out those whose repairs another value has made.
func (s *search) describeRejections() (lines []string) {
	// To remove one field of a metric that stays is no repair in itself.
	isRepair := func(f compare.Field) bool { return s.wanted[f].IsSet() || !s.repaired.At(s.wholeOf(f)).Exists() }
	for _, r := range slices.Concat(s.rejected, s.amountsSetByFlags()) {
		isInUse := s.best.sets(r.change[0].path)
		if isInUse || !slices.ContainsFunc(without(r.aims, s.best.met), isRepair) {
			continue
		}
		if line := r.keys() + " " + r.harm + "."; !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// keysOfGaps says where each missing request comes from.
func (s *search) keysOfGaps(ctx context.Context, gaps []gap) (lines []string, hasKeys map[string]bool) {
	var fields []compare.Field
	for _, g := range gaps {
		// The post-renderer leaves a 0 even if a source has an amount.
		if f := g.fieldIn(s.before); s.before[f.Object] != nil && !s.wanted[f].IsSet() {
			fields = append(fields, f)
		}
	}
	s.keys.find(ctx, fields)
	hasKeys = map[string]bool{}
	for _, f := range fields {
		if k, isFed := s.keys.fed[f]; isFed {
			lines = append(lines, describe(s.before, f)+" comes from "+k.path.String())
			hasKeys[nameOf(s.before[f.Object])] = true
		}
	}
	for _, f := range s.keys.unfed(fields) {
		delete(hasKeys, nameOf(s.before[f.Object]))
	}
	return slices.Compact(slices.Sorted(slices.Values(lines))), hasKeys
}

// unreadTemplates names those with a repair left whose text was not read to the end.
func (s *search) unreadTemplates() (sources []string) {
	hasRepairLeft := map[string]bool{}
	for _, f := range without(compare.Fields(s.before, s.repaired), s.best.met) {
		if o := s.before[f.Object]; o != nil {
			hasRepairLeft[o.Source()] = true
		}
	}
	for _, r := range s.readings {
		if r.isPartial && hasRepairLeft[r.source] {
			sources = append(sources, r.source)
		}
	}
	return sources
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
