package upgrade

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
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

// lossRule stands in a rule's place on the findings about what an upgrade would lose.
const lossRule = "upgrade"

// findLosses adds a finding for each autoscaler and repair that the deployed revision has and the outcome lacks.
func (u *Upgrade) findLosses() error {
	if u.deployed.Release == nil {
		return nil
	}
	// What the earlier options make of the coming render tells a lost repair from a change of the chart.
	options, _ := u.recalled.Earlier.Complete(config.Options{KubeVersion: u.Options.KubeVersion}, nil)
	earlier, err := engine.New(options, finding.Shell)
	if err != nil {
		return err
	}
	asBefore, err := u.rendered.Repair(earlier, u.rules.Info)
	if err != nil {
		return err
	}
	u.reportLostAutoscalers(u.Options, func(a *scaling.Autoscaler) bool {
		return u.revision(asBefore)[u.key()(a.Object.Object)] != nil || u.rendersAsDeployed()
	})
	u.reportLostFields(u.revision(asBefore), u.revision(u.Outcome))
	u.stopForLostOverlays(earlier, asBefore)
	return nil
}

// findLostAdditions is findLosses for the plain post-renderer. It keeps only the findings that stop Helm.
func (p *Plan) findLostAdditions(options config.Chosen) error {
	if p.deployed.Release == nil {
		return nil
	}
	recalled, err := adopt.Recall(p.history.Base, config.Chosen{}, func(string) {})
	if err != nil {
		return err
	}
	added, err := recalled.Engine.Repair(engine.ClusterInfo{Namespace: p.Cluster.Namespace})
	if err != nil {
		return err
	}
	p.reportLostAutoscalers(options, func(a *scaling.Autoscaler) bool {
		return added.Release.Find(a.Kind, a.Namespace, a.Name) != nil
	})
	p.Losses = slices.DeleteFunc(p.Losses, func(f *finding.Finding) bool { return !f.Stops })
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
func (u *Upgrade) rendersAsDeployed() bool {
	base, values := u.history.Base, u.charts.Preview.Config
	return base.ChartVersion == u.charts.Preview.Chart.Metadata.Version &&
		(len(values)+len(base.Values) == 0 || reflect.DeepEqual(values, base.Values))
}

func hasTemplate(o *scaling.Object) bool {
	return o.Source() != "" && !strings.HasPrefix(o.Source(), "generated-by-postrender")
}

// reportLostAutoscalers stops for one that did not come from the chart, unless the user has asked to delete it.
func (p *Plan) reportLostAutoscalers(options config.Chosen, isKnownAsAdded func(*scaling.Autoscaler) bool) {
	// A post-renderer of the user's may strip the origin of every object.
	originsTell := slices.ContainsFunc(p.deployed.Release.Workloads, func(w *scaling.Workload) bool {
		return hasTemplate(w.Object)
	})
	coming, index := p.revision(p.Outcome), p.Outcome.Release.Index()
	for _, before := range p.deployed.Release.Autoscalers {
		// One that is renamed, or gives way to another kind, is no loss.
		isReplaced := len(index.Autoscalers(p.Outcome.Release.Workload(before.TargetID()))) > 0
		if before.Outside || isReplaced || coming[p.key()(before.Object.Object)] != nil {
			continue
		}
		f := p.warn(before.Object, before.Root(),
			"%s has it, and this upgrade would delete it, so nothing would scale %s.", p.history.Base, before.Target())
		switch wasAdded := isKnownAsAdded(before) || originsTell && !hasTemplate(before.Object); {
		case !wasAdded:
			f.Advise("If you did not mean to turn it off, pass --reuse-values or the values of that revision.")
		case slices.Contains(options.Emptied, "--add"):
			f.Advise("To keep it, name its file with --add.")
		default:
			f.Severity, f.Stops = finding.Error, true
			f.Advise("The chart does not render it. To keep it, pass %s; to delete it, pass %s.",
				finding.Add.As("FILE"), finding.Add.Emptied())
		}
	}
}

// reportLostFields warns, once for each object, of the fields that go back to what the chart renders. It compares
// values, so it does not matter which rule or option has set one.
func (u *Upgrade) reportLostFields(asBefore, coming compare.Revision) {
	deployed, lost := u.revision(u.deployed), map[string][]compare.Field{}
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
		u.warn(u.Outcome.Release.Object(coming[key]), coming[key].Root(), "this upgrade %s.",
			strings.Join(slices.Compact(changes), ", and ")).
			Advise("To keep what %s has, pass the options that gave it, such as %s or %s.", u.history.Base,
				finding.Overlay, finding.Container)
	}
}

func measuresContainer(o *manifest.Object) bool {
	return o != nil && slices.ContainsFunc(o.Get("spec", "metrics").Items(), func(metric manifest.Value) bool {
		return metric.Get("containerResource").IsSet()
	})
}

// stopForLostOverlays checks a new --overlay, which replaces those that the release remembers. A file of the
// same name, or one that names the object, is the user's word on that object.
func (u *Upgrade) stopForLostOverlays(earlier *engine.Engine, asBefore *engine.Outcome) {
	if !slices.Contains(u.Options.Flags, "--overlay") || slices.Contains(u.Options.Emptied, "--overlay") ||
		u.Options.HasFile {
		return
	}
	deployed, coming := u.revision(u.deployed), u.revision(u.Outcome)
	for _, f := range asBefore.Findings {
		if f.Rule != "overlay" || !f.Fixed || len(u.rules.Engine.OverlayFiles(f.Object)) > 0 {
			continue
		}
		key := u.key()(f.Object.Object)
		files := slices.DeleteFunc(earlier.OverlayFiles(f.Object), func(file string) bool {
			return slices.ContainsFunc(u.Options.Overlays, func(given string) bool {
				return filepath.Base(given) == remembered.BaseName(file)
			})
		})
		isLost := func(e manifest.Edit) bool {
			return !compare.Same(deployed[key].Get(e.Path...), coming[key].Get(e.Path...))
		}
		if len(files) == 0 || deployed[key] == nil || coming[key] == nil || !slices.ContainsFunc(f.Fix.Edits, isLost) {
			continue
		}
		name := remembered.BaseName(files[0])
		stop := u.warn(u.Outcome.Release.Object(coming[key]), coming[key].Root(),
			"the new --overlay replaces the remembered %s, so this upgrade takes away what that file set here.", name)
		stop.Severity, stop.Stops = finding.Error, true
		stop.Advise("To keep it, run `%s` and add --overlay %s; to forget it, add %s.",
			u.Cluster.Shell.Hpafix("get", u.Name, "-n", u.Cluster.Namespace, "--output-dir", "remembered"),
			finding.Quote("remembered/"+name), finding.Overlay.Emptied())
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
func (u *Upgrade) rememberOverridden() {
	requests := overridden(u.Outcome)
	for _, key := range slices.Sorted(maps.Keys(requests)) {
		now, charts := requests[key], chartsOwn(requests[key])
		u.record.Overridden[key] = charts
		if slices.Contains(u.recalled.Reused, "--overlay") && charts != "" &&
			u.recalled.Earlier.Overridden[key] != charts {
			u.warn(u.Outcome.Release.Object(now.Object()), now,
				"the values now give a %s request of %s, and the remembered overlay sets it to %s.", now.Key(), charts,
				now.Text()).
				Advise("To let the values win, pass --overlay= with no value, or a new overlay.")
		}
	}
}
