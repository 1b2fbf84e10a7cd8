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

// needsHelmHpafix reports whether the plain post-renderer would refuse to drop the count, because volume claims could
// be deleted.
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
			p.adviceIfLeftFlux(),
		}
	case p.Flux.LacksServerSideApply():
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

// adviceIfLeftFlux returns a sentence with the command to run if the release still has Flux's labels, but is now
// deployed with plain Helm.
func (p *Plan) adviceIfLeftFlux() string {
	var workloads []string
	for _, d := range p.Decisions {
		if d.Base.Autoscaler.Exists || len(d.Edits.Revisions) > 0 {
			workloads = append(workloads, p.adoptArgument(d))
		}
	}
	if len(workloads) == 0 {
		workloads = []string{"KIND/NAME"}
	}
	return fmt.Sprintf("If the release has left Flux for plain Helm, run `%s`, which edits the records too.",
		p.adoptCommand(workloads))
}
