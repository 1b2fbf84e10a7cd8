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

// This file has the dry runs that show whether Flux's first upgrade with hpafix's patches can lose pods.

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

// wouldFluxBeRefused reports whether the API server would refuse the object from Flux too. Some faults exist only in
// hpafix's own render, which has placeholders for the values that it does not know.
func wouldFluxBeRefused(o *manifest.Object, fault cluster.Fault) bool {
	switch {
	case fault == cluster.WrongStructure:
		return true
	case flux.HasPlaceholder(string(o.Text())):
		return false
	case fault == cluster.WrongType:
		return true
	}
	// A wrong value counts only in an autoscaler or a scalable workload. Other kinds, such as a Secret or a Job, often
	// have immutable fields that come from Helm's lookup function or from random text.
	kind := scaling.KindOf(flux.Identify(o))
	return kind != nil && slices.Contains([]scaling.Role{scaling.Scales, scaling.Scalable}, kind.Role)
}

// fewestPodsToTest is the lowest count at which a dry run can test the policy in deploy/keep-replicas.yaml. The dry run
// asks for one pod less, so with two pods it would ask for one. The policy of hpafix 0.2 also blocks a fall to one pod,
// and so would pass the test, though it lets a rollback lower the count.
const fewestPodsToTest = 3

// warnOfUnprotected adds a warning for each autoscaled workload that would lose pods if the first upgrade failed.
// Flux's rollback sets the chart's count and makes Flux its only owner, so the retry resets the workload to one pod.
// No patch can prevent that, but the policy in deploy/keep-replicas.yaml can.
func (p *Plan) warnOfUnprotected(ctx context.Context, autoscaled Manifests) {
	for _, d := range p.Decisions {
		_, isAutoscaled := autoscaled[d.ID]
		if !isAutoscaled || d.Snapshot.Live.Replicas <= 1 {
			continue
		}
		if reason := p.whyUnprotected(ctx, d); reason != "" {
			p.Warnings = append(p.Warnings, fmt.Sprintf("If the first upgrade with the patches fails and Flux rolls "+
				"it back, %s can fall to one pod. %s", d, reason))
		}
	}
}

// whyUnprotected returns "" if a dry run shows that the API server keeps the workload's count from being lowered.
// Otherwise it returns a sentence that says that the workload is not protected, or why that could not be tested.
func (p *Plan) whyUnprotected(ctx context.Context, d Decision) string {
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
