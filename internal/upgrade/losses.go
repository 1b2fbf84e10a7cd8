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
		return u.hasSameChartAndValues() || u.isNotFromChart(a)
	}
	return slices.Concat(u.lostAutoscalers(u.Options, wasAdded), u.lostFields(asBefore, u.revision(u.Outcome)))
}

// rememberedBounds returns the workloads of asBefore, which is the render as the remembered options repair it. It
// leaves out each workload whose maximum the user has chosen in this run, by an overlay or by forgetting the overlays.
func rememberedBounds(options config.Chosen, outcome, asBefore *engine.Outcome, namespace string) adopt.Manifests {
	if slices.Contains(options.Emptied, "--overlay") {
		return nil
	}
	manifests := adopt.ManifestsOf(asBefore)
	for _, a := range outcome.Release.Autoscalers {
		_, maximum := a.Bounds()
		if maximum.IsSet() && renderedText(maximum.Value) != maximum.Text() {
			id := a.TargetID()
			id.Namespace = cmp.Or(id.Namespace, namespace)
			delete(manifests, id)
		}
	}
	return manifests
}

func newLoss(o *scaling.Object, at manifest.Value, format string, args ...any) *finding.Finding {
	return &finding.Finding{
		Rule: remembered.Rule, Severity: finding.Warning, At: at, Object: o, Problem: finding.Textf(format, args...),
	}
}

// hasSameChartAndValues reports whether the chart's version and the values are those of the deployed revision.
func (u *Upgrade) hasSameChartAndValues() bool {
	base := u.release.Base
	preview := u.chartRender.Preview
	if base.ChartVersion != preview.Chart.Metadata.Version {
		return false
	}
	// DeepEqual would find a nil map to differ from an empty one.
	areBothEmpty := len(preview.Config) == 0 && len(base.Values) == 0
	return areBothEmpty || reflect.DeepEqual(preview.Config, base.Values)
}

// hasTemplate reports whether Helm's "# Source:" comment names a template of the chart for the object.
func hasTemplate(o *scaling.Object) bool {
	return o.Source() != "" && !strings.HasPrefix(o.Source(), "generated-by-postrender")
}

// isNotFromChart reports whether the deployed revision shows that an autoscaler did not come from the chart.
func (c Change) isNotFromChart(a *scaling.Autoscaler) bool {
	// The user's own post-renderer may strip the source of every object. A missing source then proves nothing.
	keepsSources := slices.ContainsFunc(c.release.Deployed.Release.Workloads, func(w *scaling.Workload) bool {
		return hasTemplate(w.Object)
	})
	return keepsSources && !hasTemplate(a.Object)
}

// lostAutoscalers returns a finding for each deployed autoscaler that the outcome deletes. The finding stops the
// upgrade if the autoscaler did not come from the chart, unless the user has asked to delete it.
func (c Change) lostAutoscalers(
	options config.Chosen, wasAdded func(*scaling.Autoscaler) bool,
) (losses []*finding.Finding) {
	coming := c.revision(c.Outcome)
	index := c.Outcome.Release.Index()
	for _, before := range c.release.Deployed.Release.Autoscalers {
		if before.Outside || coming[c.key()(before.Object.Object)] != nil {
			continue
		}
		// An autoscaler that is renamed, or replaced by one of another kind, is not lost.
		if len(index.Autoscalers(c.Outcome.Release.Workload(before.TargetID()))) > 0 {
			continue
		}
		f := newLoss(before.Object, before.Root(),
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
	deployed := u.revision(u.release.Deployed)
	lost := map[string][]compare.Field{}
	for _, f := range compare.Fields(deployed, coming) {
		o := coming[f.Object]
		if o == nil {
			continue
		}
		if u.revertsToChart(f, deployed.At(f), asBefore[f.Object], o) || u.losesContainerMetric(f, deployed, o) {
			lost[f.Object] = append(lost[f.Object], f)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(lost)) {
		var changes []string
		for _, f := range lost[key] {
			changes = append(changes, describeLoss(f, deployed.At(f), coming.At(f)))
		}
		f := newLoss(u.Outcome.Release.Object(coming[key]), coming[key].Root(), "this upgrade %s.",
			strings.Join(slices.Compact(changes), ", and "))
		f.Advise("To keep what %s has, pass the options that gave it, such as %s or %s.", u.release.Base,
			finding.Overlay, finding.Container)
		losses = append(losses, f)
	}
	return losses
}

// revertsToChart reports whether hpafix set a field's deployed value, and the coming object has the chart's value
// again. asBefore is that object as the remembered options repair it, or nil.
func (u *Upgrade) revertsToChart(f compare.Field, deployed manifest.Value, asBefore, coming *manifest.Object) bool {
	if isEdited(f, coming) {
		return false
	}
	// The remembered options would set the deployed value again.
	if isEdited(f, asBefore) && compare.Same(deployed, f.In(asBefore)) {
		return true
	}
	// A release may not remember the option that set a request. Assume that there was one if the request disappears, or
	// if it changes although the chart and the values do not.
	if !deployed.IsSet() || !isRequestIn(f, coming) {
		return false
	}
	return !f.In(coming).IsSet() || u.hasSameChartAndValues()
}

// isEdited reports whether hpafix has changed a field of an object, which may be nil.
func isEdited(f compare.Field, o *manifest.Object) bool {
	return o != nil && !compare.Same(f.In(o), f.In(o.Unedited()))
}

// isRequestIn reports whether a field is a request of a container that the object has.
func isRequestIn(f compare.Field, o *manifest.Object) bool {
	isRequest := f.IsAmount() && f.Amount()[0] == string(scaling.Requests)
	return isRequest && f.Container().In(o).IsSet()
}

// losesContainerMetric reports whether a field is part of the metrics of an HPA that stops measuring a single
// container, although the chart and the values do not change.
func (u *Upgrade) losesContainerMetric(f compare.Field, deployed compare.Revision, coming *manifest.Object) bool {
	if !slices.Contains(f.Steps(), "metrics") {
		return false
	}
	isLost := measuresContainer(deployed[f.Object]) && !measuresContainer(coming)
	return isLost && u.hasSameChartAndValues()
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

// overriddenRequests returns the requests that hpafix has set, under the keys of remembered.Record.Overridden.
func overriddenRequests(outcome *engine.Outcome) map[string]manifest.Value {
	requests := map[string]manifest.Value{}
	for _, w := range outcome.Release.Workloads {
		for _, container := range w.Containers() {
			for name, now := range container.Get("resources", "requests").Fields() {
				if w.Template == w && renderedText(now) != now.Text() {
					requests[fmt.Sprintf("%s/%s/%s/%s", w.Kind, w.Name, container.Name, name)] = now
				}
			}
		}
	}
	return requests
}

// renderedText returns a value as the chart rendered it, before any repair.
func renderedText(v manifest.Value) string { return v.Object().Unedited().Get(v.Path()...).Text() }

// findOverriddenValues warns if the user changes a request in the values, and a remembered overlay overrides it.
func (u *Upgrade) findOverriddenValues() (warnings []*finding.Finding) {
	if !slices.Contains(u.recalled.Reused, "--overlay") {
		return nil
	}
	requests := overriddenRequests(u.Outcome)
	asBefore := overriddenRequests(u.asBefore)
	for _, key := range slices.Sorted(maps.Keys(requests)) {
		now := requests[key]
		rendered := renderedText(now)
		valuesChange := rendered != "" && u.recalled.Earlier.Overridden[key] != rendered
		before, wasOverridden := asBefore[key]
		isRemembered := wasOverridden && before.Text() == now.Text()
		if valuesChange && isRemembered {
			f := newLoss(u.Outcome.Release.Object(now.Object()), now,
				"the values now give a %s request of %s, and the remembered overlay sets it to %s.",
				now.Key(), rendered, now.Text())
			f.Advise("To let the values win, pass that file again without the request, or forget all overlays with %s.",
				finding.Overlay.Emptied())
			warnings = append(warnings, f)
		}
	}
	return warnings
}
