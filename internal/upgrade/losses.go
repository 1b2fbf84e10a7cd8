package upgrade

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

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
	p.reportLostAutoscalers(p.revision(asBefore), p.revision(p.Outcome))
	p.reportLostFields(p.revision(asBefore), p.revision(p.Outcome))
	return nil
}

func (p *Plan) warn(o *scaling.Object, at manifest.Value, format string, args ...any) *finding.Finding {
	f := &finding.Finding{
		Rule: lossRule, Severity: finding.Warning, At: at, Object: o, Problem: finding.Textf(format, args...),
	}
	p.Losses = append(p.Losses, f)
	return f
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

func (p *Plan) reportLostAutoscalers(asBefore, coming compare.Revision) {
	// A post-renderer of the user's may strip the origin of every object.
	originsTell := p.First == nil || slices.ContainsFunc(p.deployed.Release.Workloads, func(w *scaling.Workload) bool {
		return hasTemplate(w.Object)
	})
	for _, before := range p.deployed.Release.Autoscalers {
		key := p.key()(before.Object.Object)
		if before.Outside || coming[key] != nil {
			continue
		}
		f := p.warn(before.Object, before.Root(),
			"%s has it, and this upgrade would delete it, so nothing would scale %s.", p.history.Base, before.Target())
		wasAdded := asBefore[key] != nil || !hasTemplate(before.Object) && originsTell || p.rendersAsDeployed()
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

// reportLostFields warns, once for each object, of the fields that go back to what the chart renders. It compares
// values, so it does not matter which rule or option has set one.
func (p *Plan) reportLostFields(asBefore, coming compare.Revision) {
	deployed, lost := p.revision(p.deployed), map[string][]compare.Field{}
	for _, f := range compare.Fields(deployed, coming) {
		o, earlier := coming[f.Object], asBefore[f.Object]
		if o == nil || earlier == nil || !compare.Same(f.In(o), f.In(o.Unedited())) {
			continue
		}
		was := deployed.At(f)
		wasRepair := compare.Same(was, f.In(earlier)) && !compare.Same(was, f.In(earlier.Unedited()))
		isRequest := f.IsAmount() && f.Amount()[0] == string(scaling.Requests) && f.Container().In(o).IsSet()
		// Without a record, what changes although the chart and the values do not was an option's doing.
		isOurs := isRequest && (!f.In(o).IsSet() || p.rendersAsDeployed()) ||
			slices.Contains(f.Steps(), "containerResource") && p.rendersAsDeployed()
		if wasRepair || isOurs && was.IsSet() {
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
			Advise("To keep what %s has, pass the options that gave it, such as %s or %s.", p.history.Base,
				finding.Overlay, finding.Container)
	}
}

func describeLoss(f compare.Field, was, now manifest.Value) string {
	if !f.IsAmount() {
		return "undoes the repair of " + f.Steps()[:min(len(f.Steps()), 2)].String()
	}
	amount := fmt.Sprintf("the %s %s of container %s", f.Name(), strings.TrimSuffix(f.Amount()[0], "s"),
		f.Container().Name())
	if !now.IsSet() {
		return fmt.Sprintf("removes %s (%s)", amount, was.Text())
	}
	return fmt.Sprintf("changes %s from %s to %s", amount, was.Text(), now.Text())
}

// overridden returns the requests that hpafix has set, by the key under which a record has the chart's own amount.
func overridden(outcome *engine.Outcome) map[string]manifest.Value {
	requests := map[string]manifest.Value{}
	for _, w := range outcome.Release.Workloads {
		for _, container := range w.Containers() {
			for name, now := range container.Get("resources", "requests").Fields() {
				if w.Template == w && chartsOwn(now) != now.Text() {
					requests[fmt.Sprintf("%s/%s/%s/%s", w.Kind, w.Name, container.Name, name)] = now
				}
			}
		}
	}
	return requests
}

func chartsOwn(v manifest.Value) string { return v.Object().Unedited().Get(v.Path()...).Text() }

// rememberOverridden warns a user who changes a request in the values, and has forgotten the overlay.
func (p *Plan) rememberOverridden() {
	requests := overridden(p.Outcome)
	for _, key := range slices.Sorted(maps.Keys(requests)) {
		now, charts := requests[key], chartsOwn(requests[key])
		p.record.Overridden[key] = charts
		if slices.Contains(p.recalled.Reused, "--overlay") && charts != "" &&
			p.recalled.Earlier.Overridden[key] != charts {
			p.warn(p.Outcome.Release.Object(now.Object()), now,
				"the values now give a %s request of %s, and the remembered overlay sets it to %s.", now.Key(), charts,
				now.Text()).
				Advise("To let the values win, pass --overlay= with no value, or a new overlay.")
		}
	}
}
