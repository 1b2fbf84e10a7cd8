package wrapper

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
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

// readHistory reads the deployed revision, if there is one, for the counts and requests that must not be lost.
func (c *Change) readHistory(ctx context.Context) (err error) {
	if c.cluster.Storage == "" {
		return nil
	}
	c.release, err = adopt.Open(ctx, c.cluster, c.preview.Name)
	if errors.Is(err, cluster.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	stored := engine.File{Name: c.release.Base.String(), Content: []byte(c.release.Base.Manifest)}
	if c.deployed, err = c.Engine.Inspect(c.around, stored); err != nil {
		return err
	}
	c.around.DeployedRequests = sizing.Stated(c.deployed, finding.Textf("the deployed %s", c.release.Base))
	c.around.Owned = map[resid.ResId]resid.ResId{}
	for _, a := range c.deployed.Autoscalers {
		if a.OwnsCount() {
			c.around.Owned[a.ID()] = a.TargetID()
		}
	}
	return nil
}

// readSurroundings gives the filter the cluster's version, and what else in the namespace bears on the release.
func (c *Change) readSurroundings(ctx context.Context, rendered engine.File) error {
	if c.Engine.Version().Assumed {
		version, err := c.cluster.Version(ctx)
		if err == nil {
			c.around.Version = version
		} else if err = c.goWithout(err); err != nil {
			return err
		}
	}
	coming, err := engine.ReadRelease(rendered, nil, c.around.Namespace)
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
			if !c.isOwn(o) && !isMadeByKEDA(o) && (!isAutoscaler || names[target]) {
				c.surroundings.AddValue(o.Object)
			}
		})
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

func isMadeByKEDA(o *unstructured.Unstructured) bool {
	owner := metav1.GetControllerOfNoCopy(o)
	return owner != nil && (owner.Kind == "ScaledObject" || owner.Kind == "HTTPScaledObject")
}
