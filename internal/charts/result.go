package charts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
)

// Values is a values file that was checked by rendering the chart with it.
type Values struct {
	// Report is the post-renderer's on that render, so its repairs are those that no value makes.
	engine.Report

	file change
	// purposes says what each key is for, and sideEffects what else the file changes.
	purposes, sideEffects []string
	// random names the fields that differ between any two renders, so that the file's effect on them is unknown.
	random []string
	// unsized names the key of each request that no source has an amount for. A workload is in hasKeys if each
	// of its missing requests is named there.
	unsized []string
	hasKeys map[string]bool
	// added names the objects that only the post-renderer adds.
	added []string
	// rejected says why some keys are not in the file, and truncated names the templates that may hold more keys.
	rejected, truncated []string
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
	v.sideEffects = s.describeSideEffects()
	v.random = s.describeRandom()
	v.unsized, v.hasKeys = s.keysOfGaps(ctx, slices.Concat(gapsIn(outcome.Release), gapsIn(untuned.Release)))
	v.count = s.findValuesThatRemoveReplicas(ctx)
	v.adopt = s.adoptArguments(v.count.workloads)
	v.rejected = s.describeRejections()
	v.truncated = s.truncatedTemplates()
	return v, nil
}

// withRequestsOf adds to a report the missing requests that only another has.
func withRequestsOf(other, r engine.Report) engine.Report {
	findings := slices.Clone(r.Findings)
	for _, f := range other.Findings {
		isTold := func(told *finding.Finding) bool { return told.Fault(finding.Shell) == f.Fault(finding.Shell) }
		if f.Kind == finding.TemplateRequest && !slices.ContainsFunc(findings, isTold) {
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
	unclaimed := s.best.fixed
	for _, p := range purposes {
		unclaimed = without(unclaimed, p.sets)
		effects := s.describeRepairs(p.sets)
		for _, f := range p.keeps {
			if s.before.At(f).IsSet() {
				effects = append(effects, "  keeps "+describe(s.before, f))
			} else if s.before[f.Object] != nil {
				effects = append(effects, "  stops the chart from adding "+describe(s.before, f))
			}
		}
		if len(effects) == 0 {
			effects = []string{"  is needed: without it, the file " + cmp.Or(p.harm, "would add an object")}
		}
		lines = slices.Concat(lines, []string{p.key.String()}, slices.Compact(effects))
	}
	// A render that fails without a key cannot show what that key sets.
	if len(unclaimed) > 0 {
		lines = slices.Concat(lines, []string{"Beyond that, the file"}, s.describeRepairs(unclaimed))
	}
	return lines
}

func (s *search) describeRepairs(fields []compare.Field) (lines []string) {
	for _, f := range fields {
		f = s.wholeOf(f)
		if s.best.objects.At(f).IsSet() {
			lines = append(lines, "  sets "+describe(s.best.objects, f))
		} else {
			lines = append(lines, "  removes "+describe(s.before, f))
		}
	}
	return slices.Compact(lines)
}

func (s *search) describeSideEffects() (lines []string) {
	for _, f := range s.best.sideEffects {
		switch {
		case s.before[f.Object] == nil:
			lines = append(lines, nameOf(s.best.objects[f.Object])+" is new")
		case s.isSetting(f): // a default of behavior, which is no secret
			lines = append(lines, describe(s.best.objects, f)+" "+s.best.objects.At(f).Text())
		default:
			lines = append(lines, describe(s.best.objects, f))
		}
	}
	return slices.Compact(lines)
}

func (s *search) describeRandom() (lines []string) {
	if len(s.best.change) == 0 {
		return nil
	}
	for _, f := range sortedFields(s.isRandom) {
		o := s.before[f.Object]
		// Most charts generate a password, and naming each would bury the rest.
		isWorthNaming := o != nil && o.Kind() != "Secret"
		if s.isRandom[f] && isWorthNaming {
			lines = append(lines, describe(s.before, f))
		}
	}
	return slices.Compact(lines)
}

// describeRejections says why each key is left out, unless another value has made its repair.
func (s *search) describeRejections() (lines []string) {
	// Do not report a key that would only remove part of a metric.
	isRepair := func(f compare.Field) bool { return s.wanted[f].IsSet() || !s.repaired.At(s.wholeOf(f)).Exists() }
	for _, r := range s.rejected {
		isInUse := s.best.sets(r.change[0].path)
		if isInUse || !slices.ContainsFunc(without(r.aims, s.best.fixed), isRepair) {
			continue
		}
		if line := r.keys() + " " + r.harm + "."; !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	for _, f := range without(sortedFields(s.wanted), s.best.fixed) {
		flag, _ := s.keys.flagOver(f)
		line := flag.String() + " is given with --set, which wins over any values file."
		if flag != nil && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// keysOfGaps says where each missing request comes from.
func (s *search) keysOfGaps(ctx context.Context, gaps []gap) (lines []string, hasKeys map[string]bool) {
	// The post-renderer leaves a 0 even if a source has an amount.
	fields := s.keys.findForGaps(ctx, slices.DeleteFunc(gaps, func(g gap) bool {
		f := g.fieldIn(s.before)
		return s.before[f.Object] == nil || s.wanted[f].IsSet()
	}))
	hasKeys = map[string]bool{}
	for _, f := range fields {
		if k, hasKey := s.keys.keyOf[f]; hasKey {
			lines = append(lines, describe(s.before, f)+" comes from "+k.path.String())
			hasKeys[nameOf(s.before[f.Object])] = true
		}
	}
	for _, f := range s.keys.withoutKey(fields) {
		delete(hasKeys, nameOf(s.before[f.Object]))
	}
	return slices.Compact(slices.Sorted(slices.Values(lines))), hasKeys
}

// truncatedTemplates names the templates with a repair left whose text was not read to the end.
func (s *search) truncatedTemplates() (sources []string) {
	hasRepairLeft := map[string]bool{}
	for _, f := range without(compare.Fields(s.before, s.repaired), s.best.fixed) {
		if o := s.before[f.Object]; o != nil {
			hasRepairLeft[o.Source()] = true
		}
	}
	for _, r := range s.readings {
		if r.isTruncated && hasRepairLeft[r.source] {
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
