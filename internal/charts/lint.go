package charts

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/render"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A linter checks the variants of one chart.
type linter struct {
	*Chart
	defaults  values
	summaries []templateSummary
	// requiredValues are the values that are empty by default and that a guard tests.
	requiredValues []manifest.Path

	// These are the folders of four copies of the chart, all without its schema.
	withGuards           string // The templates are unchanged.
	withoutRequired      string // A call of required yields placeholder.
	withoutGuards        string // A call of fail is disabled too.
	withOtherPlaceholder string // This is like withoutGuards, but with otherPlaceholder.

	// resourcesValues caches the value that sets each request, which is nil if no value does.
	resourcesValues map[requestID]manifest.Path
}

// A variantResult is the result of rendering and checking one variant.
type variantResult struct {
	variant
	// outcome is nil if err is set.
	outcome *engine.Outcome
	err     error
	// dir is the folder of the copy that was rendered.
	dir string
	// refusals are the errors of the chart's own guards. If there are any, the copy without guards was rendered.
	refusals []refusal
	// placeholderFindings are the findings that lint's placeholder for a required value has caused.
	placeholderFindings []*finding.Finding
	// mayLackWorkload is set if a missing scale target may be a workload that lint could not turn on.
	mayLackWorkload bool
}

// isChecked reports whether the variant has rendered, and all of its findings count.
func (vr variantResult) isChecked() bool { return vr.err == nil && !vr.onlyChecksReplicas }

// Lint checks each variant of the chart, and reports each finding once. It calls progress, from several goroutines,
// with the fraction of the work that is done.
func (c *Chart) Lint(ctx context.Context, progress func(fraction float64)) (engine.Report, error) {
	l, err := c.newLinter()
	if err != nil {
		return engine.Report{}, err
	}
	variants, err := l.variants()
	if err != nil {
		return engine.Report{}, err
	}
	results := make([]variantResult, len(variants))
	var finished atomic.Int64
	var group errgroup.Group
	group.SetLimit(min(runtime.NumCPU(), 4))
	for i, v := range variants {
		group.Go(func() error {
			results[i] = l.checkVariant(ctx, v)
			// The report may render too, so it counts as one more variant.
			progress(float64(finished.Add(1)) / float64(len(variants)+1))
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return engine.Report{}, err
	}
	if slices.ContainsFunc(results, variantResult.isChecked) {
		return l.report(ctx, results), ctx.Err()
	}
	if refusals := results[0].refusals; len(refusals) > 0 {
		return engine.Report{}, fmt.Errorf("chart %s needs values; give them with -f or in a ci/*-values.yaml: %s",
			c.path, refusals[0].message)
	}
	return engine.Report{}, fmt.Errorf("chart %s does not render: %w", c.path, results[0].err)
}

func (c *Chart) newLinter() (*linter, error) {
	l := &linter{Chart: c, defaults: sizing.DefaultValues(c.loaded), resourcesValues: map[requestID]manifest.Path{}}
	l.summaries = readTemplates(c.loaded, l.defaults)
	l.requiredValues = findRequiredValues(l.summaries, l.defaults)
	if err := l.writeCopies(); err != nil {
		return nil, err
	}
	apiVersions := append(helm.BuiltInKinds(), "keda.sh/v1alpha1", "keda.sh/v1alpha1/ScaledObject")
	c.Command = c.Command.Adding("api-versions", apiVersions...)
	return l, nil
}

func (l *linter) writeCopies() (err error) {
	l.withGuards, err = l.writeCopy(bytes.Clone)
	if err != nil {
		return err
	}
	l.withoutRequired, err = l.writeCopy(func(text []byte) []byte { return withoutRequired(text, placeholder) })
	if err != nil {
		return err
	}
	l.withoutGuards, err = l.writeCopy(func(text []byte) []byte { return withoutGuards(text, placeholder) })
	if err != nil {
		return err
	}
	l.withOtherPlaceholder, err = l.writeCopy(func(text []byte) []byte { return withoutGuards(text, otherPlaceholder) })
	return err
}

// checkVariant renders and checks a variant. It also finds out which findings are caused by lint's placeholders.
func (l *linter) checkVariant(ctx context.Context, v variant) variantResult {
	result := l.renderVariant(ctx, v)
	if v.onlyChecksReplicas {
		return result
	}
	if result.err == nil && v.isMadeUp() {
		result = l.turnOnWorkloads(ctx, result)
	}
	if len(result.refusals) == 0 {
		return result
	}
	// Helm stops at the first guard, so a required password may have hidden a fail.
	if _, err := l.render(ctx, l.withoutRequired, result.file); err != nil {
		if r, isRefusal := l.refusalIn(err, result.variant); isRefusal && r.message != result.refusals[0].message {
			result.refusals = append(result.refusals, r)
		}
	}
	if result.err == nil && len(result.outcome.Findings) > 0 {
		result.placeholderFindings = l.findingsFromPlaceholders(ctx, result)
	}
	return result
}

// renderVariant renders the chart as it is, and takes its guards out only if one of them stops that.
func (l *linter) renderVariant(ctx context.Context, v variant) variantResult {
	result := variantResult{variant: v, dir: l.withGuards}
	release, err := l.render(ctx, result.dir, v.file)
	if err != nil {
		r, isRefusal := l.refusalIn(err, v)
		if !isRefusal {
			result.err = err
			return result
		}
		result.refusals = []refusal{r}
		result.dir = l.withoutGuards
		release, err = l.render(ctx, result.dir, v.file)
	}
	if err != nil {
		result.err = err
		return result
	}
	result.outcome, result.err = l.repair(release)
	return result
}

func (l *linter) repair(release render.Release) (*engine.Outcome, error) {
	release.Name = "the render"
	return release.Repair(l.engine, l.info)
}

// findingsFromPlaceholders returns the findings that change when required values get a different placeholder.
func (l *linter) findingsFromPlaceholders(ctx context.Context, result variantResult) []*finding.Finding {
	release, err := l.render(ctx, l.withOtherPlaceholder, result.file)
	if err != nil {
		return nil
	}
	other, err := l.repair(release)
	if err != nil {
		return nil
	}
	onlyInOther := faultsNotIn(other.Findings, result.outcome.Findings)
	return slices.DeleteFunc(faultsNotIn(result.outcome.Findings, other.Findings), func(f *finding.Finding) bool {
		// A replicas finding holds whatever the number is. So does a fault that only moves to the field beside it.
		isAtSibling := func(moved *finding.Finding) bool {
			hasSameParent := locationKey(moved, moved.At.Parent()) == locationKey(f, f.At.Parent())
			return hasSameParent && moved.At.Key() != f.At.Key()
		}
		return f.Kind == finding.StatedReplicas || slices.ContainsFunc(onlyInOther, isAtSibling)
	})
}

func locationKey(f *finding.Finding, at manifest.Value) string {
	return f.Rule + " " + f.At.Object().Source() + " " + at.Path().String()
}

// faultsNotIn returns the findings that another render lacks. It ignores the names of objects, since a name may come
// from a placeholder while the fault is real.
func faultsNotIn(findings, others []*finding.Finding) []*finding.Finding {
	fault := func(f *finding.Finding) string {
		return locationKey(f, f.At) + f.At.Text() + f.ProblemApartFromNames(finding.Shell)
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f *finding.Finding) bool {
		return slices.ContainsFunc(others, func(other *finding.Finding) bool { return fault(other) == fault(f) })
	})
}

// turnOnWorkloads turns on the workloads that a variant's autoscalers target, if they are not rendered yet.
func (l *linter) turnOnWorkloads(ctx context.Context, result variantResult) variantResult {
	const maxTries = 8
	var off []templateSummary
	for _, summary := range l.summaries {
		if len(summary.placesWriting(workloadKind())) > 0 && !result.renders(summary.source) {
			off = append(off, summary)
		}
	}
	slices.SortStableFunc(off, func(a, b templateSummary) int { return result.nameMatches(b) - result.nameMatches(a) })
	mayLack := len(off) > maxTries
	for _, summary := range off[:min(len(off), maxTries)] {
		if result.missingTargets() == 0 {
			break
		}
		needs := summary.placesWriting(workloadKind())[0].needs
		more := l.renderVariant(ctx, madeUpVariant(slices.Concat(result.madeUp, needs)))
		switch {
		case more.err != nil || !more.renders(summary.source):
			mayLack = true
		case more.missingTargets() < result.missingTargets():
			result = more
		}
	}
	result.mayLackWorkload = mayLack
	return result
}

// nameMatches counts how often the keys of the variant's values occur in a template's name.
func (vr variantResult) nameMatches(summary templateSummary) (count int) {
	for _, s := range vr.madeUp {
		count += nameMatches(s.path, summary.source)
	}
	return count
}

// missingTargets counts the autoscalers whose workload is not in the render.
func (vr variantResult) missingTargets() int {
	return len(slices.DeleteFunc(slices.Clone(vr.outcome.Release.Autoscalers), func(a *scaling.Autoscaler) bool {
		return a.Target().Intended() != nil
	}))
}

// renders reports whether a template has produced any output.
func (vr variantResult) renders(source string) bool {
	return vr.err == nil && bytes.Contains(vr.outcome.Files[0].Text, []byte("# Source: "+source+"\n"))
}
