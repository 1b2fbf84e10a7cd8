package wrapper

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/remembered"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// goWithout names what the user may not read. Any other failure stops the run,
// since the same command must not give other objects on a bad day.
func (w *Wrapper) goWithout(err error) error {
	if cluster.IsForbidden(err) {
		w.Notice(fmt.Sprintf("%v. hpafix goes on without that.", err))
		return nil
	}
	return err
}

// recallOptions completes the options with those that the deployed revision remembers, and makes the engine.
func (c *Change) recallOptions() (err error) {
	c.earlier = &remembered.Record{}
	if base := c.history.Base; base != nil {
		earlier, err := remembered.In(base.String(), []byte(base.Manifest))
		if err == nil {
			c.earlier = earlier
		} else if !c.HasConfig {
			return err
		}
	}
	options := c.Options
	if !c.HasConfig {
		options, c.reused = c.earlier.Complete(options, c.Given)
	}
	if len(c.reused) > 0 {
		c.Notice(fmt.Sprintf("reused from %s: %s.", c.history.Base, strings.Join(c.reused, ", ")))
	}
	if c.engine, err = engine.New(options, finding.Shell); err != nil {
		return err
	}
	c.record, err = remembered.Of(options)
	return err
}

// readDeployed reads the deployed revision, if there is one, for the counts and requests that must not be lost.
func (c *Change) readDeployed() (err error) {
	c.deployed, err = c.inspect(c.history)
	if c.deployed == nil {
		return err
	}
	c.around.DeployedRequests = sizing.Stated(c.deployed, finding.Textf("the deployed %s", c.history.Base))
	c.around.Owned = map[resid.ResId]resid.ResId{}
	for _, a := range c.deployed.Autoscalers {
		if a.OwnsCount() {
			c.around.Owned[a.ID()] = a.TargetID()
		}
	}
	return nil
}

// readSurroundings finds the cluster's version, and what else in the namespace bears on the release.
func (c *Change) readSurroundings(ctx context.Context) (err error) {
	if c.engine.Version().Assumed {
		c.around.Version, err = c.cluster.Version(ctx)
		if err = c.goWithout(err); err != nil {
			return err
		}
	}
	coming, err := engine.ReadRelease(c.rendered, nil, c.around.Namespace)
	if err != nil {
		return err
	}
	names := map[string]bool{}
	for _, w := range coming.Workloads {
		names[w.Name] = true
	}
	c.surroundings = manifest.FromValues("the cluster")
	for _, kind := range scaling.Kinds(scaling.Admits, scaling.Scales) {
		err := c.cluster.Each(ctx, kind, c.around.Namespace, func(o *unstructured.Unstructured) {
			target, isAutoscaler, _ := unstructured.NestedString(o.Object, "spec", "scaleTargetRef", "name")
			if !c.isOwn(o) && !isMadeByAutoscaler(o) && (!isAutoscaler || names[target]) {
				c.surroundings.AddValue(o.Object)
			}
		})
		if err != nil && kind.Role == scaling.Scales && c.unseenAutoscalers == "" {
			c.unseenAutoscalers = kind.Kind + "s"
		}
		if err = c.goWithout(err); err != nil {
			return err
		}
	}
	c.around.Objects = append(c.around.Objects, c.surroundings.Objects...)
	for _, hook := range c.preview.Hooks {
		stream, err := manifest.Read("a hook", []byte(hook.Manifest), scaling.Matters)
		if err != nil {
			return err
		}
		c.around.Objects = append(c.around.Objects, stream.Objects...)
	}
	return nil
}

// isOwn is for what the release may be about to delete, which must then have no say.
func (c *Change) isOwn(o *unstructured.Unstructured) bool {
	annotations := o.GetAnnotations()
	return annotations["meta.helm.sh/release-name"] == c.preview.Name &&
		annotations["meta.helm.sh/release-namespace"] == c.preview.Namespace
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
