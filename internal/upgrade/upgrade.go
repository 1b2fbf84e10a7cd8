package upgrade

import (
	"context"
	"slices"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/remembered"
	"github.com/hpafix/hpafix/internal/render"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Request is an install or upgrade, as the user gave it.
type Request struct {
	render.Chart
	// PostRenderer is the user's own post-renderer, which runs before hpafix, or nil.
	PostRenderer helm.Filter
	Options      config.Chosen
	// IsConfirmed is set if the user passed --yes.
	IsConfirmed bool
}

// An Upgrade is the change that an install or upgrade makes.
type Upgrade struct {
	Change
	Request
	// Losses are the findings on what the deployed revision has and the outcome lacks.
	Losses []*finding.Finding

	// chartRender is the dry run's render, and postRendered is that render after the user's own post-renderer.
	chartRender, postRendered render.Release
	recalled                  adopt.Recalled
	// asBefore is the render as the deployed revision's options repair it. It is nil if no revision is deployed.
	// Comparing with it separates a lost repair from a change of the chart.
	asBefore *engine.Outcome
	// record is what the coming revision will remember.
	record *remembered.Record
}

// Prepare renders the release in a dry run, and repairs it. The dry run also gives the release's name.
func Prepare(ctx context.Context, t Target, r Request) (_ *Upgrade, err error) {
	u := &Upgrade{Change: Change{Target: t}, Request: r}
	if u.chartRender, err = r.Render(ctx); err != nil {
		return nil, err
	}
	u.Name = u.chartRender.Preview.Name
	u.Command = r.Command.WithReleaseName(u.Name)
	if u.postRendered, err = u.chartRender.PostRender(r.PostRenderer); err != nil {
		return nil, err
	}
	history, err := u.openHistory(ctx)
	if err != nil {
		return nil, err
	}
	if u.recalled, err = adopt.Recall(history.Base, r.Options, t.Notice); err != nil {
		return nil, err
	}
	if u.release, err = u.survey(ctx, history, u.recalled.Engine, u.postRendered.File); err != nil {
		return nil, err
	}
	hooks, err := readHooks(u.chartRender.Preview)
	if err != nil {
		return nil, err
	}
	rules := &u.release.Rules
	rules.Info.Objects = append(rules.Info.Objects, hooks...)
	if u.Outcome, err = u.postRendered.Repair(rules.Engine, rules.Info); err != nil {
		return nil, err
	}
	if err := u.buildRecord(ctx); err != nil {
		return nil, err
	}
	if err := u.addLabels(ctx); err != nil {
		return nil, err
	}
	if history.Base == nil {
		return u, nil
	}
	if u.asBefore, err = u.repairAsBefore(); err != nil {
		return nil, err
	}
	u.Losses = slices.Concat(u.Losses, u.findOverriddenValues(), u.findLosses())
	return u, nil
}

// readHooks returns the objects among the hooks that matter to autoscaling.
func readHooks(preview *helm.Preview) (objects []*manifest.Object, _ error) {
	for _, hook := range preview.Hooks {
		stream, err := manifest.Read("a hook", []byte(hook.Manifest), scaling.IsRelevantKind)
		if err != nil {
			return nil, err
		}
		objects = append(objects, stream.Objects...)
	}
	return objects, nil
}

// repairAsBefore repairs the coming render with the options that the deployed revision remembers.
func (u *Upgrade) repairAsBefore() (*engine.Outcome, error) {
	options, _ := u.recalled.Earlier.Complete(config.Options{KubeVersion: u.Options.KubeVersion}, nil)
	earlier, err := engine.New(options, finding.Shell)
	if err != nil {
		return nil, err
	}
	return u.postRendered.Repair(earlier, u.release.Rules.Info)
}

// planRequest returns the request to plan for an outcome, which comes from the dry run or from the real run.
func (u *Upgrade) planRequest(outcome *engine.Outcome) adopt.Request {
	request := adopt.Request{
		Command:         u.applyCommand(u.chartRender.Preview.IsServerSide(), u.release.Base),
		Rights:          apply.Deploy,
		Coming:          u.release.ManifestsForUpgrade(outcome),
		IsWholeRevision: true,
	}
	request.SkipsReplicasRule = slices.Contains(u.recalled.Skip, "replicas") || slices.Contains(u.recalled.Skip, "all")
	if u.asBefore != nil {
		request.Remembered = rememberedBounds(u.Options, outcome, u.asBefore, u.Cluster.Namespace)
	}
	return request
}
