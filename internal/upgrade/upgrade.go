package upgrade

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/cluster"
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
	// First is the user's own post-renderer, or nil.
	First   helm.Filter
	Options config.Chosen
	// IsConfirmed is set if the user has said yes in advance.
	IsConfirmed bool
}

// An Upgrade is the change that an install or upgrade makes.
type Upgrade struct {
	Change
	Request
	// Losses are the findings on what the deployed revision has and the outcome lacks.
	Losses []*finding.Finding

	// chartRender is the dry run's render, and rendered is what First makes of it.
	chartRender, rendered render.Release
	recalled              adopt.Recalled
	// asBefore is what the deployed revision's options make of the render. It is nil if none is deployed.
	asBefore *engine.Outcome
	// record is what the coming revision will remember.
	record *remembered.Record
}

// Prepare renders the release in a dry run, which also tells its name, and repairs it.
func Prepare(ctx context.Context, t Target, r Request) (_ *Upgrade, err error) {
	u := &Upgrade{Change: Change{Target: t}, Request: r}
	if u.chartRender, err = r.Render(ctx); err != nil {
		return nil, err
	}
	u.Name = u.chartRender.Preview.Name
	u.Command = r.Command.Named(u.Name)
	if u.rendered, err = u.chartRender.Through(r.First); err != nil {
		return nil, err
	}
	history, err := u.openHistory(ctx)
	if err != nil {
		return nil, err
	}
	if u.recalled, err = adopt.Recall(history.Base, r.Options, t.Notice); err != nil {
		return nil, err
	}
	if u.release, err = u.survey(ctx, history, u.recalled.Engine, u.rendered.File); err != nil {
		return nil, err
	}
	rules := &u.release.Rules
	for _, hook := range u.chartRender.Preview.Hooks {
		stream, err := manifest.Read("a hook", []byte(hook.Manifest), scaling.Matters)
		if err != nil {
			return nil, err
		}
		rules.Info.Objects = append(rules.Info.Objects, stream.Objects...)
	}
	if u.Outcome, err = u.rendered.Repair(rules.Engine, rules.Info); err != nil {
		return nil, err
	}
	if err := u.remember(ctx); err != nil {
		return nil, err
	}
	if history.Base == nil {
		return u, nil
	}

	// What the earlier options make of the coming render tells a lost repair from a change of the chart.
	options, _ := u.recalled.Earlier.Complete(config.Options{KubeVersion: u.Options.KubeVersion}, nil)
	earlier, err := engine.New(options, finding.Shell)
	if err != nil {
		return nil, err
	}
	if u.asBefore, err = u.rendered.Repair(earlier, rules.Info); err != nil {
		return nil, err
	}
	u.Losses = slices.Concat(u.Losses, u.findOverriddenValues(), u.findLosses())
	return u, nil
}

// request asks about an outcome, which is the dry run's or the real one's.
func (u *Upgrade) request(outcome *engine.Outcome) adopt.Request {
	request := adopt.Request{
		Command: u.command(u.chartRender.Preview.IsServerSide(), u.release.Base), Rights: apply.Deploy,
		Coming: u.release.ManifestsForUpgrade(outcome), IsWhole: true,
	}
	request.SkipsReplicasRule = slices.Contains(u.recalled.Skip, "replicas") || slices.Contains(u.recalled.Skip, "all")
	if u.asBefore != nil {
		request.Remembered = rememberedBounds(u.Options, outcome, u.asBefore, u.Cluster.Namespace)
	}
	return request
}

// Check returns the plan, and an error if the upgrade would lose pods or can be known to fail. Helm checks the repaired
// manifests only if thorough is set, or hpafix has to write before Helm does: otherwise Helm's own refusal does no
// harm. The plan may be nil beside an error.
func (u *Upgrade) Check(ctx context.Context, thorough bool) (*adopt.Plan, error) {
	secret, err := u.record.Secret(u.Name)
	if err != nil {
		return nil, err
	}
	if err := u.checkName(ctx); err != nil {
		return nil, err
	}
	if err := u.checkUnknownFields(ctx); err != nil {
		return nil, err
	}
	plan, err := u.plan(ctx, u.request(u.Outcome))
	if err != nil {
		return plan, err
	}
	if secret != nil {
		if err := u.Cluster.TrySecret(ctx, remembered.SecretName(u.Name)); err != nil {
			return plan, err
		}
	}
	if plan.Empty() && !thorough {
		return plan, nil
	}
	return plan, u.Helm.Try(ctx, u.Command, manifest.JoinTexts(u.withoutNewKinds(), secret))
}

// checkName does what Helm's dry run leaves out.
func (u *Upgrade) checkName(ctx context.Context) error {
	if u.Intent.Upgrade || u.Cluster.Storage == "" {
		return nil
	}
	history, err := adopt.OpenForRollback(ctx, u.Cluster, u.Name)
	if errors.Is(err, cluster.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if u.Intent.ReusesName && slices.Contains([]string{"failed", "uninstalled"}, history.Base.Status) {
		return nil
	}
	return adopt.Stopf("release %s exists, so Helm would refuse to install it; use upgrade --install", u.Name)
}

// checkUnknownFields stops a server-side apply that would set the workloads and then fail on an
// autoscaler. The cluster has the last word, since it may know a field that hpafix does not.
func (u *Upgrade) checkUnknownFields(ctx context.Context) error {
	if !u.chartRender.Preview.IsServerSide() {
		return nil
	}
	asked := map[*scaling.Object]bool{}
	for _, f := range u.Outcome.Unrepaired() {
		isDoubtful := f.Refusal == finding.Possible || f.Refusal == finding.IfStrict
		isInRelease := f.Object != nil && !f.Object.Outside
		if !isDoubtful || !isInRelease {
			continue
		}
		if asked[f.Object] {
			continue
		}
		asked[f.Object] = true
		if refusal := u.Cluster.Refusal(ctx, f.Object); refusal != "" {
			return adopt.Stopf("a server-side apply would set the workloads and then fail on %s: %s", f.Object, refusal)
		}
	}
	return nil
}

// withoutNewKinds returns the repaired manifests, less the objects whose CRD an install would first create.
func (u *Upgrade) withoutNewKinds() []byte {
	crds := u.CRDs()
	manifests := u.Outcome.Manifests()
	if u.release.Base != nil || len(crds) == 0 {
		return manifests
	}
	stream, err := manifest.Read("the render", manifests, manifest.AnyKind)
	if err != nil {
		return manifests
	}
	var known [][]byte
	for _, o := range stream.Objects {
		group := scaling.Group(o.APIVersion())
		if !strings.Contains(group, ".") || !bytes.Contains(crds, []byte(group)) {
			known = append(known, o.Text())
		}
	}
	return manifest.JoinTexts(known...)
}

// Apply runs Helm as the user asked, once the plan's edits are written. A workload that is new is given a number of
// pods to start with, so that --wait waits for them, and is adopted as soon as Helm exits.
func (u *Upgrade) Apply(ctx context.Context, confirmed *adopt.Plan) error {
	secret, err := u.record.Secret(u.Name)
	if err != nil {
		return err
	}
	plan := confirmed
	helmErr := u.Helm.Run(ctx, u.Command.Call(), func(rendered []byte) ([]byte, error) {
		outcome, err := u.repair(rendered)
		if err != nil {
			return nil, err
		}
		latest, err := u.planAgain(ctx, outcome, confirmed)
		if err != nil {
			return nil, err
		}
		plan = latest
		manifests, err := outcome.ManifestsWith(latest.StartingCounts()...)
		if err != nil {
			return nil, err
		}
		manifests = manifest.JoinTexts(manifests, secret)
		if u.Intent.HidesSecrets {
			return helm.HideSecrets(manifests)
		}
		return manifests, nil
	})
	err = u.finish(ctx, plan, helmErr)
	if helmErr != nil && u.Intent.RollsBack {
		u.labelRollback(ctx)
	}
	return err
}

// repair works on Helm's real render, which may differ from the dry run's.
func (u *Upgrade) repair(rendered []byte) (*engine.Outcome, error) {
	release := u.chartRender
	release.Content = rendered
	release, err := release.Through(u.First)
	if err != nil {
		return nil, err
	}
	outcome, err := release.Repair(u.release.Rules.Engine, u.release.Rules.Info)
	if err != nil {
		return nil, err
	}
	if stopping := outcome.Stopping(); len(stopping) > 0 {
		return nil, errors.New(stopping[0].Message(u.Cluster.Shell))
	}
	return outcome, nil
}

// planAgain decides on the release and its workloads as they are at this last moment. Helm has read its records by
// now, and would undo any edit, so a plan that needs one is a stop.
func (u *Upgrade) planAgain(ctx context.Context, outcome *engine.Outcome, confirmed *adopt.Plan) (*adopt.Plan, error) {
	history, err := u.openHistory(ctx)
	if err != nil {
		return nil, err
	}
	if !history.EndsAs(u.release.History) {
		return nil, adopt.Stopf("release %s has another revision than when this run began; run this again", u.Name)
	}
	release, err := u.release.WithHistory(history.Current())
	if err != nil {
		return nil, err
	}
	plan, err := release.Plan(ctx, u.request(outcome))
	if err != nil {
		return nil, err
	}
	if err := plan.Err(); err != nil {
		return nil, err
	}
	// A dry run has written no edits, so its risks remain.
	if u.Intent.DryRun {
		return plan, nil
	}
	changes := plan.Risks()
	if !u.IsConfirmed {
		changes = append(changes, plan.QuestionsBeyond(confirmed)...)
	}
	if len(changes) > 0 {
		return nil, adopt.Stopf("something has changed since the plan, so run this again: %s",
			strings.TrimSuffix(changes[0], "."))
	}
	return plan, nil
}
