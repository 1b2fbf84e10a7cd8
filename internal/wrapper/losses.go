package wrapper

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// lossRule stands in a rule's place on the findings about what an upgrade would lose.
const lossRule = "upgrade"

// reportLosses adds to the outcome a finding for each autoscaler and repair that the deployed revision has
// and it lacks.
func (c *Change) reportLosses() error {
	if c.deployed == nil {
		return nil
	}
	// What the earlier options make of the coming render tells a lost repair from a change of the chart.
	options, _ := c.earlier.Complete(config.Options{KubeVersion: c.Options.KubeVersion}, nil)
	earlier, err := engine.New(options, finding.Shell)
	if err != nil {
		return err
	}
	asBefore, err := earlier.Repair(c.around, c.rendered)
	if err != nil {
		return err
	}
	c.reportLostAutoscalers(asBefore.Release)
	told := c.reportLostRepairs(asBefore)
	for _, w := range c.Outcome.Release.Workloads {
		if before := c.deployed.Workload(w.ID()); before != nil && !w.Outside && w.LongRunning() && !told[w.ID()] {
			c.reportLostResources(before, w)
		}
	}
	c.reportOverriddenValues()
	return nil
}

// Losses returns those findings.
func (c *Change) Losses() []*finding.Finding {
	return slices.DeleteFunc(slices.Clone(c.Outcome.Findings), func(f *finding.Finding) bool {
		return f.Rule != lossRule
	})
}

func (c *Change) warn(o *scaling.Object, at manifest.Value, format string, args ...any) *finding.Finding {
	f := &finding.Finding{
		Rule: lossRule, Severity: finding.Warning, At: at, Object: o, Problem: finding.Textf(format, args...),
	}
	c.Outcome.Findings = append(c.Outcome.Findings, f)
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
func (c *Change) rendersAsDeployed() bool {
	base, values := c.history.Base, c.preview.Config
	return base.ChartVersion == c.preview.Chart.Metadata.Version &&
		(len(values)+len(base.Values) == 0 || reflect.DeepEqual(values, base.Values))
}

func hasTemplate(o *scaling.Object) bool {
	return o.Source() != "" && !strings.HasPrefix(o.Source(), "generated-by-postrender")
}

func (c *Change) reportLostAutoscalers(asBefore *scaling.Release) {
	// A post-renderer of the user's may strip the origin of every object.
	originsTell := c.First == nil || slices.ContainsFunc(c.deployed.Workloads, func(w *scaling.Workload) bool {
		return hasTemplate(w.Object)
	})
	for _, before := range c.deployed.Autoscalers {
		if before.Outside {
			continue
		}
		if now := ownAutoscaler(c.Outcome.Release, before.ID()); now != nil {
			if c.earlier.Container == "" && c.earlier.Autoscalers == nil {
				c.reportLostContainer(before, now)
			}
			continue
		}
		f := c.warn(before.Object, before.Root(),
			"%s has it, and this upgrade would delete it, so nothing would scale %s.", c.history.Base, before.Target())
		wasAdded := ownAutoscaler(asBefore, before.ID()) != nil || !hasTemplate(before.Object) && originsTell ||
			c.rendersAsDeployed()
		switch {
		case !wasAdded:
			f.Advise("If you did not mean to turn it off, pass --reuse-values or the values of that revision.")
		case c.HasConfig || slices.Contains(c.Given, "--add"):
			f.Advise("To keep it, name its file with --add.")
		default:
			f.Severity, f.Stops = finding.Error, true
			f.Advise("The chart does not render it. To keep it, pass its file with --add; to delete it, " +
				"pass --add= with no value.")
		}
	}
}

// reportLostContainer is for a revision that does not remember the container that it scaled on.
func (c *Change) reportLostContainer(before, now *scaling.Autoscaler) {
	for _, m := range before.Metrics() {
		if m.Container != "" && measuresWholePod(now, m.Name) && !measuresWholePod(before, m.Name) {
			c.warn(now.Object, now.MetricList(), "it scales on container %s in %s, and would scale on the whole pod.",
				m.Container, c.history.Base).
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

// reportLostRepairs is for those that the earlier options would make again. It returns the objects that it names.
func (c *Change) reportLostRepairs(asBefore *engine.Outcome) map[resid.ResId]bool {
	type repair struct {
		rule   string
		object resid.ResId
	}
	made, told := map[repair]bool{}, map[resid.ResId]bool{}
	for _, f := range c.Outcome.Findings {
		made[repair{f.Rule, f.ObjectID()}] = made[repair{f.Rule, f.ObjectID()}] || f.Fixed
	}
	for _, f := range asBefore.Findings {
		key := repair{f.Rule, f.ObjectID()}
		isKept := made[key] || holds(c.Outcome.Release, asBefore.Release, f)
		if f.Fixed && !isKept && holds(c.deployed, asBefore.Release, f) && twin(c.Outcome.Release, f.Object) != nil {
			c.warn(f.Object, f.At, "%s has the repair [%s], and this upgrade would undo it: %s", c.history.Base, f.Rule,
				f.Problem).
				Advise("To keep it, leave hpafix's options as that revision has them.")
			made[key], told[key.object] = true, true
		}
	}
	return told
}

// reportLostResources needs no record. A request that changes by itself was an overlay's.
func (c *Change) reportLostResources(before, w *scaling.Workload) {
	isOurs := slices.ContainsFunc(c.Outcome.Findings, func(f *finding.Finding) bool {
		return f.Fixed && f.Object == w.Object && f.At.Path().Within(w.Pod().Path()) && len(c.Given)+len(c.reused) > 0
	})
	for _, container := range w.Counted("") {
		for _, old := range before.Counted(container.Name) {
			for name, amount := range old.Get("resources", "requests").Fields() {
				now := container.Stated(scaling.Requests, name)
				switch {
				case !amount.IsSet() || now.Text() == amount.Text():
				case !now.IsSet():
					c.warn(w.Object, now, "container %s loses the %s request of %s that %s has.", container.Name, name,
						amount.Text(), c.history.Base).
						Advise("To keep it, state it with %s.", finding.Overlay)
				case c.rendersAsDeployed() && !isOurs:
					c.warn(w.Object, now,
						"the %s request of container %s goes from %s in %s to %s, though the values are the same.",
						name, container.Name, amount.Text(), c.history.Base, now.Text()).
						Advise("If an overlay gave it, pass that with %s.", finding.Overlay)
				}
			}
		}
	}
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

// reportOverriddenValues is for a user who changes a request in the values, and has forgotten the overlay.
func (c *Change) reportOverriddenValues() {
	if !slices.Contains(c.reused, "--overlay") {
		return
	}
	eachOverride(c.Outcome, func(key string, w *scaling.Workload, now manifest.Value, charts string) {
		if then, known := c.earlier.Overridden[key]; charts != "" && (!known || then != charts) {
			c.warn(w.Object, now, "the values now give a %s request of %s, and the remembered overlay sets it to %s.",
				now.Key(), charts, now.Text()).
				Advise("To let the values win, pass --overlay= with no value, or a new overlay.")
		}
	})
}
