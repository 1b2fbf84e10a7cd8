package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

var targetRef = Rule{
	Name:    "target-ref",
	Summary: "Points scaleTargetRef at the workload that it was meant for.",
	Symptom: "`kubectl describe hpa` shows `FailedGetScale`, or the HPA is rejected with `apiVersion must " +
		"specify API group`.",
	Cause: "The chart's workload changed its kind or API group and the autoscaler did not follow. Only the group " +
		"matters, not the version.",
	Repair: "Sets the kind and API version where exactly one scalable workload in the namespace has that name. " +
		"`extensions` becomes `apps/v1`.",
	Skips: "A name that matches nothing is a warning, since the workload may live elsewhere: " +
		"pass it with `--with`. The warning names the likely workload, and the `target` line of the config that " +
		"points the reference there. A reference stays if another autoscaler already measures those pods. " +
		"A target in another namespace, a DaemonSet and a Job are errors. A Deployment that only holds a Rollout's " +
		"template is a warning. A reference to a custom API group is never rewritten, and only those of Argo " +
		"Rollouts and OpenKruise are checked.",
	kind:  finding.WrongTarget,
	phase: finding.Normalise,
	run:   eachAutoscaler(checkTargetRef),
}

func checkTargetRef(s *subject) {
	t := s.Target()
	w := t.Intended()
	canRetarget := s.override().Target != "" && !t.Custom()
	resolves := t.Workload != nil && !isGroupRemoved(t)
	switch {
	case w == nil && canRetarget:
		retarget(s)
	case t.Name == "":
		s.refuse(t.Ref, "%s has no name, so it is rejected.", t.Ref.Path()).
			Advise("Name the workload to scale.%s", suggestTarget(s))
	case resolves && !s.hasWrongVersion(w):
		checkRunsOwnPods(s, w)
	case w == nil && t.Unscalable():
		s.report(finding.Error, t.Ref, "%s has no count that could be set, so it is never scaled.", t).
			Advise("Scale a Deployment or StatefulSet, or remove the autoscaler.")
	case w != nil:
		f := s.report(finding.Error, t.Ref,
			"it refers to kind %q in %q, but %s is a %s in %s, so it finds nothing to scale.",
			t.Kind, t.APIVersion, t.Name, w.Kind, w.Info.APIVersion)
		pointAt(s, w, f)
	default:
		reportMissingTarget(s)
	}
}

// isGroupRemoved reports whether a reference is to the API group extensions, which no longer has workloads.
func isGroupRemoved(t scaling.ScaleTarget) bool { return scaling.Group(t.APIVersion) == "extensions" }

// reportMissingTarget says why a reference leads to no one workload of the input.
func reportMissingTarget(s *subject) {
	t := s.Target()
	kind := t.KnownKind()
	couldBeMeant := func(w *scaling.Workload) bool {
		fitsKind := !t.Custom() || t.MatchesKind(w.Info)
		return w.Scalable() && fitsKind
	}
	isUnknownKind := kind == nil && t.Kind != ""
	hasWrongKindOrGroup := kind == nil || !t.MatchesKind(kind)
	elsewhere := s.pass.release.NamespacesWith(t.Name)
	isOnlyElsewhere := len(t.SameName) == 0 && len(elsewhere) > 0
	switch {
	case isUnknownKind && scaling.Group(t.APIVersion) == "":
		s.report(finding.Error, t.Ref, "it refers to kind %q in %q, which names no API group, so it cannot be scaled.",
			t.Kind, t.APIVersion).
			Advise("Write the apiVersion as GROUP/VERSION.")
	case isUnknownKind:
		s.report(finding.Info, t.Ref, "%s is of a kind whose pods hpafix cannot see, so it is not checked.", t).
			Advise("Check that the kind has a scale subresource.")
	case slices.ContainsFunc(t.SameName, couldBeMeant):
		s.report(finding.Warning, t.Ref, "%s could be any of %s, so none is checked or repaired.", t,
			enumerate(t.SameName)).
			Advise("State the kind and API version, use %s, or remove the duplicate.", finding.Namespace)
	case len(t.SameName) == 1 && t.SameName[0].Info.Role == scaling.Daemon:
		s.report(finding.Error, t.Ref, "it refers to %s, but that name is %s, which has no count that could be set.", t,
			t.SameName[0]).
			Advise("Remove the autoscaler, or have the chart render a Deployment.")
	case s.Live():
		s.report(finding.Warning, t.Ref,
			"%s is not among the running objects that hpafix has read, so there may be nothing to scale.", t).
			Advise("Correct scaleTargetRef.%s", suggestTarget(s))
	case isGroupRemoved(t) || hasWrongKindOrGroup:
		s.report(finding.Error, t.Ref,
			"it refers to kind %q in %q, which cannot be scaled, and the input has no workload %s to tell "+
				"what was meant.", t.Kind, t.APIVersion, t.Name).
			Advise("Correct the reference, or give the workload in %s.", finding.With)
	case isOnlyElsewhere && s.Namespace == "":
		s.report(finding.Warning, t.Ref,
			"%s is in the namespaces %s, and the autoscaler's own is unknown, so none is checked or repaired.", t,
			enumerate(elsewhere)).
			Advise("Use %s.", finding.Namespace)
	case isOnlyElsewhere:
		s.report(finding.Error, t.Ref, "%s is in namespace %s, but an autoscaler scales only within its own, %s.", t,
			enumerate(elsewhere), s.Namespace).
			Advise("Put both in one namespace.")
	default:
		s.report(finding.Warning, t.Ref,
			"%s is not in the input, so unless it lives elsewhere there is nothing to scale.", t).
			Advise("Correct the name, or give the workload in %s.%s", finding.With, suggestTarget(s))
	}
}

// checkRunsOwnPods reports an autoscaler that stayed on its Deployment when a Rollout took the pods over.
func checkRunsOwnPods(s *subject, w *scaling.Workload) {
	if w.UsedBy != nil && len(s.pass.index().Autoscalers(w.UsedBy)) == 0 {
		s.report(finding.Warning, s.Target().Ref,
			"it scales %s, which only holds the template of %s, so the pods that serve are not scaled.", w, w.UsedBy).
			Advise("Point it at kind %s in %s, with the name %s.", w.UsedBy.Kind, w.UsedBy.Info.APIVersion,
				w.UsedBy.Name)
	}
}

// hasWrongVersion reports whether a ScaledObject refers to w by the wrong API version. KEDA looks the version up,
// while the HPA controller goes by the group alone.
func (s *subject) hasWrongVersion(w *scaling.Workload) bool {
	if !s.IsKEDA() || s.Target().Custom() {
		return false
	}
	return s.Target().APIVersion != w.Info.APIVersion
}

// suggestTarget returns a sentence to append to advice, which names the likely target. That is no ground for a repair,
// since a workload that is missing from the input may well be in the cluster.
func suggestTarget(s *subject) finding.Text {
	w := s.pass.index().LikelyTarget(s.Autoscaler)
	// The setting finds an autoscaler by its name, and never rewrites a reference to a custom API group.
	canBeSet := s.Name != "" && !s.Target().Custom()
	if w == nil || !canBeSet {
		return finding.Text{}
	}
	return finding.Textf(" If it means %s, set %s.", w, finding.Target{Autoscaler: s.Name, Workload: w.Name})
}

// retarget points a dangling reference at the workload that the config file names.
func retarget(s *subject) {
	f := s.report(finding.Error, s.Target().Ref,
		"it refers to %q, which is not in the input, and the config says that it means %s.", s.Target().String(),
		s.override().Target)
	switch w := s.pass.release.Scalable(s.Namespace, s.override().Target); {
	case w == nil:
		f.Advise("Correct that setting: the input has no one workload of that name.")
	case s.pass.skips(w):
		f.Advise("Point it at %s, which skips this rule.", w)
	default:
		pointAt(s, w, f)
	}
}

// pointAt gives a finding the repair that makes the reference lead to w.
func pointAt(s *subject, w *scaling.Workload, f *finding.Finding) {
	var edits []manifest.Edit
	t := s.Target()
	if scaling.Group(t.APIVersion) != w.Info.Group() || s.hasWrongVersion(w) {
		edits = append(edits, t.Ref.Get("apiVersion").Set(w.Info.APIVersion))
	}
	if t.Kind != w.Kind {
		edits = append(edits, t.Ref.Get("kind").Set(w.Kind))
	}
	if t.Name != w.Name {
		edits = append(edits, t.Ref.Get("name").Set(w.Name))
	}
	f.Inactive = true
	f.Advise("Point it at %s.", w).By(edits...)
}
