package fixes

import (
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

var replicas = Rule{
	Name:    "replicas",
	Summary: "Drops spec.replicas from a workload whose count an autoscaler owns.",
	Symptom: "Every upgrade resets the pod count, Argo CD or Flux reports drift on `replicas`, " +
		"or a server-requirement apply fails with a conflict with `kube-controller-manager` on `.spec.replicas`.",
	Cause: "The manifest and the autoscaler both set the count.",
	Repair: "Deletes every `spec.replicas` key of the target, null ones too, which reset the count on each upgrade. " +
		"The first upgrade of a running release then resets it to one pod, once: run `hpafix adopt` before it.",
	HoldsBack: "`replicas: 0` stays, because it parks the workload. An object read from a cluster always has `replicas`, which is no fault there.",
	run:       dropReplicas,
}

func dropReplicas(p *pass) {
	seen := map[*scaling.Workload]bool{}
	for _, s := range p.subjects {
		w := s.target.Workload
		if w == nil || seen[w] || p.skips(w) || w.Live() || !w.Replicas().Exists() {
			continue
		}
		seen[w] = true
		count := w.Replicas()
		switch _, isCount := count.Int(); {
		case w.Parked():
			s.report(finding.Info, count, "replicas: 0 parks it, which switches an HPA off.").Advise("Remove it to let %s scale.", s.Object)
		case isCount || count.Kind() == manifest.Null:
			s.report(finding.Warning, count, "it states replicas: %s, so every upgrade fights %s for the count.", show(count), s.Object).
				Advise("Drop spec.replicas. On a running release run %s first, or that upgrade resets it to one pod.", finding.Command("adopt")).By(count.Delete())
		default:
			s.report(finding.Error, count, "spec.replicas is %s, not a count, so it is rejected.", show(count)).Advise("Remove it: %s owns the count.", s.Object)
		}
	}
}
