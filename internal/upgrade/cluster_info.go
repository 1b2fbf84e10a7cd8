package upgrade

import (
	"context"
	"fmt"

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

// readDeployed reads the deployed revision, if there is one, for the counts and requests that must not be lost.
func (p *Plan) readDeployed() (err error) {
	p.deployed, err = p.inspect(p.history)
	if err != nil || p.deployed.Release == nil {
		return err
	}
	p.rules.Info.DeployedRequests = sizing.Stated(p.deployed.Release, finding.Textf("the deployed %s", p.history.Base))
	p.rules.Info.Owned = map[resid.ResId]resid.ResId{}
	for _, a := range p.deployed.Release.Autoscalers {
		if a.OwnsCount() {
			p.rules.Info.Owned[a.ID()] = a.TargetID()
		}
	}
	return nil
}

// readClusterInfo finds the cluster's version, and what else in the namespace bears on the release.
func (p *Plan) readClusterInfo(ctx context.Context) (err error) {
	if p.rules.Engine.Version().Assumed {
		p.rules.Info.Version, err = p.Cluster.Version(ctx)
		if err = p.goWithout(err); err != nil {
			return err
		}
	}
	coming, err := engine.ReadRelease(p.rendered.File, p.rules.Info.Namespace)
	if err != nil {
		return err
	}
	names := map[string]bool{}
	for _, w := range coming.Workloads {
		names[w.Name] = true
	}
	p.neighbours = manifest.FromValues("the cluster")
	for _, kind := range scaling.Kinds(scaling.Admits, scaling.Scales) {
		err := p.Cluster.Each(ctx, kind, p.rules.Info.Namespace, func(o *unstructured.Unstructured) {
			target, isAutoscaler, _ := unstructured.NestedString(o.Object, "spec", "scaleTargetRef", "name")
			if matters := !isAutoscaler || names[target]; matters && !p.isOwn(o) && !isMadeByAutoscaler(o) {
				p.neighbours.AddValue(o.Object)
			}
		})
		if err != nil && kind.Role == scaling.Scales && p.unseenAutoscalers == "" {
			p.unseenAutoscalers = kind.Kind + "s"
		}
		if err = p.goWithout(err); err != nil {
			return err
		}
	}
	p.rules.Info.Objects = append(p.rules.Info.Objects, p.neighbours.Objects...)
	for _, hook := range p.preview.Hooks {
		stream, err := manifest.Read("a hook", []byte(hook.Manifest), scaling.Matters)
		if err != nil {
			return err
		}
		p.rules.Info.Objects = append(p.rules.Info.Objects, stream.Objects...)
	}
	return nil
}

// isOwn finds what the release may be about to delete, which must then have no say.
func (p *Plan) isOwn(o *unstructured.Unstructured) bool {
	annotations := o.GetAnnotations()
	return annotations["meta.helm.sh/release-name"] == p.preview.Name &&
		annotations["meta.helm.sh/release-namespace"] == p.preview.Namespace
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
