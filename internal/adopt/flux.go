package adopt

import (
	"context"
	"fmt"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/scaling"
)

// suitFlux changes the plan for a release that Flux deploys. helm-controller
// keeps a digest of each record, and forgets its history if one is edited. So
// the records stay, and the next upgrade must be server-side, which ignores them.
func (p *Plan) suitFlux(ctx context.Context, base *engine.Outcome) (err error) {
	for _, w := range base.Release.Workloads {
		if owner := w.Owner(); owner.Tool == scaling.Flux && !w.Outside {
			p.Flux, err = p.history.cluster.FluxOwner(ctx, owner)
			break
		}
	}
	switch {
	case err != nil || p.Flux == nil:
		return err
	case p.Flux.CanApplyServerSide:
		p.Revisions, p.Skipped = nil, nil
	case !p.Flux.Suspended && len(p.Revisions) > 0:
		return fmt.Errorf(
			"%s is not suspended, and this Flux has no upgrade.serverSideApply. Its records must be edited, "+
				"which makes Flux upgrade at once with the old spec and lose pods. Run `%s` first, and know that the "+
				"next upgrade cannot be rolled back",
			p.Flux, p.history.cluster.Shell.Line("flux", "suspend", "helmrelease", p.Flux.Name, "-n", p.Flux.Namespace))
	}
	return nil
}

// NextSteps says what the user must do once the plan is carried out.
func (p *Plan) NextSteps() []string {
	switch {
	case p.Flux == nil:
		return []string{"Make the next upgrade with --post-renderer hpafix and the same options."}
	case !p.Flux.CanApplyServerSide:
		return []string{
			fmt.Sprintf("Commit the patches of `hpafix flux`, and resume %s only once they are in the cluster: "+
				"any sooner, it loses pods.", p.Flux),
			"That upgrade cannot be rolled back.",
		}
	}
	steps := []string{
		fmt.Sprintf("Commit the patches of `hpafix flux` for %s, with spec.upgrade.serverSideApply: enabled in the "+
			"same commit.", p.Flux),
		"Without that setting the upgrade may reset the count. No record was edited, so Flux can roll back.",
	}
	if p.Flux.CorrectsDrift && !p.Flux.Suspended {
		steps = append(steps,
			"Until then, drift detection still resets the count at each interval and undoes this; "+
				"suspend the release if the commit must wait.")
	}
	return steps
}
