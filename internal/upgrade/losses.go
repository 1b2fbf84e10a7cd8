package upgrade

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/remembered"
	"github.com/hpafix/hpafix/internal/scaling"
)

// findLosses returns a finding for each autoscaler and repair that the deployed revision has and the outcome lacks.
func (u *Upgrade) findLosses() []*finding.Finding {
	asBefore := u.revision(u.asBefore)
	wasAdded := func(a *scaling.Autoscaler) bool {
		if asBefore[u.key()(a.Object.Object)] != nil {
			return true
		}
		return u.rendersAsDeployed() || u.lacksTemplate(a)
	}
	return slices.Concat(u.lostAutoscalers(u.Options, wasAdded), u.lostFields(asBefore, u.revision(u.Outcome)))
}

// rememberedBounds returns the workloads of a render as the remembered options leave them, which is asBefore. It
// leaves out those whose maximum the user has chosen in this run: by an overlay, or by forgetting the overlays.
func rememberedBounds(options config.Chosen, outcome, asBefore *engine.Outcome, namespace string) adopt.Manifests {
	if slices.Contains(options.Emptied, "--overlay") {
		return nil
	}
	manifests := adopt.ManifestsOf(asBefore)
	for _, a := range outcome.Release.Autoscalers {
		if _, most := a.Bounds(); most.IsSet() && chartsOwn(most.Value) != most.Text() {
			id := a.TargetID()
			id.Namespace = cmp.Or(id.Namespace, namespace)
			delete(manifests, id)
		}
	}
	return manifests
}

func loss(o *scaling.Object, at manifest.Value, format string, args ...any) *finding.Finding {
	return &finding.Finding{
		Rule: remembered.Rule, Severity: finding.Warning, At: at, Object: o, Problem: finding.Textf(format, args...),
	}
}

// rendersAsDeployed reports whether the chart's version and the values are those of the deployed revision.
func (u *Upgrade) rendersAsDeployed() bool {
	base, values := u.release.Base, u.chartRender.Preview.Config
	return base.ChartVersion == u.chartRender.Preview.Chart.Metadata.Version &&
		(len(values)+len(base.Values) == 0 || reflect.DeepEqual(values, base.Values))
}

func hasTemplate(o *scaling.Object) bool {
	return o.Source() != "" && !strings.HasPrefix(o.Source(), "generated-by-postrender")
}

// lacksTemplate reports whether the deployed revision shows that an autoscaler did not come from the chart.
func (c Change) lacksTemplate(a *scaling.Autoscaler) bool {
	// A post-renderer of the user's may strip the origin of every object.
	originsTell := slices.ContainsFunc(c.release.Deployed.Release.Workloads, func(w *scaling.Workload) bool {
		return hasTemplate(w.Object)
	})
	return originsTell && !hasTemplate(a.Object)
}

// lostAutoscalers stops for one that did not come from the chart, unless the user has asked to delete it.
func (c Change) lostAutoscalers(
	options config.Chosen, wasAdded func(*scaling.Autoscaler) bool,
) (losses []*finding.Finding) {
	coming := c.revision(c.Outcome)
	index := c.Outcome.Release.Index()
	for _, before := range c.release.Deployed.Release.Autoscalers {
		if before.Outside || coming[c.key()(before.Object.Object)] != nil {
			continue
		}
		// One that is renamed, or gives way to another kind, is no loss.
		if len(index.Autoscalers(c.Outcome.Release.Workload(before.TargetID()))) > 0 {
			continue
		}
		f := loss(before.Object, before.Root(),
			"%s has it, and this upgrade would delete it, so nothing would scale %s.", c.release.Base, before.Target())
		switch {
		case !wasAdded(before):
			f.Advise("If you did not mean to turn it off, pass --reuse-values or the values of that revision.")
		case slices.Contains(options.Emptied, "--add"):
			f.Advise("To keep it, name its file with --add.")
		default:
			f.Severity = finding.Error
			f.Stops = true
			f.Advise("The chart does not render it. To keep it, pass %s; to delete it, pass %s.",
				finding.Add.As("FILE"), finding.Add.Emptied())
		}
		losses = append(losses, f)
	}
	return losses
}

// lostFields warns, once for each object, of the fields that go back to what the chart renders. It compares
// values, so it does not matter which rule or option has set one.
func (u *Upgrade) lostFields(asBefore, coming compare.Revision) (losses []*finding.Finding) {
	deployed, lost := u.revision(u.release.Deployed), map[string][]compare.Field{}
	for _, f := range compare.Fields(deployed, coming) {
		o := coming[f.Object]
		if o == nil {
			continue
		}
		earlier := cmp.Or(asBefore[f.Object], o.Unedited())
		was, isCharts := deployed.At(f), compare.Same(f.In(o), f.In(o.Unedited()))
		wasRepair := compare.Same(was, f.In(earlier)) && !compare.Same(was, f.In(earlier.Unedited()))
		isRequest := f.IsAmount() && f.Amount()[0] == string(scaling.Requests) && f.Container().In(o).IsSet()
		// Without a record, what changes although the chart and the values do not was an option's doing.
		wasOurs := isRequest && was.IsSet() && (!f.In(o).IsSet() || u.rendersAsDeployed())
		widens := slices.Contains(f.Steps(), "metrics") && measuresContainer(deployed[f.Object]) &&
			!measuresContainer(o)
		if isCharts && (wasRepair || wasOurs) || widens && u.rendersAsDeployed() {
			lost[f.Object] = append(lost[f.Object], f)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(lost)) {
		var changes []string
		for _, f := range lost[key] {
			changes = append(changes, describeLoss(f, deployed.At(f), coming.At(f)))
		}
		f := loss(u.Outcome.Release.Object(coming[key]), coming[key].Root(), "this upgrade %s.",
			strings.Join(slices.Compact(changes), ", and "))
		f.Advise("To keep what %s has, pass the options that gave it, such as %s or %s.", u.release.Base,
			finding.Overlay, finding.Container)
		losses = append(losses, f)
	}
	return losses
}

func measuresContainer(o *manifest.Object) bool {
	return o != nil && slices.ContainsFunc(o.Get("spec", "metrics").Items(), func(metric manifest.Value) bool {
		return metric.Get("containerResource").IsSet()
	})
}

func describeLoss(f compare.Field, was, now manifest.Value) string {
	for _, field := range []string{"lifecycle", "terminationGracePeriodSeconds", "strategy"} {
		if slices.Contains(f.Steps(), field) {
			return "takes away the overlay's " + field
		}
	}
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

// findOverriddenValues warns a user who changes a request in the values, and has forgotten the overlay.
func (u *Upgrade) findOverriddenValues() (warnings []*finding.Finding) {
	if !slices.Contains(u.recalled.Reused, "--overlay") {
		return nil
	}
	requests := overridden(u.Outcome)
	asBefore := overridden(u.asBefore)
	for _, key := range slices.Sorted(maps.Keys(requests)) {
		now := requests[key]
		charts := chartsOwn(now)
		valuesChange := charts != "" && u.recalled.Earlier.Overridden[key] != charts
		before, wasOverridden := asBefore[key]
		isRemembered := wasOverridden && before.Text() == now.Text()
		if valuesChange && isRemembered {
			f := loss(u.Outcome.Release.Object(now.Object()), now,
				"the values now give a %s request of %s, and the remembered overlay sets it to %s.", now.Key(), charts,
				now.Text())
			f.Advise("To let the values win, pass that file again without the request, or forget all overlays with %s.",
				finding.Overlay.Emptied())
			warnings = append(warnings, f)
		}
	}
	return warnings
}
