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
	// Report is the post-renderer's report on that render, so it lists the repairs that no value makes.
	engine.Report

	file change
	// purposes says what each key is for.
	purposes []string
	// sideEffects says what else the file changes.
	sideEffects []string
	// random names the fields that differ between any two renders, so that the file's effect on them is unknown.
	random []string
	// unsizedRequests names the key of each request that no source has an amount for.
	unsizedRequests []string
	// hasKeys holds the workloads whose missing requests are all named in unsizedRequests.
	hasKeys map[string]bool
	// added names the objects that only the post-renderer adds.
	added []string
	// rejected says why some keys are not in the file.
	rejected []string
	// truncated names the templates that were not read to the end, and so may have more keys.
	truncated []string
	// replicas is only suggested, not set by the file, since plain Helm would reset a running workload to one pod.
	replicas replicasChange
	// adopt holds the arguments of the adopt command that prevents that reset.
	adopt []string
}

// result describes the best file.
func (s *search) result(ctx context.Context, purposes []purpose) (*Values, error) {
	outcome, err := s.best.release.Repair(s.engine, s.info)
	if err != nil {
		return nil, err
	}
	// Plain Helm applies no overlay, so a metric that one would remove still needs its request.
	untuned, err := s.best.release.Repair(s.engine.WithoutAutoscalerOverlays(), s.info)
	if err != nil {
		return nil, err
	}
	v := &Values{Report: withMissingRequests(outcome.Report, untuned.Report), file: s.best.change}
	if v.added, err = addedObjects(s.best.release.Content, outcome.Manifests()); err != nil {
		return nil, err
	}
	v.purposes = s.describePurposes(purposes)
	v.sideEffects = s.describeSideEffects()
	v.random = s.describeRandom()
	v.unsizedRequests, v.hasKeys = s.keysOfGaps(ctx, slices.Concat(gapsIn(outcome.Release), gapsIn(untuned.Release)))
	v.replicas = s.findValuesThatRemoveReplicas(ctx)
	v.adopt = s.adoptArguments(v.replicas.workloads)
	v.rejected = s.describeRejections()
	v.truncated = s.truncatedTemplates()
	return v, nil
}

// withMissingRequests returns r with the findings on missing requests that only the other report has.
func withMissingRequests(r, other engine.Report) engine.Report {
	findings := slices.Clone(r.Findings)
	for _, f := range other.Findings {
		isSameFault := func(known *finding.Finding) bool { return known.Fault(finding.Shell) == f.Fault(finding.Shell) }
		if f.Kind == finding.TemplateRequest && !slices.ContainsFunc(findings, isSameFault) {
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
		f = s.metricOrPolicyOf(f)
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
		case s.isInScalerSpec(f): // This is a default of behavior, so its value is safe to show.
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
	isRepair := func(f compare.Field) bool {
		return s.wanted[f].IsSet() || !s.repaired.At(s.metricOrPolicyOf(f)).Exists()
	}
	for _, r := range s.rejected {
		isInUse := s.best.sets(r.change[0].path)
		if isInUse || !slices.ContainsFunc(without(r.targetFields, s.best.fixed), isRepair) {
			continue
		}
		if line := r.keys() + " " + r.harm + "."; !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	for _, f := range without(sortedFields(s.wanted), s.best.fixed) {
		flag, _ := s.keys.overridingFlag(f)
		line := flag.String() + " is given with --set, which wins over any values file."
		if flag != nil && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// keysOfGaps returns a line that names the key of each missing request, and the workloads that have a key for all of
// their missing requests.
func (s *search) keysOfGaps(ctx context.Context, gaps []gap) (lines []string, hasKeys map[string]bool) {
	// Skip the requests that have an amount. They can still be gaps, since the post-renderer keeps an explicit 0.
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

// truncatedTemplates names the templates that were not read to the end and that still need a repair.
func (s *search) truncatedTemplates() (sources []string) {
	hasRepairLeft := map[string]bool{}
	for _, f := range without(compare.Fields(s.before, s.repaired), s.best.fixed) {
		if o := s.before[f.Object]; o != nil {
			hasRepairLeft[o.Source()] = true
		}
	}
	for _, summary := range s.summaries {
		if summary.isTruncated && hasRepairLeft[summary.source] {
			sources = append(sources, summary.source)
		}
	}
	return sources
}

// describe names a field. It shows the value only for a request or limit, since any other may be the user's secret.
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
