package fixes

import (
	"cmp"
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// defaultNamespace is where Helm renders a release if it is given no namespace.
const defaultNamespace = "default"

// reportUnmatched reports an overlay that matches no object of the release.
func reportUnmatched(p *pass, o *sizing.Overlay) {
	target := "workload"
	if o.IsAutoscaler() {
		target = "autoscaler"
	}
	f := p.report(finding.Warning, o.Object.Root(), "The overlay for %s %s matches no %s, so it has no effect.",
		cmp.Or(o.Kind, "workloads named"), o.Glob(), target)
	f.Advise("Correct its kind or name.")

	// A file for a whole namespace or cluster, as suggest writes, serves each of its releases.
	sharesFile := slices.ContainsFunc(p.Overlays, func(other *sizing.Overlay) bool {
		return other != o && other.Object.File() == o.Object.File()
	})
	isHarmless := sharesFile || len(p.needs()) == 0
	if o.NamesOneObject() && isHarmless {
		f.Severity = finding.Info
	}

	if missed := missedForNamespace(p, o); missed != nil {
		f.Problem = finding.Textf("The overlay for %s is for namespace %s, and has no effect: "+
			"the chart was rendered with no namespace, or for %q.", missed, o.Namespace, defaultNamespace)
		f.Advise("If this is that release, pass `%s` to Helm.", finding.Quote("-n", o.Namespace))
		return
	}
	if o.Namespace != "" {
		f.Advise("Correct its kind, namespace or name.")
	}
	f.ForOtherRelease = o.NamesOneObject() && sharesFile
}

// missedForNamespace returns an object that the overlay would match if Helm had been given its namespace, or nil.
func missedForNamespace(p *pass, o *sizing.Overlay) *scaling.Object {
	if p.StatedNamespace == defaultNamespace {
		return nil
	}
	var objects []*scaling.Object
	for _, w := range p.release.Workloads {
		objects = append(objects, w.Object)
	}
	for _, a := range p.release.Autoscalers {
		objects = append(objects, a.Object)
	}
	for _, object := range objects {
		if object.Outside || object.Namespace != defaultNamespace {
			continue
		}
		if o.MatchesKindAndName(object) && !isMeantForDefault(p, object) {
			return object
		}
	}
	return nil
}

// isMeantForDefault reports whether an overlay expects the object in the default namespace. That is the only sign,
// since Helm tells a plugin "default" whether or not the user has typed it.
func isMeantForDefault(p *pass, object *scaling.Object) bool {
	return p.Namespace == defaultNamespace && slices.ContainsFunc(p.Overlays, func(o *sizing.Overlay) bool {
		return o.Namespace == defaultNamespace && o.Matches(object)
	})
}

// reportUnknownContainers reports the overlay's containers that are not among those found in its workloads.
func reportUnknownContainers(p *pass, o *sizing.Overlay, found map[string]bool) {
	for _, name := range o.Containers() {
		if !found[name] {
			p.report(finding.Warning, o.Object.Root(),
				"The overlay's container %s is in no workload that it matches, so it has no effect.", name).
				Advise("Correct the name.")
		}
	}
}
