package upgrade

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// lossRule stands in a rule's place on the findings about what an upgrade would lose.
const lossRule = "upgrade"

// findLosses adds a finding for each autoscaler and repair that the deployed revision has and the outcome lacks.
func (p *Plan) findLosses() error {
	if p.deployed.Release == nil {
		return nil
	}
	// What the earlier options make of the coming render tells a lost repair from a change of the chart.
	options, _ := p.recalled.Earlier.Complete(config.Options{KubeVersion: p.Options.KubeVersion}, nil)
	earlier, err := engine.New(options, finding.Shell)
	if err != nil {
		return err
	}
	asBefore, err := p.rendered.Repair(earlier, p.rules.Info)
	if err != nil {
		return err
	}
	p.reportLostAutoscalers(asBefore.Release)
	p.reportLostFields(p.revision(asBefore))
	p.reportOverriddenValues()
	return nil
}

func (p *Plan) warn(o *scaling.Object, at manifest.Value, format string, args ...any) *finding.Finding {
	f := &finding.Finding{
		Rule: lossRule, Severity: finding.Warning, At: at, Object: o, Problem: finding.Textf(format, args...),
	}
	p.Losses = append(p.Losses, f)
	return f
}

func ownAutoscaler(release *scaling.Release, id resid.ResId) *scaling.Autoscaler {
	for _, a := range release.Autoscalers {
		if !a.Outside && a.ID() == id {
			return a
		}
	}
	return nil
}

// rendersAsDeployed reports whether the chart's version and the values are those of the deployed revision.
func (p *Plan) rendersAsDeployed() bool {
	base, values := p.history.Base, p.preview.Config
	return base.ChartVersion == p.preview.Chart.Metadata.Version &&
		(len(values)+len(base.Values) == 0 || reflect.DeepEqual(values, base.Values))
}

func hasTemplate(o *scaling.Object) bool {
	return o.Source() != "" && !strings.HasPrefix(o.Source(), "generated-by-postrender")
}

func (p *Plan) reportLostAutoscalers(asBefore *scaling.Release) {
	// A post-renderer of the user's may strip the origin of every object.
	originsTell := p.First == nil || slices.ContainsFunc(p.deployed.Release.Workloads, func(w *scaling.Workload) bool {
		return hasTemplate(w.Object)
	})
	for _, before := range p.deployed.Release.Autoscalers {
		if before.Outside {
			continue
		}
		if now := ownAutoscaler(p.Outcome.Release, before.ID()); now != nil {
			if p.recalled.Earlier.Container == "" && p.recalled.Earlier.Autoscalers == nil {
				p.reportLostContainer(before, now)
			}
			continue
		}
		f := p.warn(before.Object, before.Root(),
			"%s has it, and this upgrade would delete it, so nothing would scale %s.", p.history.Base, before.Target())
		wasAdded := ownAutoscaler(asBefore, before.ID()) != nil || !hasTemplate(before.Object) && originsTell ||
			p.rendersAsDeployed()
		switch {
		case !wasAdded:
			f.Advise("If you did not mean to turn it off, pass --reuse-values or the values of that revision.")
		case p.Options.HasFile || slices.Contains(p.Options.Flags, "--add"):
			f.Advise("To keep it, name its file with --add.")
		default:
			f.Severity, f.Stops = finding.Error, true
			f.Advise("The chart does not render it. To keep it, pass its file with --add; to delete it, " +
				"pass --add= with no value.")
		}
	}
}

// reportLostContainer warns if a revision that remembers no options scales on one container.
func (p *Plan) reportLostContainer(before, now *scaling.Autoscaler) {
	for _, m := range before.Metrics() {
		if m.Container != "" && measuresWholePod(now, m.Name) && !measuresWholePod(before, m.Name) {
			p.warn(now.Object, now.MetricList(), "it scales on container %s in %s, and would scale on the whole pod.",
				m.Container, p.history.Base).
				Advise("To keep that, pass %s.", finding.Container.As(m.Container))
			return
		}
	}
}

func measuresWholePod(a *scaling.Autoscaler, resource string) bool {
	return slices.ContainsFunc(a.Metrics(), func(m scaling.Metric) bool {
		return m.Name == resource && m.Container == ""
	})
}

// reportLostFields warns, once for each object, of the fields that go back to what the chart renders. It compares
// values, so it does not matter which rule or option has set one.
func (p *Plan) reportLostFields(asBefore compare.Revision) {
	deployed, coming := p.revision(p.deployed), p.revision(p.Outcome)
	lost := map[string][]compare.Field{}
	for _, f := range compare.Fields(deployed, coming) {
		o, earlier := coming[f.Object], asBefore[f.Object]
		if o == nil || earlier == nil || !compare.Same(f.In(o), f.In(o.Unedited())) {
			continue
		}
		was := deployed.At(f)
		wasRepair := compare.Same(was, f.In(earlier)) && !compare.Same(was, f.In(earlier.Unedited()))
		// Without a record, a request that goes, or that changes by itself, was an overlay's.
		wasRequest := f.IsAmount() && f.Amount()[0] == string(scaling.Requests) && was.IsSet()
		if wasRepair || wasRequest && f.Container().In(o).IsSet() && (!f.In(o).IsSet() || p.rendersAsDeployed()) {
			lost[f.Object] = append(lost[f.Object], f)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(lost)) {
		var changes []string
		for _, f := range lost[key] {
			changes = append(changes, describeLoss(f, deployed.At(f), coming.At(f)))
		}
		p.warn(p.Outcome.Release.Object(coming[key]), coming[key].Root(), "this upgrade %s.",
			strings.Join(slices.Compact(changes), ", and ")).
			Advise("To keep what %s has, leave hpafix's options as they were, or state it with %s.", p.history.Base,
				finding.Overlay)
	}
}

func describeLoss(f compare.Field, was, now manifest.Value) string {
	if !f.IsAmount() {
		return "undoes the repair of " + f.Steps()[:min(len(f.Steps()), 2)].String()
	}
	amount := fmt.Sprintf("the %s %s of container %s", f.Name(), strings.TrimSuffix(f.Amount()[0], "s"), f.Container().Name())
	if !now.IsSet() {
		return fmt.Sprintf("removes %s (%s)", amount, was.Text())
	}
	return fmt.Sprintf("changes %s from %s to %s", amount, was.Text(), now.Text())
}

// eachOverride visits the requests that differ between the chart and the outcome.
func eachOverride(
	outcome *engine.Outcome, visit func(key string, w *scaling.Workload, now manifest.Value, charts string),
) {
	for _, w := range outcome.Release.Workloads {
		for _, container := range w.Containers() {
			for name, now := range container.Get("resources", "requests").Fields() {
				if charts := now.Object().Unedited().Get(now.Path()...).Text(); w.Template == w &&
					charts != now.Text() {
					visit(fmt.Sprintf("%s/%s/%s/%s", w.Kind, w.Name, container.Name, name), w, now, charts)
				}
			}
		}
	}
}

// overridden returns the chart's own amount, or "", for each request that hpafix has set.
func overridden(outcome *engine.Outcome) map[string]string {
	amounts := map[string]string{}
	eachOverride(outcome, func(key string, _ *scaling.Workload, _ manifest.Value, charts string) {
		amounts[key] = charts
	})
	return amounts
}

// reportOverriddenValues warns a user who changes a request in the values, and has forgotten the overlay.
func (p *Plan) reportOverriddenValues() {
	if !slices.Contains(p.recalled.Reused, "--overlay") {
		return
	}
	eachOverride(p.Outcome, func(key string, w *scaling.Workload, now manifest.Value, charts string) {
		if then, known := p.recalled.Earlier.Overridden[key]; charts != "" && (!known || then != charts) {
			p.warn(w.Object, now, "the values now give a %s request of %s, and the remembered overlay sets it to %s.",
				now.Key(), charts, now.Text()).
				Advise("To let the values win, pass --overlay= with no value, or a new overlay.")
		}
	})
}
