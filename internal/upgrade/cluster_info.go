package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// goWithout names what the user may not read. Any other failure stops the run,
// since the same command must not give other objects on a bad day.
func (p *Plan) goWithout(err error) error {
	if cluster.IsForbidden(err) {
		p.Notice(fmt.Sprintf("%v. hpafix goes on without that.", err))
		return nil
	}
	return err
}

// readCluster finds out what the rules must know of the cluster and the deployed revision, for a coming render.
func (p *Plan) readCluster(ctx context.Context, coming engine.File) (err error) {
	info := &p.rules.Info
	*info = engine.ClusterInfo{Namespace: p.Cluster.Namespace, KeepsPods: true, Adopts: true}
	if p.rules.Engine.Version().Assumed {
		info.Version, err = p.Cluster.Version(ctx)
		if err = p.goWithout(err); err != nil {
			return err
		}
	}
	if err := p.readNeighbours(ctx, coming); err != nil {
		return err
	}
	info.Objects = p.neighbours.Objects
	if p.deployed, err = p.inspect(p.history); err != nil || p.deployed.Release == nil {
		return err
	}
	info.DeployedRequests = sizing.Stated(p.deployed.Release, finding.Textf("the deployed %s", p.history.Base))
	info.Owned = map[resid.ResId]resid.ResId{}
	for _, w := range p.deployed.Autoscaled() {
		info.Owned[w.Autoscaler.ID()] = w.ID()
	}
	return nil
}

// readNeighbours reads the LimitRanges, quotas and autoscalers in every namespace where a render has workloads.
func (p *Plan) readNeighbours(ctx context.Context, file engine.File) error {
	coming, err := engine.ReadRelease(file, p.Cluster.Namespace)
	if err != nil {
		return err
	}
	names := map[string][]string{p.Cluster.Namespace: nil}
	for _, w := range coming.Workloads {
		names[w.Namespace] = append(names[w.Namespace], w.Name)
	}
	p.neighbours = manifest.FromValues("the cluster")
	for _, namespace := range slices.Sorted(maps.Keys(names)) {
		for _, kind := range scaling.Kinds(scaling.Admits, scaling.Scales) {
			err := p.Cluster.Each(ctx, kind, namespace, func(o *unstructured.Unstructured) {
				target, isAutoscaler, _ := unstructured.NestedString(o.Object, "spec", "scaleTargetRef", "name")
				matters := !isAutoscaler || slices.Contains(names[namespace], target)
				if matters && !p.isOwn(o) && !isMadeByAutoscaler(o) {
					p.neighbours.AddValue(o.Object)
				}
			})
			if err != nil && kind.Role == scaling.Scales {
				p.unseenAutoscalers = cmp.Or(p.unseenAutoscalers, kind.Kind+"s")
			}
			if err = p.goWithout(err); err != nil {
				return err
			}
		}
	}
	return nil
}

// isOwn finds what the release may be about to delete, which must then have no say.
func (p *Plan) isOwn(o *unstructured.Unstructured) bool {
	annotations := o.GetAnnotations()
	return annotations["meta.helm.sh/release-name"] == p.Name &&
		annotations["meta.helm.sh/release-namespace"] == p.Cluster.Namespace
}

func isMadeByAutoscaler(o *unstructured.Unstructured) bool {
	owner := metav1.GetControllerOfNoCopy(o)
	if owner == nil {
		return false
	}
	kind := scaling.KindOf(resid.NewResId(resid.Gvk{Group: scaling.Group(owner.APIVersion), Kind: owner.Kind},
		owner.Name))
	return kind != nil && kind.Role == scaling.Scales
}
