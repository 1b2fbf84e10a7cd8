package charts

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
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
	defaults values
	readings []reading
	// demanded has the values that are empty by default, and that a guard tests.
	demanded []manifest.Path
	// These are copies of the chart, without its schema. The last two differ in what stands in for a required value.
	withGuards, withoutRequired, withoutGuards, withOtherStandIn string
	// resourcesValues remembers the value that gives each container its requests, or nil.
	resourcesValues map[requestID]manifest.Path
}

// A variantResult is what lint has learned of one variant.
type variantResult struct {
	variant
	// outcome is nil if err is set.
	outcome *engine.Outcome
	err     error
	// dir is the copy that was rendered.
	dir string
	// refusals has what the chart's own guards say against the variant. If there is one, a copy without guards
	// was rendered.
	refusals []refusal
	// byStandIn has the findings that come from what lint has put in the place of a required value.
	byStandIn []*finding.Finding
	// mayLackWorkload is set if an autoscaler's target is missing, and so is a workload that lint could not turn on.
	mayLackWorkload bool
}

// Lint checks each variant of the chart, and tells each finding once. It tells progress how much of the work is over,
// from several goroutines.
func (c *Chart) Lint(ctx context.Context, progress func(fraction float64)) (engine.Report, error) {
	l, err := c.newLinter()
	if err != nil {
		return engine.Report{}, err
	}
	variants, err := l.variants()
	if err != nil {
		return engine.Report{}, err
	}
	checks := make([]variantResult, len(variants))
	var finished atomic.Int64
	var group errgroup.Group
	group.SetLimit(min(runtime.NumCPU(), 4))
	for i, v := range variants {
		group.Go(func() error {
			checks[i] = l.checkVariant(ctx, v)
			// The report may render too, so it counts as one more variant.
			progress(float64(finished.Add(1)) / float64(len(variants)+1))
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return engine.Report{}, err
	}
	if slices.ContainsFunc(checks, func(c variantResult) bool { return c.err == nil && !c.onlyChecksReplicas }) {
		return l.report(ctx, checks), ctx.Err()
	}
	if refusals := checks[0].refusals; len(refusals) > 0 {
		return engine.Report{}, fmt.Errorf("chart %s needs values; give them with -f or in a ci/*-values.yaml: %s",
			c.path, refusals[0].message)
	}
	return engine.Report{}, fmt.Errorf("chart %s does not render: %w", c.path, checks[0].err)
}

func (c *Chart) newLinter() (l *linter, err error) {
	l = &linter{Chart: c, defaults: sizing.DefaultValues(c.loaded), resourcesValues: map[requestID]manifest.Path{}}
	l.readings = readTemplates(c.loaded, l.defaults)
	l.demanded = demandedValues(l.readings, l.defaults)
	for dir, edit := range map[*string]func([]byte) []byte{
		&l.withGuards:       bytes.Clone,
		&l.withoutRequired:  func(text []byte) []byte { return withoutRequired(text, standIn) },
		&l.withoutGuards:    func(text []byte) []byte { return disarm(text, standIn) },
		&l.withOtherStandIn: func(text []byte) []byte { return disarm(text, otherStandIn) },
	} {
		if *dir, err = c.copy(edit); err != nil {
			return nil, err
		}
	}
	c.Command = c.Command.Adding("api-versions",
		append(helm.BuiltInKinds(), "keda.sh/v1alpha1", "keda.sh/v1alpha1/ScaledObject")...)
	return l, nil
}

// checkVariant also learns which of the findings are the doing of lint's copy.
func (l *linter) checkVariant(ctx context.Context, v variant) variantResult {
	c := l.renderVariant(ctx, v)
	if v.onlyChecksReplicas {
		return c
	}
	if c.err == nil && v.isMadeUp() {
		c = l.withWorkloads(ctx, c)
	}
	if len(c.refusals) == 0 {
		return c
	}
	// Helm stops at the first guard, so a required password may have hidden a fail.
	if _, err := l.render(ctx, l.withoutRequired, c.file); err != nil {
		if r, isRefusal := l.refusalIn(err, c.variant); isRefusal && r.message != c.refusals[0].message {
			c.refusals = append(c.refusals, r)
		}
	}
	if c.err == nil && len(c.outcome.Findings) > 0 {
		c.byStandIn = l.findingsByStandIn(ctx, c)
	}
	return c
}

// renderVariant renders the chart as it is, and takes its guards out only if one of them stops that.
func (l *linter) renderVariant(ctx context.Context, v variant) variantResult {
	c := variantResult{variant: v, dir: l.withGuards}
	release, err := l.render(ctx, c.dir, v.file)
	if err != nil {
		r, isRefusal := l.refusalIn(err, v)
		if !isRefusal {
			c.err = err
			return c
		}
		c.refusals = []refusal{r}
		c.dir = l.withoutGuards
		release, err = l.render(ctx, c.dir, v.file)
	}
	if err != nil {
		c.err = err
		return c
	}
	c.outcome, c.err = l.repair(release)
	return c
}

func (l *linter) repair(release render.Release) (*engine.Outcome, error) {
	release.Name = "the render"
	return release.Repair(l.engine, l.info)
}

// findingsByStandIn returns the findings that change when required values get a different stand-in.
func (l *linter) findingsByStandIn(ctx context.Context, c variantResult) []*finding.Finding {
	release, err := l.render(ctx, l.withOtherStandIn, c.file)
	if err != nil {
		return nil
	}
	other, err := l.repair(release)
	if err != nil {
		return nil
	}
	onlyInOther := faultsNotIn(other.Findings, c.outcome.Findings)
	return slices.DeleteFunc(faultsNotIn(c.outcome.Findings, other.Findings), func(f *finding.Finding) bool {
		// A replicas finding holds whatever the number is. So does a fault that only moves to the field beside it.
		return f.Kind == finding.StatedReplicas || slices.ContainsFunc(onlyInOther, func(moved *finding.Finding) bool {
			return placeOf(moved, moved.At.Parent()) == placeOf(f, f.At.Parent()) && moved.At.Key() != f.At.Key()
		})
	})
}

func placeOf(f *finding.Finding, at manifest.Value) string {
	return f.Rule + " " + f.At.Object().Source() + " " + at.Path().String()
}

// faultsNotIn returns the findings that another render lacks. It leaves the names of objects out of account, since
// those may be made up while the fault is real.
func faultsNotIn(findings, others []*finding.Finding) []*finding.Finding {
	fault := func(f *finding.Finding) string {
		return placeOf(f, f.At) + f.At.Text() + f.ProblemApartFromNames(finding.Shell)
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f *finding.Finding) bool {
		return slices.ContainsFunc(others, func(other *finding.Finding) bool { return fault(other) == fault(f) })
	})
}

// withWorkloads turns on the components that a variant's autoscalers are for.
func (l *linter) withWorkloads(ctx context.Context, c variantResult) variantResult {
	const mostTries = 8
	var off []reading
	for _, r := range l.readings {
		if len(r.writes(workloadKind())) > 0 && !c.renders(r.source) {
			off = append(off, r)
		}
	}
	slices.SortStableFunc(off, func(a, b reading) int { return c.kinship(b) - c.kinship(a) })
	mayLack := len(off) > mostTries
	for _, r := range off[:min(len(off), mostTries)] {
		if c.dangling() == 0 {
			break
		}
		more := l.renderVariant(ctx, madeUp(slices.Concat(c.madeUp, r.writes(workloadKind())[0].needs)))
		switch {
		case more.err != nil || !more.renders(r.source):
			mayLack = true
		case more.dangling() < c.dangling():
			c = more
		}
	}
	c.mayLackWorkload = mayLack
	return c
}

// kinship counts the steps of the variant's values that a template has in its name.
func (c variantResult) kinship(r reading) (count int) {
	for _, s := range c.madeUp {
		count += kinship(s.path, r.source)
	}
	return count
}

func (c variantResult) dangling() int {
	return len(slices.DeleteFunc(slices.Clone(c.outcome.Release.Autoscalers), func(a *scaling.Autoscaler) bool {
		return a.Target().Intended() != nil
	}))
}

func (c variantResult) renders(source string) bool {
	return c.err == nil && bytes.Contains(c.outcome.Files[0].Text, []byte("# Source: "+source+"\n"))
}

// oneLine returns Helm's error without its advice.
func oneLine(err error) string {
	text, _, _ := strings.Cut(err.Error(), "Use --debug flag")
	return strings.TrimPrefix(strings.Join(strings.Fields(text), " "), "Error: ")
}

// cause is the start of Helm's error.
func cause(err error) string { return fmt.Sprintf("%.300s", oneLine(err)) }

func (l *linter) report(ctx context.Context, checks []variantResult) engine.Report {
	defaults := checks[0]
	var reports []engine.Report
	var notices []string
	var own []*finding.Finding
	var counts engine.LintCounts
	brokenSwitches := map[string]bool{}
	for _, c := range checks {
		onSwitch := slices.Concat(l.deadSwitches(c, defaults), l.brokenRender(ctx, c, defaults))
		own = append(own, onSwitch...)
		isBroken := len(onSwitch) > 0 && onSwitch[0].Severity == finding.Error
		if isBroken {
			brokenSwitches[c.switchNames()] = true
		}
		switch {
		case c.onlyChecksReplicas:
		case c.err == nil:
			var findings []*finding.Finding
			for _, f := range c.outcome.Findings {
				findings = append(findings, l.reword(ctx, f, c))
			}
			reports = append(reports, c.outcome.WithFindings(findings))
		case len(onSwitch) == 0:
			counts.UncheckedVariants++
			notices = append(notices,
				fmt.Sprintf("warning: with %s it does not render, and is not checked: %s", c.name, c.whyNot()))
		case !isBroken:
			counts.UncheckedVariants++
		}
	}
	unrendered := l.unrendered(checks)
	reports[0].Findings = slices.Concat(reports[0].Findings, own, l.tellUnrendered(unrendered, checks, own))
	counts.BrokenSwitches = len(brokenSwitches)
	counts.UncheckedTemplates = len(unrendered)
	all := engine.Distinct(reports...).WithNotices(notices...)
	all.Lint = counts
	return all
}

// whyNot says why a variant does not render. It prefers the chart's last fail message: the first may be about a
// password, and Helm's own error is about lint's copy.
func (c variantResult) whyNot() string {
	if len(c.refusals) > 0 {
		return c.refusals[len(c.refusals)-1].message
	}
	return cause(c.err)
}
