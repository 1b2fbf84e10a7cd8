package fixes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/glob"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

var overlay = Rule{
	Name:    "overlay",
	Summary: "Merges your overlays into workloads and autoscalers.",
	Symptom: "A container's resources or an autoscaler's settings are wrong, or pods drop their work when they " +
		"are removed, and no value of the chart helps.",
	Cause: "Charts often expose the resources of their main container alone, and few expose `behavior`, " +
		"`metrics` or `lifecycle`.",
	Repair: "A named container in an `--overlay` overrides the chart. A container without a name is a default for " +
		"every regular container and native sidecar, and adds only what is not in force. An overlay also sets a " +
		"container's `lifecycle`, the pod's `terminationGracePeriodSeconds` and a Deployment's " +
		"`strategy.rollingUpdate`. A `preStop` or `postStart` replaces the chart's entirely. An autoscaler's " +
		"`spec` and annotations merge as a JSON merge patch, and every other rule sees the result. " +
		"Where overlays overlap, the later one wins.",
	Skips: "An overlay, or a container in one, that matches nothing is a warning. In a file of several overlays, " +
		"one that states a kind, a namespace and an exact name is taken to be for another release: it is `info`, " +
		"and only `check -v`, `--report` and JSON show it. " +
		"If the resources would make a pod invalid, such as a request above its limit, or a quota would refuse it, " +
		"they all stay as they are. Jobs and CronJobs are touched only by an overlay of their `kind`. " +
		"A Deployment with the strategy `Recreate` keeps it. The run stops if the cluster would refuse an " +
		"autoscaler with the overlay, or a workload for its lifecycle, grace period or rolling update.",
	kind:  finding.Overlaid,
	phase: finding.Repair,
	run:   applyOverlays,
	also: map[finding.Phase]func(*pass){finding.Normalise: overlayAutoscalers,
		finding.Replicas: checkOverlaidAutoscalers},
}

func applyOverlays(p *pass) {
	if len(p.Overlays) == 0 {
		return
	}
	owners, matching := matchOverlays(p)
	needs := map[*scaling.Workload][]need{}
	for _, n := range p.needs() {
		needs[n.workload.Template] = append(needs[n.workload.Template], n)
	}
	for _, w := range owners {
		reportMixedNamespaces(p, w.Object, matching[w])
		overlayResources(p, w, matching[w], needs[w])
		overlayLifecycle(p, w, matching[w])
	}
}

// matchOverlays returns the workloads whose templates are to change, and the
// overlays of each.
func matchOverlays(p *pass) (owners []*scaling.Workload, matching map[*scaling.Workload][]*sizing.Overlay) {
	matching = map[*scaling.Workload][]*sizing.Overlay{}
	skipped := map[*scaling.Workload]bool{}
	var globs glob.Set
	for _, o := range p.Overlays {
		globs.Add(o.Glob())
	}
	named := make([][]*scaling.Workload, len(p.Overlays))
	for _, w := range p.release.Workloads {
		skipped[w.Template] = skipped[w.Template] || p.skips(w)
		for _, i := range globs.Matching(w.Name) {
			named[i] = append(named[i], w)
		}
	}
	for i, o := range p.Overlays {
		isMatched := o.IsAutoscaler() && slices.ContainsFunc(p.release.Autoscalers, func(a *scaling.Autoscaler) bool {
			return !a.Outside && o.Matches(a.Object)
		})
		containers := map[string]bool{}
		for _, w := range named[i] {
			isEditable := !w.Outside && w.Template != nil
			if !isEditable || !o.MatchesKindAndNamespace(w.Object) {
				continue
			}
			isMatched = true
			for _, c := range w.Containers() {
				containers[c.Name] = true
			}
			matching[w.Template] = append(matching[w.Template], o)
		}
		if isMatched {
			reportUnknownContainers(p, o, containers)
		} else {
			reportUnmatched(p, o)
		}
	}
	owners = slices.DeleteFunc(slices.Clone(p.release.Workloads), func(w *scaling.Workload) bool {
		return matching[w] == nil || skipped[w]
	})
	return owners, matching
}

func overlayResources(p *pass, w *scaling.Workload, overlays []*sizing.Overlay, needs []need) {
	var edits []manifest.Edit
	var changes []string
	planned := map[string]scaling.PodResources{}
	for _, c := range w.Containers() {
		for _, setting := range settingsFor(w, c, overlays) {
			if _, ok := planned[setting.Resource]; !ok {
				planned[setting.Resource] = w.Resources(setting.Resource)
			}
			planned[setting.Resource].Propose(c, setting.Requirement, setting.Quantity)
			edit := c.Stated(setting.Requirement, setting.Resource).Set(setting.Text)
			edit.IsDefault = setting.Container == ""
			edits = append(edits, edit)
			changes = append(changes,
				fmt.Sprintf("%s.%s of %s to %s", setting.Requirement, setting.Resource, c.Name, setting.Text))
		}
	}
	if len(edits) == 0 {
		return
	}
	at := w.Pod().Get("spec", "containers")
	f := p.report(finding.Info, at, "its resources differ from the overlay.")
	if len(needs) > 0 {
		f.Autoscaler = needs[0].subject.Autoscaler
	}
	for _, name := range slices.Sorted(maps.Keys(planned)) {
		if objection := planned[name].Objection(); objection != "" {
			f.Severity = finding.Error
			f.Problem = finding.Textf("with the overlay, %s, so no pod could start.", objection)
			f.Advise("Correct the overlay.")
			return
		}
	}
	f.Advise("Set %s.", enumerate(changes)).By(edits...).Unless(p.harmOfResources(w))
	// An overlay that closes a gap has fixed an error, and not just a preference.
	for _, n := range needs {
		after, changed := planned[n.metric.Name]
		if !changed {
			continue
		}
		gapsBefore := n.gaps(w.Resources(n.metric.Name))
		if len(n.gaps(after)) < len(gapsBefore) {
			f.Severity = finding.Error
			f.Autoscaler = n.subject.Autoscaler
			f.Problem = n.problem(gapsBefore)
			f.Advise("%s%s", f.Fix.Advice, n.outcome(after))
		}
	}
}

// settingsFor returns what the overlays change in a container, requests first.
func settingsFor(w *scaling.Workload, c scaling.Container, overlays []*sizing.Overlay) []*sizing.Setting {
	type slot struct {
		requirement scaling.Requirement
		resource    string
	}
	named := map[slot]*sizing.Setting{}
	defaults := map[slot]*sizing.Setting{}
	for _, o := range overlays {
		for _, setting := range o.Settings {
			if setting.Container == "" && c.Counted {
				defaults[slot{setting.Requirement, setting.Resource}] = &setting
			} else if setting.Container != "" && setting.Container == c.Name {
				named[slot{setting.Requirement, setting.Resource}] = &setting
			}
		}
	}
	for at, setting := range defaults {
		if _, overridden := named[at]; !overridden && !inForce(w.Resources(at.resource), c, at.requirement) {
			named[at] = setting
		}
	}
	settings := slices.SortedFunc(maps.Values(named), func(a, b *sizing.Setting) int {
		return cmp.Or(cmp.Compare(b.Requirement, a.Requirement), cmp.Compare(a.Resource, b.Resource))
	})
	return slices.DeleteFunc(settings, func(setting *sizing.Setting) bool {
		stated, ok := scaling.Quantity(c.Stated(setting.Requirement, setting.Resource))
		return ok && stated.Cmp(setting.Quantity) == 0
	})
}

func inForce(resources scaling.PodResources, c scaling.Container, requirement scaling.Requirement) bool {
	if requirement == scaling.Requests {
		return resources.HasPodLevel() || !resources.IsGap(c)
	}
	_, byDefault := resources.Default(requirement)
	_, byPod := resources.PodLevel(requirement)
	isInherited := byDefault || byPod
	return isInherited || c.Stated(requirement, resources.Resource).IsSet()
}

// reportMixedNamespaces reports an object that takes the overlays of several namespaces, because its own is unknown.
func reportMixedNamespaces(p *pass, object *scaling.Object, overlays []*sizing.Overlay) {
	var namespaces []string
	for _, o := range overlays {
		if o.Namespace != "" && !slices.Contains(namespaces, o.Namespace) {
			namespaces = append(namespaces, o.Namespace)
		}
	}
	if len(namespaces) > 1 {
		p.report(finding.Info, object.Root(), "no namespace was given, so the overlays for namespaces %s all apply.",
			enumerate(namespaces)).
			Advise("Give the release's namespace with %s.", finding.Namespace)
	}
}
