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
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A linter checks the variants of one chart.
type linter struct {
	*Chart
	defaults values
	readings []reading
	// open is a copy that stops for nothing, and strict one that keeps the chart's own fail.
	open, strict string
}

// A trial is the check of one variant.
type trial struct {
	variant
	// outcome is nil if err is set.
	outcome *engine.Outcome
	err     error
	// refusal is what the chart itself says against the variant, or "".
	refusal string
	// mayLackWorkload is set if an autoscaler's target is missing, and so is a workload that lint could not turn on.
	mayLackWorkload bool
}

// Lint checks each variant of the chart, and tells each finding once.
func (c *Chart) Lint(ctx context.Context) (none engine.Report, err error) {
	l := &linter{Chart: c, defaults: sizing.DefaultValues(c.loaded)}
	l.readings = readTemplates(c.loaded, l.defaults)
	variants, err := l.variants()
	if err != nil {
		return none, err
	}
	if l.open, err = c.copy(disarm); err != nil {
		return none, err
	}
	if l.strict, err = c.copy(withoutRequired); err != nil {
		return none, err
	}
	c.Command = c.Command.Adding("api-versions",
		append(helm.BuiltInKinds(), "keda.sh/v1alpha1", "keda.sh/v1alpha1/ScaledObject")...)
	trials := make([]trial, len(variants))
	var group errgroup.Group
	group.SetLimit(min(runtime.NumCPU(), 4))
	for i, v := range variants {
		group.Go(func() error {
			trials[i] = l.try(ctx, v)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return none, err
	}
	if !slices.ContainsFunc(trials, func(t trial) bool { return t.err == nil }) {
		return none, fmt.Errorf("chart %s does not render: %w", c.path, trials[0].err)
	}
	return l.report(trials), nil
}

func (l *linter) try(ctx context.Context, v variant) trial {
	t := l.check(ctx, v)
	if t.err == nil && v.isMadeUp() {
		t = l.withWorkloads(ctx, t)
	}
	if t.err != nil || len(t.outcome.Findings) > 0 || len(t.outcome.Statuses) == 0 {
		if _, err := l.render(ctx, l.strict, t.file); err != nil && strings.Contains(err.Error(), "execution error") {
			t.refusal = cause(err)
		}
	}
	return t
}

func (l *linter) check(ctx context.Context, v variant) trial {
	release, err := l.render(ctx, l.open, v.file)
	if err != nil {
		return trial{variant: v, err: err}
	}
	release.Name = "the render"
	outcome, err := release.Repair(l.engine, l.info)
	return trial{variant: v, outcome: outcome, err: err}
}

// withWorkloads turns on the components that a variant's autoscalers are for.
func (l *linter) withWorkloads(ctx context.Context, t trial) trial {
	const mostTries = 8
	var off []reading
	for _, r := range l.readings {
		if len(r.writes(workloadKind())) > 0 && !t.renders(r.source) {
			off = append(off, r)
		}
	}
	slices.SortStableFunc(off, func(a, b reading) int { return t.kinship(b) - t.kinship(a) })
	mayLack := len(off) > mostTries
	for _, r := range off[:min(len(off), mostTries)] {
		if t.dangling() == 0 {
			break
		}
		more := l.check(ctx, madeUp(slices.Concat(t.madeUp, r.writes(workloadKind())[0].needs)))
		switch {
		case more.err != nil || !more.renders(r.source):
			mayLack = true
		case more.dangling() < t.dangling():
			t = more
		}
	}
	t.mayLackWorkload = mayLack
	return t
}

// kinship counts the steps of the variant's values that a template has in its name.
func (t trial) kinship(r reading) (count int) {
	for _, s := range t.madeUp {
		for _, step := range s.path {
			count += strings.Count(strings.ToLower(strings.ReplaceAll(r.source, "-", "")), strings.ToLower(step))
		}
	}
	return count
}

func (t trial) dangling() int {
	return len(slices.DeleteFunc(slices.Clone(t.outcome.Release.Autoscalers), func(a *scaling.Autoscaler) bool {
		return a.Target().Intended() != nil
	}))
}

func (t trial) renders(source string) bool {
	return t.err == nil && bytes.Contains(t.outcome.Files[0].Text, []byte("# Source: "+source+"\n"))
}

// cause is the heart of Helm's error, on one line.
func cause(err error) string {
	text, _, _ := strings.Cut(err.Error(), "Use --debug flag")
	return fmt.Sprintf("%.300s", strings.TrimPrefix(strings.Join(strings.Fields(text), " "), "Error: "))
}

func (l *linter) report(trials []trial) engine.Report {
	var reports []engine.Report
	var notices []string
	var own []*finding.Finding
	for _, t := range trials {
		if t.err == nil {
			var findings []*finding.Finding
			for _, f := range t.outcome.Findings {
				findings = append(findings, l.reword(*f, t, trials[0]))
			}
			reports = append(reports, t.outcome.WithFindings(append(findings, l.deadSwitches(t, trials[0])...)))
		} else if f := l.brokenRender(t, trials[0]); f != nil {
			own = append(own, f)
		} else {
			notices = append(notices,
				fmt.Sprintf("warning: with %s it does not render, so that is not checked: %s", t.name, cause(t.err)))
		}
	}
	reports[0].Findings = slices.Concat(reports[0].Findings, own, l.neverRendered(trials, own))
	return engine.Distinct(reports...).WithNotices(notices...)
}
