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

// Finish follows Helm's run of a plan. It compares the result with the plan, raises the workloads that have too few
// pods, and readies the release for its next upgrade. It returns sentences on what it raised and what still differs.
func (p *Plan) Finish(ctx context.Context, hasFailed bool) (messages []string, _ error) {
	if len(p.Decisions) == 0 {
		return nil, nil
	}
	history, err := Open(ctx, p.Cluster, p.Name)
	if errors.Is(err, cluster.ErrNotFound) { // Helm has taken a failed install back
		return nil, nil
	}
	if err != nil {
		return nil, p.notAdopted(err)
	}
	next, endings, err := p.endings(ctx, history, hasFailed)
	if err != nil {
		return nil, p.notAdopted(err)
	}

	var failures []error
	for i, ending := range endings {
		sentences, err := p.settle(ctx, next.Decisions[i], ending, hasFailed)
		messages = append(messages, sentences...)
		failures = append(failures, err)
	}
	if err := next.Apply(ctx); err != nil {
		failures = append(failures, p.notAdopted(err))
	}
	return messages, errors.Join(failures...)
}

func (p *Plan) notAdopted(cause error) error {
	if !slices.ContainsFunc(p.Decisions, func(d Decision) bool { return d.Snapshot.IsAutoscaled() }) {
		return fmt.Errorf("cannot check what Helm has done: %w", cause)
	}
	return fmt.Errorf("the release is not adopted: %w; run `%s` before the next upgrade or rollback", cause,
		p.Cluster.Shell.Hpafix("adopt", p.Name, "-n", p.Cluster.Namespace))
}

// endings returns one for each decision, and a plan with the edits of all. That plan's decisions have the workloads
// as they now run.
func (p *Plan) endings(ctx context.Context, history *History, hasFailed bool) (*Plan, []apply.Ending, error) {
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
	revisions, _, err := release.revisions() // the plan has named those that cannot be read
	if err != nil {
		return nil, nil, err
	}

	next := &Plan{Release: release}
	var endings []apply.Ending
	for i, d := range p.Decisions {
		ending := apply.Finish(d.Snapshot, d.Plan, apply.Result{
			HasFailed: hasFailed, Live: objectOf(d.ID, running[i]), WasCreated: wasRecreated(running[i], d.live),
			History: historyOf(d.ID, revisions), Base: history.Base.Revision, Newest: history.Newest().Revision,
		})
		endings = append(endings, ending)
		d.live = running[i]
		d.Edits = ending.Edits
		next.Decisions = append(next.Decisions, d)
	}
	return next, endings, next.editRecords(revisions)
}

// wasRecreated reports whether a running workload is not the one that ran before. Either may be nil.
func wasRecreated(now, before *cluster.Workload) bool {
	if now == nil {
		return false
	}
	return before == nil || before.UID() != now.UID()
}

// settle raises one workload if its ending says so, and returns what the user is told of it.
func (p *Plan) settle(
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
