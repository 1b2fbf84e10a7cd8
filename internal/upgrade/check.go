package upgrade

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/remembered"
	"github.com/hpafix/hpafix/internal/scaling"
)

// Check returns the plan, and an error if the upgrade would lose pods or is certain to fail. The plan may be nil if
// there is an error.
//
// Helm validates the repaired manifests in another dry run only if thorough is set, or if hpafix must write before Helm
// runs. Otherwise it does no harm if Helm refuses them in the real run.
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
	plan, err := u.plan(ctx, u.planRequest(u.Outcome))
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

// checkName stops an install whose release name is in use. Helm's dry run does not check that.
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
// autoscaler. It asks the API server, which may know a field that hpafix does not.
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
		if refusal := u.Cluster.WhyApplyFails(ctx, f.Object); refusal != "" {
			return adopt.Stopf("a server-side apply would set the workloads and then fail on %s: %s", f.Object, refusal)
		}
	}
	return nil
}

// withoutNewKinds returns the repaired manifests without the objects whose CRD this install has yet to create. A dry
// run would refuse those.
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
		isNewKind := strings.Contains(group, ".") && bytes.Contains(crds, []byte(group))
		if !isNewKind {
			known = append(known, o.Text())
		}
	}
	return manifest.JoinTexts(known...)
}
