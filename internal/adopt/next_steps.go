package adopt

import (
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/apply"
)

// NextSteps says what the user must do once the plan is carried out.
func (p *Plan) NextSteps() []string {
	switch {
	case p.Name == "":
		return []string{"Make the next apply or sync with hpafix."}
	case p.Flux != nil:
		return p.nextStepsUnderFlux()
	case slices.ContainsFunc(p.Decisions, Decision.needsHelmHpafix):
		return []string{"Make the next upgrade with `helm hpafix upgrade`, or set whenScaled: Retain in it."}
	}
	return []string{"Make the next upgrade with --post-renderer hpafix and the same options."}
}

// needsHelmHpafix reports whether the plain post-renderer would refuse to drop the count, for the volumes' sake.
func (d Decision) needsHelmHpafix() bool {
	mayDeleteClaims := d.Snapshot.Live.DeletesClaims && d.Coming.WhenScaled != apply.Retain
	return mayDeleteClaims && d.Coming.Replicas.IsAbsent()
}

func (p *Plan) nextStepsUnderFlux() []string {
	switch {
	case p.Flux.IsElsewhere():
		return []string{
			fmt.Sprintf("%s is not in this cluster, so no record was edited.", p.Flux),
			"If it deploys here through a kubeConfig, commit the patches of `hpafix flux` together with " +
				"spec.upgrade.serverSideApply: enabled. Without that field, the upgrade may reset the count.",
			p.ifLeftFlux(),
		}
	case p.Flux.IsOld():
		return []string{
			fmt.Sprintf("Commit the patches of `hpafix flux`, and resume %s only once they are in the cluster: "+
				"any sooner, it loses pods.", p.Flux),
			"That upgrade cannot be rolled back.",
		}
	}
	steps := []string{
		fmt.Sprintf("Commit the patches of `hpafix flux` for %s.", p.Flux),
		"No record was edited, so Flux can roll back.",
	}
	if p.Flux.CorrectsDrift() {
		steps = append(steps, "Until then, drift detection still resets the count at each interval and undoes this; "+
			"suspend the release if the commit must wait.")
	}
	return steps
}

// ifLeftFlux gives the command that edits the records of a release which only looks like Flux's.
func (p *Plan) ifLeftFlux() string {
	var workloads []string
	for _, d := range p.Decisions {
		if d.Base.Autoscaler.Exists || len(d.Edits.Revisions) > 0 {
			workloads = append(workloads, p.argument(d))
		}
	}
	if len(workloads) == 0 {
		workloads = []string{"KIND/NAME"}
	}
	adopt := slices.Concat([]string{"adopt", p.Name}, workloads, []string{"-n", p.Cluster.Namespace, "--yes"})
	return fmt.Sprintf("If the release has left Flux for plain Helm, run `%s`, which edits the records too.",
		p.Cluster.Shell.Hpafix(adopt...))
}
