package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/cluster"
)

// Finish runs after Helm has exited. It compares the result with the plan, scales up the workloads that have too few
// pods, and prepares the release for its next upgrade. Its messages say what it scaled and what still differs.
func (p *Plan) Finish(ctx context.Context, hasFailed bool) (messages []string, _ error) {
	if len(p.Decisions) == 0 {
		return nil, nil
	}
	history, err := Open(ctx, p.Cluster, p.Name)
	if errors.Is(err, cluster.ErrNotFound) { // Helm has uninstalled a failed install.
		return nil, nil
	}
	if err != nil {
		return nil, p.finishError(err)
	}
	next, endings, err := p.planEndings(ctx, history, hasFailed)
	if err != nil {
		return nil, p.finishError(err)
	}

	var failures []error
	for i, ending := range endings {
		sentences, err := p.finishWorkload(ctx, next.Decisions[i], ending, hasFailed)
		messages = append(messages, sentences...)
		failures = append(failures, err)
	}
	if err := next.Apply(ctx); err != nil {
		failures = append(failures, p.finishError(err))
	}
	return messages, errors.Join(failures...)
}

// finishError wraps an error of Finish. If the release has an autoscaled workload, it tells the user to run adopt.
func (p *Plan) finishError(cause error) error {
	if !slices.ContainsFunc(p.Decisions, func(d Decision) bool { return d.Snapshot.IsAutoscaled() }) {
		return fmt.Errorf("cannot check what Helm has done: %w", cause)
	}
	return fmt.Errorf("the release is not adopted: %w; run `%s` before the next upgrade or rollback", cause,
		p.Cluster.Shell.Hpafix("adopt", p.Name, "-n", p.Cluster.Namespace))
}

// planEndings returns a plan with the edits to write now that Helm has exited, and an ending for each of its decisions.
// Those decisions have the workloads as they now run.
func (p *Plan) planEndings(ctx context.Context, history *History, hasFailed bool) (*Plan, []apply.Ending, error) {
	release, err := p.WithHistory(history)
	if err != nil {
		return nil, nil, err
	}
	var ids []resid.ResId
	for _, d := range p.Decisions {
		ids = append(ids, d.ID)
	}
	running, err := release.readWorkloads(ctx, ids)
	if err != nil {
		return nil, nil, err
	}
	// The first plan has already reported the revisions that cannot be read.
	revisions, _, err := release.readRevisions()
	if err != nil {
		return nil, nil, err
	}

	next := &Plan{Release: release}
	var endings []apply.Ending
	for i, d := range p.Decisions {
		ending := apply.Finish(d.Snapshot, d.Plan, apply.Result{
			HasFailed:  hasFailed,
			Live:       objectOf(d.ID, running[i]),
			WasCreated: wasCreated(running[i], d.live),
			History:    historyOf(d.ID, revisions),
			Base:       history.Base.Revision,
			Newest:     history.Newest().Revision,
		})
		endings = append(endings, ending)
		d.live = running[i]
		d.Edits = ending.Edits
		next.Decisions = append(next.Decisions, d)
	}
	return next, endings, next.editRecords(revisions)
}

// wasCreated reports whether a workload is new, or has replaced the one that ran before. Either may be nil.
func wasCreated(now, before *cluster.Workload) bool {
	if now == nil {
		return false
	}
	return before == nil || before.UID() != now.UID()
}

// finishWorkload scales one workload up if its ending says so, and returns the messages about that workload.
func (p *Plan) finishWorkload(
	ctx context.Context, d Decision, ending apply.Ending, hasFailed bool,
) (messages []string, _ error) {
	// A Rollout scales down the Deployment that it takes its template from, whatever the manifest states.
	if w := d.Coming.Workload; w != nil && w.UsedBy != nil {
		return nil, nil
	}
	if ending.RaiseTo > 0 {
		isRaised, err := p.Cluster.Raise(ctx, d.ID, d.live.Replicas(), ending.RaiseTo)
		if isRaised {
			messages = append(messages, d.describeRaise(ending.RaiseTo, hasFailed))
		} else if err != nil {
			err = fmt.Errorf("%s needs %d pods: %w", d, ending.RaiseTo, err)
		}
		if err != nil {
			return messages, err
		}
	}
	if ending.CountDiffers {
		messages = append(messages, fmt.Sprintf("%s has %d replicas, where the plan had %d. hpafix leaves it so.", d,
			max(d.live.Replicas(), ending.RaiseTo), d.After.Replicas))
	}
	if ending.StillDeletesClaims {
		messages = append(messages, fmt.Sprintf("%s has whenScaled: Delete, where the plan had Retain.", d))
	}
	return messages, nil
}

func (d Decision) describeRaise(count int64, hasFailed bool) string {
	if hasFailed {
		return fmt.Sprintf("scaled %s back to %d pods, since Helm's rollback left it at %d.", d, count,
			d.live.Replicas())
	}
	return fmt.Sprintf("scaled %s to the %d pods that its revision asks for, since Helm left it at %d.", d, count,
		d.live.Replicas())
}
