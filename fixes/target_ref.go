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
	Symptom: "`kubectl describe hpa` shows `FailedGetScale`, or the HPA is rejected with `apiVersion must specify API group`.",
	Cause:   "The chart's workload changed its kind or API group and the autoscaler did not follow. Only the group matters, not the version.",
	Repair:  "Sets the kind and API version where exactly one scalable workload in the namespace has that name. `extensions` becomes `apps/v1`.",
	HoldsBack: "A name that matches nothing is a warning, with the nearest one, since the workload may live elsewhere: pass it with `--with`. " +
		"A reference stays if another autoscaler already measures those pods. A target in another namespace is an error. A reference to a custom API group is never rewritten. " +
		"Targets other than Deployment, StatefulSet, ReplicaSet, ReplicationController and Argo Rollout are not judged.",
	run: eachAutoscaler(checkTargetRef),
}

func checkTargetRef(s *subject) {
	t := s.target
	w, kind := t.Intended(), t.KnownKind()
	groupGone := scaling.Group(t.APIVersion) == "extensions"
	elsewhere := s.pass.release.NamespacesWith(t.Name)
	switch {
	case t.Name == "":
		s.refuse(t.Ref, "%s has no name, so it is rejected.", t.Ref.Path()).Advise("Name the workload to scale.")
	case t.Workload != nil && !groupGone:
	case w != nil:
		s.report(finding.Error, t.Ref, "it refers to kind %q in %q, but %s is a %s in %s, so it finds nothing to scale.",
			t.Kind, t.APIVersion, t.Name, w.Kind, scaling.APIVersion(w.Kind)).
			Advise("Point it at %s.", w).By(pointAt(t, w.Kind)...).Unless(s.pass.harmOfWaking(s.Autoscaler))
	case kind == "" && t.Kind != "":
		s.report(finding.Info, t.Ref, "%s is of a kind whose pods hpafix cannot see, so it is not judged.", t).
			Advise("Check that the kind has a scale subresource; a DaemonSet or a Job has none.")
	case slices.ContainsFunc(t.Namesakes, (*scaling.Workload).Scalable):
		s.report(finding.Warning, t.Ref, "%s could be any of %s, so none is checked or repaired.", t, enumerate(t.Namesakes)).
			Advise("State the kind and API version, use %s, or remove the duplicate.", finding.Namespace)
	case groupGone || !t.Means(kind):
		s.report(finding.Error, t.Ref, "it refers to kind %q in %q, which cannot be scaled, and the input has no workload %s to tell what was meant.", t.Kind, t.APIVersion, t.Name).
			Advise("Correct the reference, or give the workload in %s.", finding.With)
	case len(t.Namesakes) == 0 && len(elsewhere) > 0 && s.Namespace == "":
		s.report(finding.Warning, t.Ref, "%s is in the namespaces %s, and the autoscaler's own is unknown, so none is checked or repaired.", t, enumerate(elsewhere)).
			Advise("Use %s.", finding.Namespace)
	case len(t.Namesakes) == 0 && len(elsewhere) > 0:
		s.report(finding.Error, t.Ref, "%s is in namespace %s, but an autoscaler scales only within its own, %s.", t, enumerate(elsewhere), s.Namespace).
			Advise("Put both in one namespace.")
	default:
		f := s.report(finding.Warning, t.Ref, "%s is not in the input, so unless it lives elsewhere there is nothing to scale.", t).
			Advise("Correct the name, or give the workload in %s.", finding.With)
		if similar := s.pass.release.SimilarName(s.Namespace, t.Name); similar != "" {
			f.Advise("Correct the name (the nearest is %s), or give the workload in %s.", similar, finding.With)
		}
	}
}

func pointAt(t scaling.ScaleTarget, kind string) []manifest.Edit {
	var edits []manifest.Edit
	if apiVersion := scaling.APIVersion(kind); scaling.Group(t.APIVersion) != scaling.Group(apiVersion) {
		edits = append(edits, t.Ref.Get("apiVersion").Set(apiVersion))
	}
	if t.Kind != kind {
		edits = append(edits, t.Ref.Get("kind").Set(kind))
	}
	return edits
}
