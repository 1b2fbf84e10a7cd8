package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// This file has the dry runs that tell what Flux's first upgrade with the patches can cost.

// ErrServerSideRefused means that a release works only as long as it is applied client-side.
var ErrServerSideRefused = errors.New("the API server would refuse its first server-side apply")

// tryFirstServerSide applies each object of a client-side release server-side, in a dry run. A refusal would fail
// the upgrade halfway, and Flux's rollback would bring the chart's count back. Without the coming render, it tries
// the deployed one.
func (p *Plan) tryFirstServerSide(ctx context.Context, coming *engine.Outcome) error {
	if p.Base == nil || p.Base.IsServerSide {
		return nil
	}
	text := []byte(p.Base.Manifest)
	if coming != nil {
		text = coming.Manifests()
	}
	stream, err := manifest.Read(p.String(), text, manifest.AnyKind)
	if err != nil {
		return err
	}
	var inconclusive []string
	for _, o := range stream.Objects {
		if !isAppliedByUpgrade(o) {
			continue
		}
		name := o.Kind() + " " + flux.Identify(o).Name
		err := p.Cluster.TryServerSide(ctx, o, p.Base.Namespace)
		refused, isRefused := errors.AsType[*cluster.RefusedError](err)
		switch {
		case isRefused && wouldFluxBeRefused(o, refused.Fault):
			return fmt.Errorf("%w: %s: %w. Correct that in the values or with a post-renderer, before you set "+
				"spec.upgrade.serverSideApply", ErrServerSideRefused, name, refused)
		case err != nil:
			inconclusive = append(inconclusive, fmt.Sprintf("%s (%s)", name, err))
		}
	}
	if len(inconclusive) > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("The next upgrade is the first that is applied server-side, "+
			"and its dry run was not conclusive for %d of the objects, such as %s.",
			len(inconclusive), inconclusive[0]))
	}
	return ctx.Err()
}

func isAppliedByUpgrade(o *manifest.Object) bool {
	return !scaling.IsHook(o) || strings.Contains(o.Get("metadata", "annotations", "helm.sh/hook").Str(), "upgrade")
}

// wouldFluxBeRefused tells a fault of the release from one that only hpafix's own render has.
func wouldFluxBeRefused(o *manifest.Object, fault cluster.Fault) bool {
	switch {
	case fault == cluster.WrongStructure:
		return true
	case flux.HasPlaceholder(string(o.Text())):
		return false
	case fault == cluster.WrongType:
		return true
	}
	// Other kinds, such as a Secret or a Job, often have immutable fields that come from lookup or from random text.
	kind := scaling.KindOf(flux.Identify(o))
	return kind != nil && slices.Contains([]scaling.Role{scaling.Scales, scaling.Scalable}, kind.Role)
}

// fewestPodsToTest is what a trial of the policy needs. With two pods the trial would ask for one, which the policy
// of hpafix 0.2 refuses too, though that lets a rollback lower the count.
const fewestPodsToTest = 3

// warnOfUnprotected names each autoscaled workload that a failed first upgrade would cost pods. The rollback states
// the chart's count and makes Flux its only owner, so the retry resets the workload to one pod. No patch can prevent
// that, but the policy can.
func (p *Plan) warnOfUnprotected(ctx context.Context, autoscaled Manifests) {
	for _, d := range p.Decisions {
		if _, isAutoscaled := autoscaled[d.ID]; !isAutoscaled || d.Snapshot.Live.Replicas <= 1 {
			continue
		}
		if protection := p.lackOfProtection(ctx, d); protection != "" {
			p.Warnings = append(p.Warnings, fmt.Sprintf("If the first upgrade with the patches fails and Flux rolls "+
				"it back, %s can fall to one pod. %s", d, protection))
		}
	}
}

// lackOfProtection returns "" if the cluster is seen to hold a workload's count, and else a sentence that says why not.
func (p *Plan) lackOfProtection(ctx context.Context, d Decision) string {
	const policy = "the policy in hpafix's deploy/keep-replicas.yaml"
	const untested = "hpafix could not test whether " + policy + " protects it: "
	if pods := d.live.Replicas(); pods < fewestPodsToTest {
		return fmt.Sprintf("%sit runs only %s.", untested, finding.Pods(pods))
	}
	isKept, err := p.Cluster.KeepsReplicas(ctx, d.ID)
	switch {
	case err != nil:
		return untested + err.Error() + "."
	case isKept:
		return ""
	}
	return "It is not protected. Once an HPA targets a Deployment or StatefulSet, " + policy + " protects it."
}
