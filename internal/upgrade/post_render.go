package upgrade

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
)

// surveyTimeout limits the optional reads of the cluster, so that one that hangs leaves time for the required reads.
const surveyTimeout = 20 * time.Second

// A PostRender is one run of the plain post-renderer, whose output Helm is about to apply.
type PostRender struct {
	Engine  *engine.Engine
	Options config.Chosen
	// Offline is the run's outcome, which was made without the cluster.
	Offline *engine.Outcome
	// IsInScript is set if Helm runs hpafix through a script, which may add objects to the output.
	IsInScript bool
}

// Check makes the checks of an upgrade, and writes nothing. To stop Helm, it returns findings or an adopt.StopError.
// Any other error means that it could not check.
func (run PostRender) Check(ctx context.Context, t Target) ([]*finding.Finding, error) {
	// Helm may post-render the hooks in a separate call, which must not be taken for the whole release.
	if areOnlyHooks(run.Offline.Objects()) {
		return nil, nil
	}
	history, err := t.openHistory(ctx)
	if err != nil {
		return nil, err
	}
	newest := history.Newest()
	isServerSide := t.Intent.IsServerSide(newest == nil || newest.IsServerSide)
	command := t.applyCommand(isServerSide, history.Base)
	c, err := run.change(ctx, t, history.OnlyBaseAndLastSuccess())
	if err != nil {
		return nil, err
	}
	recalled, err := adopt.Recall(history.Base, config.Chosen{}, func(string) {})
	if err != nil {
		return nil, err
	}
	if losses, err := run.lostAdditions(c, recalled.Engine); err != nil || len(losses) > 0 {
		return losses, err
	}

	request := adopt.Request{Command: command, Rights: apply.ReadOnly, Coming: c.release.ManifestsForUpgrade(c.Outcome)}
	if len(recalled.Reused) > 0 {
		asBefore, err := recalled.Engine.Repair(c.release.Rules.Info, run.input())
		if err != nil {
			return nil, err
		}
		request.Remembered = rememberedBounds(run.Options, run.Offline, asBefore, c.Cluster.Namespace)
	}
	plan, err := c.release.Plan(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := run.checkAdmission(c); err != nil {
		return nil, err
	}
	return nil, plan.Err()
}

func areOnlyHooks(objects []*manifest.Object) bool {
	for _, o := range objects {
		if !scaling.IsHook(o) {
			return false
		}
	}
	return len(objects) > 0
}

// change parses the post-renderer's output again, together with the cluster's objects that affect it. The output does
// not depend on the cluster, so a read that fails gives only a notice.
func (run PostRender) change(ctx context.Context, t Target, history *adopt.History) (Change, error) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	output := engine.File{Name: report.Stdin, Content: run.Offline.Manifests()}
	release, err := history.Survey(ctx, run.Engine, output, t.Cluster.Namespace)
	if err != nil {
		return Change{}, err
	}
	for _, err := range release.ReadErrors {
		t.Notice(adopt.ReadErrorNotice(err))
	}
	outcome, err := run.Engine.Inspect(release.Rules.Info, output)
	return Change{Target: t, Outcome: outcome, release: release}, err
}

// input returns the manifests that the post-renderer received, with the objects of --add.
func (run PostRender) input() engine.File {
	var texts [][]byte
	for _, file := range run.Offline.Files {
		texts = append(texts, file.Text)
	}
	return engine.File{Name: report.Stdin, Content: manifest.JoinTexts(texts...)}
}

// lostAdditions returns a finding for each deployed autoscaler that did not come from the chart, and that the output
// would delete. remembered is the engine with the options that the release remembers.
func (run PostRender) lostAdditions(c Change, remembered *engine.Engine) ([]*finding.Finding, error) {
	if c.release.Base == nil {
		return nil, nil
	}
	added, err := remembered.Repair(engine.ClusterInfo{Namespace: c.Cluster.Namespace})
	if err != nil {
		return nil, err
	}
	wasAdded := func(a *scaling.Autoscaler) bool {
		if added.Release.Find(a.Kind, a.Namespace, a.Name) != nil {
			return true
		}
		// A script may add the autoscaler after hpafix. It counts as lost only if its workload gets replicas again,
		// which shows that hpafix used to see it.
		if run.IsInScript && !c.bringsReplicasBack(a) {
			return false
		}
		return c.isNotFromChart(a)
	}
	losses := c.lostAutoscalers(run.Options, wasAdded)
	return slices.DeleteFunc(losses, func(f *finding.Finding) bool { return !f.Stops }), nil
}

// bringsReplicasBack reports whether the autoscaler's workload has no replicas field in the deployed revision, and has
// one in the coming revision.
func (c Change) bringsReplicasBack(deployed *scaling.Autoscaler) bool {
	coming := c.Outcome.Release.Workload(deployed.TargetID())
	if coming == nil {
		return false
	}
	return deployed.OwnsCount() && coming.Replicas().Exists()
}

// checkAdmission stops if hpafix has set a request for which a LimitRange or ResourceQuota would refuse the pods.
func (run PostRender) checkAdmission(c Change) error {
	chartRender, err := run.Engine.Inspect(c.release.Rules.Info, run.input())
	if err != nil {
		return err
	}
	index := c.Outcome.Release.Index()
	for _, w := range c.Outcome.Release.Workloads {
		before := chartRender.Release.Workload(w.ID())
		if w.Outside || before == nil {
			continue
		}
		if compare.Same(before.Pod(), w.Pod()) {
			continue
		}
		if refusal := cmp.Or(w.NewRefusal(before), index.NewShortage(w, before)); refusal != "" {
			save := c.Cluster.Shell.Line("kubectl", "get", "limitranges,resourcequotas", "-n", w.Namespace,
				"-o", "yaml")
			return adopt.Stopf("namespace %s would refuse the pods of %s: %s. Run `%s > limits.yaml`, and add %s",
				w.Namespace, w, refusal, save, finding.With.As("limits.yaml").For(c.Cluster.Shell))
		}
	}
	return nil
}
