package upgrade

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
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
}

// An Upgrade is the plan of an install or upgrade.
type Upgrade struct {
	Plan
	Request
	// charts is the dry run's render, and rendered is what First makes of it.
	charts, rendered render.Release
	recalled         adopt.Recalled
	// record is what the coming revision will remember, and secret the document that holds it.
	record *remembered.Record
	secret []byte
}

// Prepare renders the release in a dry run, which also tells its name, and repairs it.
func Prepare(ctx context.Context, t Target, r Request) (u *Upgrade, err error) {
	u = &Upgrade{Plan: Plan{Target: t}, Request: r}
	if u.charts, err = r.Render(ctx); err != nil {
		return nil, err
	}
	preview := u.charts.Preview
	u.Name, u.Command, u.serverSide = preview.Name, r.Command.Named(preview.Name), preview.IsServerSide()
	if u.rendered, err = u.charts.Through(r.First); err != nil {
		return nil, err
	}
	if u.history, err = u.openHistory(ctx); err != nil {
		return nil, err
	}
	if u.recalled, err = adopt.Recall(u.history.Base, r.Options, t.Notice); err != nil {
		return nil, err
	}
	u.rules.Engine = u.recalled.Engine
	if err := u.readCluster(ctx, u.rendered.File); err != nil {
		return nil, err
	}
	for _, hook := range preview.Hooks {
		stream, err := manifest.Read("a hook", []byte(hook.Manifest), scaling.Matters)
		if err != nil {
			return nil, err
		}
		u.rules.Info.Objects = append(u.rules.Info.Objects, stream.Objects...)
	}
	if u.Outcome, err = u.rendered.Repair(u.rules.Engine, u.rules.Info); err != nil {
		return nil, err
	}
	if u.record, err = remembered.Of(u.recalled.Options, u.rules.Engine.UsedRecommendations(u.Outcome)); err != nil {
		return nil, err
	}
	u.rememberOverridden()
	return u, u.findLosses()
}

// Check returns an error if the upgrade would lose pods, or can be known to fail. Helm checks the repaired manifests
// only if thorough is set, or hpafix has to write before Helm does: otherwise Helm's own refusal does no harm.
func (u *Upgrade) Check(ctx context.Context, thorough bool) (err error) {
	if u.secret, err = u.record.Secret(u.Name); err != nil {
		return err
	}
	if err := u.checkName(ctx); err != nil {
		return err
	}
	if err := u.checkUnknownFields(ctx); err != nil {
		return err
	}
	if err := u.check(ctx); err != nil {
		return err
	}
	if u.secret != nil {
		if err := u.Cluster.TrySecret(ctx, remembered.SecretName(u.Name)); err != nil {
			return err
		}
	}
	if u.Records.Empty() && !thorough {
		return nil
	}
	return u.Helm.Try(ctx, u.Command, manifest.JoinTexts(u.withoutNewKinds(), u.secret))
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
	if err != nil || u.Intent.ReusesName && slices.Contains([]string{"failed", "uninstalled"}, history.Base.Status) {
		return err
	}
	return stopf("release %s exists, so Helm would refuse to install it; use upgrade --install", u.Name)
}

// withoutNewKinds returns the repaired manifests, less the objects whose CRD an install would first create.
func (u *Upgrade) withoutNewKinds() []byte {
	crds, manifests := u.CRDs(), u.Outcome.Manifests()
	stream, err := manifest.Read("the render", manifests, manifest.AnyKind)
	if err != nil || u.history.Base != nil || len(crds) == 0 {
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

// Apply runs Helm as the user asked, once Records is carried out. A workload that is new is given a number of pods
// to start with, so that --wait waits for them, and is adopted as soon as Helm exits.
func (u *Upgrade) Apply(ctx context.Context) error {
	decisions := u.planned
	helmErr := u.Helm.Run(ctx, u.Command.Call(), func(rendered []byte) ([]byte, error) {
		outcome, now, err := u.repairAndGuard(ctx, rendered)
		if err != nil {
			return nil, err
		}
		var edits []manifest.Edit
		for _, d := range now {
			if d.live == nil && d.autoscaler != nil {
				edits = append(edits, d.workload.Replicas().Set(startingReplicas(d.workload, d.autoscaler)))
			}
		}
		decisions = now
		manifests, err := outcome.ManifestsWith(edits...)
		return manifest.JoinTexts(manifests, u.secret), err
	})
	if err := u.finish(ctx, decisions, helmErr); err != nil || u.Intent.DryRun {
		return err
	}
	return u.letGo(ctx, decisions)
}

// letGo removes hpafix's field manager from a release that skips the rule replicas, as on its way off hpafix. Helm
// has just applied these workloads without the field, so it no longer owns it.
func (u *Upgrade) letGo(ctx context.Context, decisions []decision) (err error) {
	if !slices.Contains(u.recalled.Skip, "replicas") && !slices.Contains(u.recalled.Skip, "all") {
		return nil
	}
	for _, d := range decisions {
		if d.live != nil && d.live.HandedOver() {
			err = errors.Join(err, u.Cluster.HandBack(ctx, d.workload.ID()))
		}
	}
	return err
}

// repairAndGuard works on Helm's real render, and on the release and the workloads as they are at this last moment.
func (u *Upgrade) repairAndGuard(ctx context.Context, rendered []byte) (*engine.Outcome, []decision, error) {
	release := u.charts
	release.Content = rendered
	release, err := release.Through(u.First)
	if err != nil {
		return nil, nil, err
	}
	outcome, err := release.Repair(u.rules.Engine, u.rules.Info)
	if err != nil {
		return nil, nil, err
	}
	if stopping := outcome.Stopping(); len(stopping) > 0 {
		return nil, nil, errors.New(stopping[0].Message(u.Cluster.Shell))
	}
	history, err := u.openHistory(ctx)
	if err != nil {
		return nil, nil, err
	}
	if !history.EndsAs(u.history) {
		return nil, nil, stopf("release %s has another revision than when this run began; run this again", u.Name)
	}
	deployed, err := u.inspect(history)
	if err != nil {
		return nil, nil, err
	}
	decisions, err := u.guard(ctx, outcome, deployed.Release)
	if i := slices.IndexFunc(decisions, func(d decision) bool { return d.needsAdoption }); i >= 0 && !u.Intent.DryRun {
		err = stopf("something has changed since the plan, and %s would fall to one pod; run this again",
			decisions[i].workload)
	}
	return outcome, decisions, err
}

func startingReplicas(w *scaling.Workload, a *scaling.Autoscaler) int64 {
	charts, _ := w.Unedited().Get("spec", "replicas").Int()
	least, most := a.Bounds()
	return max(min(max(least.Count, charts), most.Count), 1)
}
