package charts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
)

// report merges the results of all variants. The first result is for the default values.
func (l *linter) report(ctx context.Context, results []variantResult) engine.Report {
	defaults := results[0]
	var reports []engine.Report
	var notices []string
	var switchFindings []*finding.Finding
	var counts engine.LintCounts
	brokenSwitches := map[string]bool{}
	for _, result := range results {
		onSwitch := slices.Concat(l.deadSwitches(result, defaults), l.brokenRender(ctx, result, defaults))
		switchFindings = append(switchFindings, onSwitch...)
		isBroken := len(onSwitch) > 0 && onSwitch[0].Severity == finding.Error
		if isBroken {
			brokenSwitches[result.switchNames()] = true
		}
		if result.onlyChecksReplicas {
			continue
		}
		switch {
		case result.err == nil:
			reports = append(reports, l.variantReport(ctx, result))
		case len(onSwitch) == 0:
			counts.UncheckedVariants++
			notices = append(notices, fmt.Sprintf("warning: with %s it does not render, and is not checked: %s",
				result.name, result.failureReason()))
		case !isBroken:
			counts.UncheckedVariants++
		}
	}
	unrendered := l.unrenderedTemplates(results)
	onUnrendered := l.unrenderedFindings(unrendered, results, switchFindings)
	reports[0].Findings = slices.Concat(reports[0].Findings, switchFindings, onUnrendered)
	counts.BrokenSwitches = len(brokenSwitches)
	counts.UncheckedTemplates = len(unrendered)
	all := engine.MergeDistinct(reports...).WithNotices(notices...)
	all.Lint = counts
	return all
}

func (l *linter) variantReport(ctx context.Context, result variantResult) engine.Report {
	var findings []*finding.Finding
	for _, f := range result.outcome.Findings {
		findings = append(findings, l.forMaintainer(ctx, f, result))
	}
	return result.outcome.WithFindings(findings)
}

// failureReason says why a variant does not render. It prefers the chart's last fail message: the first may be about a
// password, and Helm's own error is about lint's copy.
func (vr variantResult) failureReason() string {
	if len(vr.refusals) > 0 {
		return vr.refusals[len(vr.refusals)-1].message
	}
	return shortError(vr.err)
}

// oneLine returns Helm's error on one line, without its advice to use --debug.
func oneLine(err error) string {
	text, _, _ := strings.Cut(err.Error(), "Use --debug flag")
	return strings.TrimPrefix(strings.Join(strings.Fields(text), " "), "Error: ")
}

// shortError returns the start of Helm's error.
func shortError(err error) string { return fmt.Sprintf("%.300s", oneLine(err)) }
