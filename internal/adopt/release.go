package adopt

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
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

// readsAtOnce limits the concurrent requests. It is high, so that all reads from a slow API server take little longer
// than one.
const readsAtOnce = 32

// A Release is a history, with what is known of the cluster around it.
type Release struct {
	*History
	Rules Rules
	// Deployed is the base as it is stored. Without a base, Deployed.Release is nil.
	Deployed *engine.Outcome
	// Neighbours are the objects of the cluster that affect the release. It is nil unless Survey made the Release.
	Neighbours *manifest.Stream
	// ReadErrors has the error of each read that failed in Survey.
	ReadErrors []error

	// unlistedKind is the plural of a kind of autoscaler that could not be listed, or "".
	unlistedKind string
}

// readBase parses the base, and reads nothing from the cluster.
func (h *History) readBase(rules Rules) (*Release, error) {
	return (&Release{Rules: rules}).WithHistory(h)
}

// WithHistory returns the release with a later reading of its history.
func (r *Release) WithHistory(h *History) (_ *Release, err error) {
	later := *r
	later.History = h
	later.Deployed = &engine.Outcome{}
	if h.Base != nil {
		later.Deployed, err = r.Rules.Inspect(h.Base)
	}
	return &later, err
}

// Survey reads all that the rules can use to repair a coming render: the base, the cluster's version, and its
// LimitRanges, quotas and autoscalers. If a read of the cluster fails, the others go on and its error is put in
// ReadErrors. namespace is the namespace of the render's objects. Under Flux, the records may be in another.
func (h *History) Survey(
	ctx context.Context, e *engine.Engine, render engine.File, namespace string,
) (*Release, error) {
	coming, err := engine.ReadRelease(render, namespace)
	if err != nil {
		return nil, err
	}
	info := engine.ClusterInfo{Namespace: namespace, KeepsPods: true, Adopts: true}
	r, err := h.readBase(Rules{Engine: e, Info: info})
	if err != nil {
		return nil, err
	}

	var reading errgroup.Group
	reading.SetLimit(readsAtOnce)
	var versionErr error
	if e.Version().Assumed {
		reading.Go(func() error {
			info.Version, versionErr = h.Cluster.Version(ctx)
			return nil
		})
	}
	lists := r.listsFor(coming)
	for _, l := range lists {
		reading.Go(func() error {
			l.read(ctx, h.Cluster)
			return nil
		})
	}
	_ = reading.Wait() // Each read keeps its own error.

	if versionErr != nil {
		r.ReadErrors = append(r.ReadErrors, versionErr)
	}
	r.Neighbours = manifest.FromValues("the cluster")
	for _, l := range lists {
		r.addNeighbours(l)
	}
	info.Objects = r.Neighbours.Objects
	r.Rules.Info = info
	// Parse the base again, now with its neighbours.
	if r, err = r.WithHistory(h); err != nil {
		return nil, err
	}
	r.addBaseToRules()
	return r, nil
}

// A neighbourList is a request for the objects of one kind in one namespace, and its result.
type neighbourList struct {
	kind      *scaling.KindInfo
	namespace string
	// workloads are the names of the render's workloads in that namespace.
	workloads []string

	objects []*unstructured.Unstructured
	err     error
}

// listsFor returns a list for each kind of neighbour, in the release's namespace and in every other one where the
// render has workloads.
func (r *Release) listsFor(coming *scaling.Release) (lists []*neighbourList) {
	names := map[string][]string{r.Rules.Info.Namespace: nil}
	for _, w := range coming.Workloads {
		names[w.Namespace] = append(names[w.Namespace], w.Name)
	}
	for _, namespace := range slices.Sorted(maps.Keys(names)) {
		for _, kind := range scaling.Kinds(scaling.Admits, scaling.Scales) {
			lists = append(lists, &neighbourList{kind: kind, namespace: namespace, workloads: names[namespace]})
		}
	}
	return lists
}

// read lists the objects, and leaves out the autoscalers of other workloads.
func (l *neighbourList) read(ctx context.Context, c *cluster.Cluster) {
	l.err = c.Each(ctx, l.kind, l.namespace, func(o *unstructured.Unstructured) {
		target, isAutoscaler, _ := unstructured.NestedString(o.Object, "spec", "scaleTargetRef", "name")
		if !isAutoscaler || slices.Contains(l.workloads, target) {
			l.objects = append(l.objects, o)
		}
	})
}

func (r *Release) addNeighbours(l *neighbourList) {
	for _, o := range l.objects {
		if !r.helmMayDelete(o) && !isMadeByAutoscaler(o) {
			r.Neighbours.AddValue(o.Object)
		}
	}
	if l.err == nil {
		return
	}
	r.ReadErrors = append(r.ReadErrors, l.err)
	if l.kind.Role == scaling.Scales && r.unlistedKind == "" {
		r.unlistedKind = l.kind.Kind + "s"
	}
}

// helmMayDelete reports whether Helm deletes an object if the coming revision lacks it. Such an object is not a
// neighbour. Helm keeps an object that an earlier revision has left behind, though it has the release's annotations.
func (r *Release) helmMayDelete(o *unstructured.Unstructured) bool {
	annotations := o.GetAnnotations()
	isOwn := annotations["meta.helm.sh/release-name"] == r.Name &&
		annotations["meta.helm.sh/release-namespace"] == r.Rules.Info.Namespace
	switch {
	case !isOwn || cluster.IsKept(o):
		return false
	case r.Cluster.Storage == "": // The records cannot be read, so assume that the base has the object.
		return true
	case r.Base == nil:
		return false
	}
	stored := r.Deployed.Release.Find(o.GetKind(), o.GetNamespace(), o.GetName())
	return stored != nil && !stored.Outside
}

// isMadeByAutoscaler reports whether an autoscaler controls the object, as a ScaledObject does the HPA that KEDA makes.
func isMadeByAutoscaler(o *unstructured.Unstructured) bool {
	owner := metav1.GetControllerOfNoCopy(o)
	if owner == nil {
		return false
	}
	gvk := resid.Gvk{Group: scaling.Group(owner.APIVersion), Kind: owner.Kind}
	kind := scaling.KindOf(resid.NewResId(gvk, owner.Name))
	return kind != nil && kind.Role == scaling.Scales
}

// addBaseToRules gives the rules the base's resource requests, and the workloads that already run without replicas.
func (r *Release) addBaseToRules() {
	if r.Base == nil {
		return
	}
	info := &r.Rules.Info
	info.DeployedRequests = sizing.FromRelease(r.Deployed.Release, finding.Textf("the deployed %s", r.Base))
	info.WithoutReplicas = map[resid.ResId]resid.ResId{}
	for _, w := range r.Deployed.Autoscaled() {
		info.WithoutReplicas[w.Autoscaler.ID()] = w.ID()
	}
}
