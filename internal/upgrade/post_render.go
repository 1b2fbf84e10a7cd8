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

// longestSurvey keeps an optional read that hangs from using up the time of the reads that follow it.
const longestSurvey = 20 * time.Second

// A PostRender is one run of the plain post-renderer, whose output Helm is about to apply.
type PostRender struct {
	Engine  *engine.Engine
	Options config.Chosen
	// Offline is its outcome, which was made without the cluster.
	Offline *engine.Outcome
	// IsInScript is set if a script stands between it and Helm, and may add objects to the output.
	IsInScript bool
}

// Check makes an upgrade's checks, and only reads. It returns the findings that stop Helm, or an adopt.StopError, or
// the error that kept it from checking.
func (run PostRender) Check(ctx context.Context, t Target) ([]*finding.Finding, error) {
	// Helm may hand its hooks over in a call of their own.
	isNoHook := func(o *manifest.Object) bool { return !scaling.IsHook(o) }
	if objects := run.Offline.Objects(); len(objects) > 0 && !slices.ContainsFunc(objects, isNoHook) {
		return nil, nil
	}
	history, err := t.openHistory(ctx)
	if err != nil {
		return nil, err
	}
	newest := history.Newest()
	command := t.command(t.Intent.IsServerSide(newest == nil || newest.IsServerSide), history.Base)
	c, err := run.change(ctx, t, history.Current())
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

// change reads the output again, with the cluster around it. The output does not depend on those reads, so each that
// fails is only named.
func (run PostRender) change(ctx context.Context, t Target, history *adopt.History) (Change, error) {
	ctx, cancel := context.WithTimeout(ctx, longestSurvey)
	defer cancel()
	output := engine.File{Name: report.Stdin, Content: run.Offline.Manifests()}
	release, err := history.Survey(ctx, run.Engine, output, t.Cluster.Namespace)
	if err != nil {
		return Change{}, err
	}
	for _, err := range release.Unread {
		t.Notice(adopt.UnreadNotice(err))
	}
	outcome, err := run.Engine.Inspect(release.Rules.Info, output)
	return Change{t, outcome, release}, err
}

// input returns what the post-renderer was handed, with the objects that it added.
func (run PostRender) input() engine.File {
	var texts [][]byte
	for _, file := range run.Offline.Files {
		texts = append(texts, file.Text)
	}
	return engine.File{Name: report.Stdin, Content: manifest.JoinTexts(texts...)}
}

// lostAdditions returns a finding for each added autoscaler that the output would delete. remembered is the engine
// with the options that the release remembers.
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
		if run.IsInScript && !c.bringsCountBack(a) {
			return false
		}
		return c.lacksTemplate(a)
	}
	losses := c.lostAutoscalers(run.Options, wasAdded)
	return slices.DeleteFunc(losses, func(f *finding.Finding) bool { return !f.Stops }), nil
}

// bringsCountBack reports whether the workload of a deployed autoscaler has no replicas, and is to get that field.
func (c Change) bringsCountBack(deployed *scaling.Autoscaler) bool {
	coming := c.Outcome.Release.Workload(deployed.TargetID())
	if coming == nil {
		return false
	}
	return deployed.OwnsCount() && coming.Replicas().Exists()
}

// checkAdmission finds a request of hpafix's for which the namespace would refuse the pods.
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
