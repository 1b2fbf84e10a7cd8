package fixes

import (
	"cmp"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

var replicas = Rule{
	Name:    "replicas",
	Summary: "Drops spec.replicas from a workload whose count an autoscaler owns.",
	Symptom: "Every upgrade resets the pod count, Argo CD or Flux reports drift on `replicas`, " +
		"or a server-side apply fails with a conflict with `kube-controller-manager` on `.spec.replicas`.",
	Cause: "The manifest and the autoscaler both set the count.",
	Repair: "Deletes every `spec.replicas` key of the target, null ones too, which reset the count on each upgrade. " +
		"The first upgrade of a running release then resets it to one pod, once: run `hpafix adopt` before it.",
	Skips: "The count stays if the autoscaler would leave fewer pods for good: it computes no metric and its " +
		"minimum is lower, or it is a hook that does not last. It also stays on a Rollout that scales its Deployment " +
		"down. hpafix stops for an autoscaler that is certain to be refused or misnames all that it measures, " +
		"and for a StatefulSet that deletes volumes when it shrinks. `--drop-replicas always` overrules all of that. " +
		"Under an HPA, `replicas: 0` stays, because it parks the workload. An object read from a cluster always has " +
		"`replicas`. There it is a fault only if the field's managers or the last apply show that a manifest states " +
		"it; `doctor --helm-records` reads the manifest itself.",
	kind:  finding.StatedReplicas,
	phase: finding.Replicas,
	needs: refusalRules,
	run:   dropReplicas,
}

// refusalRules names the rules that find what the API server or KEDA refuses.
var refusalRules = []string{
	fieldNames.Name, apiVersion.Name, fieldTypes.Name, objectName.Name,
	averageValue.Name, containerMetric.Name, bounds.Name, scaledObject.Name,
}

func dropReplicas(p *pass) {
	seen := map[*scaling.Workload]bool{}
	owned := map[resid.ResId]bool{}
	for _, id := range p.WithoutReplicas {
		owned[id] = true
	}
	for _, s := range p.subjects {
		w := s.Target().Workload
		// The reference may have gained a typo since the last deploy.
		if former, ok := p.WithoutReplicas[s.ID()]; ok && w == nil {
			w = p.release.Scalable(former.Namespace, former.Name)
		}
		if w == nil || seen[w] {
			continue
		}
		if p.skips(w) || !w.Replicas().Exists() {
			continue
		}
		if w.Live() {
			seen[w] = true
			checkRunningReplicas(s, w)
			continue
		}
		// An autoscaler that is a short-lived hook decides only if the workload has no lasting one.
		if s.Lasts() || len(p.index().Autoscalers(w)) == 0 {
			seen[w] = true
			checkReplicas(s, w, owned[w.ID()] && s.Lasts())
		}
	}
}

func checkRunningReplicas(s *subject, w *scaling.Workload) {
	client := w.ReplicasSetBy()
	isSetByManifest := client != "" && w.Maker() == ""
	isExempt := w.Parked() || w.Outside
	if !isSetByManifest || isExempt {
		return
	}
	level := finding.Warning
	// With RespectIgnoreDifferences, Argo CD applies the running count, which is harmless. The object does not show
	// whether that option is on.
	if w.Owner().Tool == scaling.ArgoCD {
		level = finding.Info
	}
	s.report(level, w.Replicas(), "%s sets replicas, so the next deploy can undo the scaling of %s.", client,
		s.Object).
		Advise("Remove replicas from the manifest.").Fix.ByDeploying = true
}

func checkReplicas(s *subject, w *scaling.Workload, alreadyDropped bool) {
	field := w.Replicas()
	count, isCount := field.Int()
	isZero := isCount && count == 0
	switch {
	case w.UsedBy != nil && isZero: // The workload only holds a Rollout's template.
		return
	case w.Parked():
		s.report(finding.Info, field, "replicas: 0 parks it, which switches an HPA off.").
			Advise("Remove it to let %s scale.", s.Object)
		return
	case !isCount && field.Kind() != manifest.Null:
		s.report(finding.Error, field, "spec.replicas is %s, not a count, so it is rejected.", show(field)).
			Advise("Remove it: %s sets the number of pods.", s.Object)
		return
	}

	undone := "the scaling"
	if s.Name != w.Name || s.Outside {
		undone += " of " + s.String()
	}
	f := s.report(finding.Warning, field, "it sets replicas: %s, so every upgrade undoes %s.%s",
		show(field), undone, guessedNamespace(s, w))
	var g guard
	if isCount && cmp.Or(s.override().DropReplicas, s.pass.DropReplicas) != DropAlways {
		g = s.guardOf(w, count, alreadyDropped)
	}
	switch {
	case g.stops():
		f.Severity = finding.Error
		f.Stops = true
		f.Advise("hpafix stops, because %s. %s; or keep replicas with %s.", g.why, g.remedy,
			finding.Skip.As(f.Rule))
	case g.keeps():
		f.Advise("hpafix keeps it, because %s. It goes %s, or with %s.", g.why, g.until, dropAlways)
	case s.pass.KeepsPods:
		f.Advise("Remove replicas: %s.", show(field)).By(field.Delete())
	default:
		f.Advise("Remove replicas: %s. Without %s first, a running release falls to one pod.", show(field),
			finding.Adopt).By(field.Delete())
		warnOfOnePod(s, w, count)
	}
}

// warnOfOnePod names what may keep the autoscaler from bringing the pods back.
func warnOfOnePod(s *subject, w *scaling.Workload, count int64) {
	cause := s.pass.refusal(w, finding.IfStrict, finding.Possible)
	mayBeRefused := cause != nil && !cause.Unreported
	if mayBeRefused && count > 1 {
		who := "the cluster may refuse"
		if cause.Refusal == finding.IfStrict {
			who = "Helm 4 and kubectl apply the workload and then refuse"
		}
		s.report(finding.Warning, w.Replicas(), "%s %s, for its %s. Without replicas, that can leave one pod.", who,
			cause.Autoscaler.Object, cause.At.Path()).
			Advise("Fix that before you apply this.")
	}
	if s.pass.Replaced.OnRollback {
		s.report(finding.Warning, w.Replicas(),
			"rollback.force replaces it, so without replicas a rollback takes it to one pod.").
			Advise("Turn rollback.force off.")
	}
	annotation, paused := s.Pause()
	if !paused {
		annotation, paused = s.PauseOf("out")
	}
	if paused {
		s.report(finding.Warning, annotation,
			"it is paused, so nothing brings %s back if dropping replicas leaves it at one pod.", w).
			Advise("Resume it before a fresh install, and run %s before the first upgrade.", finding.Adopt)
	}
}

func guessedNamespace(s *subject, w *scaling.Workload) finding.Text {
	if s.Namespace == w.Namespace {
		return finding.Text{}
	}
	return finding.Textf(
		" Only one of the two states a namespace, so hpafix guesses that the release is in %s; say so with %s.",
		cmp.Or(s.Namespace, w.Namespace), finding.Namespace)
}
