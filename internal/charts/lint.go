package charts

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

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
	// These are copies without a schema. plain keeps all guards, and strict only fail. open and otherOpen stop for
	// nothing, and differ in what stands in for a required value.
	plain, strict, open, otherOpen string
	// resourcesValues remembers the value that gives each container its requests.
	resourcesValues map[containerID]string
}

// A check is that of one variant.
type check struct {
	variant
	// outcome is nil if err is set.
	outcome *engine.Outcome
	err     error
	// files has the values that it was rendered with.
	files [][]byte
	// refusals has what the chart's own guards say against the variant. If there is one, a copy without guards
	// was rendered.
	refusals []refusal
	// byStandIn has the findings that come from what lint has put in the place of a required value.
	byStandIn []*finding.Finding
	// mayLackWorkload is set if an autoscaler's target is missing, and so is a workload that lint could not turn on.
	mayLackWorkload bool
}

// Lint checks each variant of the chart, and tells each finding once.
func (c *Chart) Lint(ctx context.Context) (engine.Report, error) {
	l, err := c.newLinter()
	if err != nil {
		return engine.Report{}, err
	}
	variants, err := l.variants()
	if err != nil {
		return engine.Report{}, err
	}
	checks := make([]check, len(variants))
	var group errgroup.Group
	group.SetLimit(min(runtime.NumCPU(), 4))
	for i, v := range variants {
		group.Go(func() error {
			checks[i] = l.checkFully(ctx, v)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return engine.Report{}, err
	}
	if slices.ContainsFunc(checks, func(c check) bool { return c.err == nil && !c.isForCount }) {
		return l.report(ctx, checks), ctx.Err()
	}
	if refusals := checks[0].refusals; len(refusals) > 0 {
		return engine.Report{}, fmt.Errorf("chart %s needs values; give them with -f or in a ci/*-values.yaml: %s",
			c.path, refusals[0].message)
	}
	return engine.Report{}, fmt.Errorf("chart %s does not render: %w", c.path, checks[0].err)
}

func (c *Chart) newLinter() (l *linter, err error) {
	l = &linter{Chart: c, defaults: sizing.DefaultValues(c.loaded), resourcesValues: map[containerID]string{}}
	l.readings = readTemplates(c.loaded, l.defaults)
	l.demanded = demandedValues(l.readings, l.defaults)
	for dir, edit := range map[*string]func([]byte) []byte{
		&l.plain:     bytes.Clone,
		&l.strict:    func(text []byte) []byte { return withoutRequired(text, standIn) },
		&l.open:      func(text []byte) []byte { return disarm(text, standIn) },
		&l.otherOpen: func(text []byte) []byte { return disarm(text, otherStandIn) },
	} {
		if *dir, err = c.copy(edit); err != nil {
			return nil, err
		}
	}
	c.Command = c.Command.Adding("api-versions",
		append(helm.BuiltInKinds(), "keda.sh/v1alpha1", "keda.sh/v1alpha1/ScaledObject")...)
	return l, nil
}

// checkFully also learns which of the findings are the doing of lint's copy.
func (l *linter) checkFully(ctx context.Context, v variant) check {
	c := l.check(ctx, v)
	if v.isForCount {
		return c
	}
	if c.err == nil && v.isMadeUp() {
		c = l.withWorkloads(ctx, c)
	}
	if len(c.refusals) == 0 {
		return c
	}
	// Helm stops at the first guard, so a required password may have hidden a fail.
	if _, err := l.render(ctx, l.strict, c.files...); err != nil {
		if r, isRefusal := l.refusalIn(err, c.variant); isRefusal {
			c.refusals = append(c.refusals, r)
		}
	}
	if c.err == nil && len(c.outcome.Findings) > 0 {
		c.byStandIn = l.findingsByStandIn(ctx, c)
	}
	return c
}

// check renders the chart as it is, and takes its guards out only if one of them stops that.
func (l *linter) check(ctx context.Context, v variant) check {
	c := check{variant: v, files: [][]byte{v.file}}
	release, err := l.render(ctx, l.plain, c.files...)
	if err != nil {
		r, isRefusal := l.refusalIn(err, v)
		if !isRefusal {
			c.err = err
			return c
		}
		c.refusals = []refusal{r}
		release, err = l.render(ctx, l.open, c.files...)
	}
	if err != nil {
		if maps := l.emptyMaps().file(); maps != nil {
			c.files = [][]byte{maps, v.file}
			release, err = l.render(ctx, l.open, c.files...)
		}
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

// findingsByStandIn returns those that go, or are about another value, when required values get another stand-in.
func (l *linter) findingsByStandIn(ctx context.Context, c check) []*finding.Finding {
	release, err := l.render(ctx, l.otherOpen, c.files...)
	if err != nil {
		return nil
	}
	other, err := l.repair(release)
	if err != nil {
		return nil
	}
	place := func(f *finding.Finding) string { return f.Rule + f.At.Object().Source() + f.At.Path().String() }
	return slices.DeleteFunc(slices.Clone(c.outcome.Findings), func(f *finding.Finding) bool {
		// Any count that the user gives undoes the scaling.
		return f.Rule == "replicas" || slices.ContainsFunc(other.Findings, func(again *finding.Finding) bool {
			return place(again) == place(f) && again.At.Text() == f.At.Text()
		})
	})
}

// withWorkloads turns on the components that a variant's autoscalers are for.
func (l *linter) withWorkloads(ctx context.Context, c check) check {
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
		more := l.check(ctx, madeUp(slices.Concat(c.madeUp, r.writes(workloadKind())[0].needs)))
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
func (c check) kinship(r reading) (count int) {
	for _, s := range c.madeUp {
		count += kinship(s.path, r.source)
	}
	return count
}

func (c check) dangling() int {
	return len(slices.DeleteFunc(slices.Clone(c.outcome.Release.Autoscalers), func(a *scaling.Autoscaler) bool {
		return a.Target().Intended() != nil
	}))
}

func (c check) renders(source string) bool {
	return c.err == nil && bytes.Contains(c.outcome.Files[0].Text, []byte("# Source: "+source+"\n"))
}

// oneLine returns Helm's error without its advice.
func oneLine(err error) string {
	text, _, _ := strings.Cut(err.Error(), "Use --debug flag")
	return strings.TrimPrefix(strings.Join(strings.Fields(text), " "), "Error: ")
}

// cause is the start of Helm's error.
func cause(err error) string { return fmt.Sprintf("%.300s", oneLine(err)) }

func (l *linter) report(ctx context.Context, checks []check) engine.Report {
	defaults := checks[0]
	var reports []engine.Report
	var notices []string
	var own []*finding.Finding
	for _, c := range checks {
		switch {
		case c.isForCount:
			own = append(own, l.deadSwitches(c, defaults)...)
		case c.err == nil:
			var findings []*finding.Finding
			for _, f := range c.outcome.Findings {
				findings = append(findings, l.reword(ctx, f, c))
			}
			reports = append(reports, c.outcome.WithFindings(append(findings, l.deadSwitches(c, defaults)...)))
		default:
			if f := l.brokenRender(c, defaults); f != nil {
				own = append(own, f)
			} else {
				notices = append(notices,
					fmt.Sprintf("warning: with %s it does not render, so that is not checked: %s", c.name, c.whyNot()))
			}
		}
	}
	unrendered := l.unrendered(checks)
	reports[0].Findings = slices.Concat(reports[0].Findings, own, l.tellUnrendered(unrendered, checks, own))
	all := engine.Distinct(reports...).WithNotices(notices...)
	all.Unchecked = engine.Unchecked{Templates: len(unrendered), Variants: len(notices)}
	return all
}

// whyNot says why a variant does not render. It prefers the chart's own words, since the rest is about a copy, and
// of those the last, since the first may be about a password that every variant lacks.
func (c check) whyNot() string {
	if len(c.refusals) > 0 {
		return c.refusals[len(c.refusals)-1].message
	}
	return cause(c.err)
}
