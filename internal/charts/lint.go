package charts

import (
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
)

// Lint checks each variant of the chart, and tells each finding once. Its notices name those that do not render.
func (c *Chart) Lint(ctx context.Context) (none engine.Report, _ error) {
	variants, err := c.variants()
	if err != nil {
		return none, err
	}
	dir, err := c.copy(disarm)
	if err != nil {
		return none, err
	}
	c.Command = c.Command.Adding("api-versions",
		append(helm.BuiltInKinds(), "keda.sh/v1alpha1", "keda.sh/v1alpha1/ScaledObject")...)
	reports, errs := make([]engine.Report, len(variants)), make([]error, len(variants))
	var group errgroup.Group
	group.SetLimit(min(runtime.NumCPU(), 4))
	for i, v := range variants {
		group.Go(func() error {
			reports[i], errs[i] = c.check(ctx, dir, v)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return none, err
	}
	var checked []engine.Report
	var notices []string
	for i, err := range errs {
		if err == nil {
			checked = append(checked, reports[i])
			continue
		}
		cause, _, _ := strings.Cut(err.Error(), "Use --debug flag")
		notices = append(notices, fmt.Sprintf("warning: with %s it does not render, so that is not judged: %.300s",
			variants[i].name, strings.Join(strings.Fields(cause), " ")))
	}
	if len(checked) == 0 {
		return none, errs[0]
	}
	return engine.Distinct(checked...).WithNotices(notices...), nil
}

func (c *Chart) check(ctx context.Context, dir string, v variant) (engine.Report, error) {
	release, err := c.render(ctx, dir, v.file)
	if err != nil {
		return engine.Report{}, err
	}
	release.Name = "the render"
	outcome, err := release.Repair(c.engine, c.info)
	if err != nil {
		return engine.Report{}, err
	}
	var findings []*finding.Finding
	for _, f := range outcome.Findings {
		findings = append(findings, c.reword(*f, v))
	}
	return outcome.WithFindings(findings), nil
}

// reword makes a finding one for the chart's maintainer, who has no post-renderer and knows no user's amounts.
func (c *Chart) reword(f finding.Finding, v variant) *finding.Finding {
	t := c.template(f.At.Object().Source())
	f.Fixed, f.Stops, f.Template = false, false, finding.Place{File: t.file, Line: t.lineOf(f.At)}
	f.Problem = finding.Textf("%s Seen with %s.", f.Problem, v.name)
	isUsers := f.Advisory && f.Severity == finding.Error
	switch named := t.valuesAt(f.Template.Line); {
	case f.Rule == "replicas" && f.Severity != finding.Info:
		f.Severity = finding.Warning // the post-renderer stops for another fault, which is told too
		f.Advise("Leave replicas out while %s. If a condition is there already, it misses that case.",
			c.guardOf(&f, v, t))
	case f.Rule == "requests" && f.Object != nil && !f.Object.IsHook():
		isUsers = true
		f.Advise("Give %s a default request, or have the template fail without one while it autoscales.",
			t.resourcesValue(named))
	case f.Rule == "requests":
		f.Advise("Give its containers requests, or labels that the workload's selector does not match.")
	case f.Rule == "duplicate-autoscaler":
		isUsers = len(v.switches) > 1
	case !f.At.IsSet() && len(named) > 0:
		isUsers = true
		f.Advise("Give %s a default in values.yaml.", named[0])
	case f.At.Key() == "triggers" && f.At.Len() == 0, f.At.Key() == "maxReplicas" && !f.At.IsSet():
		isUsers = true
	}
	if isUsers && v.isMadeUp() {
		f.Severity = finding.Info
	}
	return &f
}

// guardOf words the condition under which the finding's autoscaler is rendered.
func (c *Chart) guardOf(f *finding.Finding, v variant, workload template) string {
	switches := slices.DeleteFunc(pathsIn(c.template(f.Autoscaler.Source()).text), func(path manifest.Path) bool {
		return !isSwitch(path) || !isEnabler(path)
	})
	if len(v.switches) == 1 && v.switches[0].Within(workload.prefix) {
		switches = []manifest.Path{v.switches[0][len(workload.prefix):]}
	}
	if len(switches) == 0 {
		return "the chart renders " + f.Autoscaler.String()
	}
	return fmt.Sprintf("%s is on, as in `{{- if not .Values.%[1]s }}`", switches[0])
}
