package charts

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
)

// Lint judges each variant of the chart, and tells each finding once. Its notices name those that do not render.
func (c *Chart) Lint(ctx context.Context, e *engine.Engine) (*engine.Outcome, error) {
	variants, err := c.variants()
	if err != nil {
		return nil, err
	}
	dir, err := c.copy(disarm)
	if err != nil {
		return nil, err
	}
	outcomes, errs := make([]*engine.Outcome, len(variants)), make([]error, len(variants))
	slots := make(chan struct{}, min(runtime.NumCPU(), 4))
	var running sync.WaitGroup
	for i, v := range variants {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			outcomes[i], errs[i] = c.judge(ctx, e, dir, v)
		})
	}
	running.Wait()
	judged := slices.DeleteFunc(slices.Clone(outcomes), func(o *engine.Outcome) bool { return o == nil })
	if len(judged) == 0 || ctx.Err() != nil {
		return nil, errors.Join(ctx.Err(), errs[0])
	}
	merged := engine.Distinct(judged...)
	for i, err := range errs {
		if err != nil {
			cause, _, _ := strings.Cut(err.Error(), "Use --debug flag")
			merged.Notices = append(merged.Notices,
				fmt.Sprintf("warning: with %s it does not render, so that is not judged: %.300s",
					variants[i].name, strings.Join(strings.Fields(cause), " ")))
		}
	}
	return merged, nil
}

func (c *Chart) judge(ctx context.Context, e *engine.Engine, dir string, v variant) (*engine.Outcome, error) {
	command := c.command.OnChart(dir).Adding("api-versions", append(helm.BuiltInKinds(),
		"keda.sh/v1alpha1", "keda.sh/v1alpha1/ScaledObject")...)
	on := values{}
	for _, path := range v.on {
		on.set(path, true)
	}
	if v.isMadeUp() {
		v.file = manifest.Marshal(map[string]any(on))
	}
	if v.file != nil {
		command = command.WithValues(v.file)
	}
	render, err := c.helm.Output(ctx, command.Call())
	if err != nil {
		return nil, err
	}
	around := engine.Surroundings{Namespace: command.Value("namespace"), SparesPods: true}
	outcome, err := e.Repair(around, engine.File{Name: "the render", Content: render})
	if err != nil {
		return nil, err
	}
	for _, f := range outcome.Findings {
		c.reword(f, v)
	}
	outcome.Judge()
	return outcome, nil
}

// reword makes a finding one for the chart's maintainer, who has no filter and knows no user's amounts.
func (c *Chart) reword(f *finding.Finding, v variant) {
	t := c.template(f.At.Object().Source())
	f.Fixed, f.Stops, f.Template = false, false, finding.Place{File: t.file, Line: t.lineOf(f.At)}
	f.Problem = finding.Textf("%s Seen with %s.", f.Problem, v.name)
	isUsers := f.Advisory && f.Severity == finding.Error
	switch named := t.valuesAt(f.Template.Line); {
	case f.Rule == "replicas" && f.Severity != finding.Info:
		f.Severity = finding.Warning // the filter's stop is for another fault, which is told too
		f.Advise("Leave replicas out while %s. If a condition is there already, it misses that case.",
			c.guardOf(f, v, t))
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
