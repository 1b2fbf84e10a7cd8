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

// readsAtOnce is how many requests are in flight, so that a slow API server costs little more than one of them.
const readsAtOnce = 32

// A Release is a history, with what is known of the cluster around it.
type Release struct {
	*History
	Rules Rules
	// Deployed is the base as it is stored. Without a base, its Release is nil.
	Deployed *engine.Outcome
	// Neighbours are the objects of the cluster that affect the release. It is nil unless they were surveyed.
	Neighbours *manifest.Stream
	// Unread has the error of each read that the survey went without.
	Unread []error

	// unlisted names a kind of autoscaler that could not be listed, or is "".
	unlisted string
}

// ReadBase reads the base, and nothing of the cluster.
func (h *History) ReadBase(rules Rules) (*Release, error) {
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

// Survey is ReadBase with all that the rules can use for a coming render: the cluster's version, its LimitRanges,
// quotas and autoscalers, and what the base has. A read of the cluster that fails cancels no other, and is in Unread.
// namespace is that of the render's objects, which under Flux need not be the records'.
func (h *History) Survey(
	ctx context.Context, e *engine.Engine, render engine.File, namespace string,
) (*Release, error) {
	coming, err := engine.ReadRelease(render, namespace)
	if err != nil {
		return nil, err
	}
	info := engine.ClusterInfo{Namespace: namespace, KeepsPods: true, Adopts: true}
	r, err := h.ReadBase(Rules{e, info})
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
			l.read(ctx, r)
			return nil
		})
	}
	_ = reading.Wait() // each read keeps its own error

	if versionErr != nil {
		r.Unread = append(r.Unread, versionErr)
	}
	r.Neighbours = manifest.FromValues("the cluster")
	for _, l := range lists {
		r.add(l)
	}
	info.Objects = r.Neighbours.Objects
	r.Rules.Info = info
	if r, err = r.WithHistory(h); err != nil {
		return nil, err
	}
	r.noteDeployed()
	return r, nil
}

// A list is the neighbours of one kind in one namespace.
type list struct {
	kind      *scaling.KindInfo
	namespace string
	// workloads names those of the render in that namespace.
	workloads []string

	objects []*unstructured.Unstructured
	err     error
}

// listsFor returns a list for each kind, in every namespace where a render has workloads.
func (r *Release) listsFor(coming *scaling.Release) (lists []*list) {
	names := map[string][]string{r.Rules.Info.Namespace: nil}
	for _, w := range coming.Workloads {
		names[w.Namespace] = append(names[w.Namespace], w.Name)
	}
	for _, namespace := range slices.Sorted(maps.Keys(names)) {
		for _, kind := range scaling.Kinds(scaling.Admits, scaling.Scales) {
			lists = append(lists, &list{kind: kind, namespace: namespace, workloads: names[namespace]})
		}
	}
	return lists
}

func (l *list) read(ctx context.Context, r *Release) {
	l.err = r.Cluster.Each(ctx, l.kind, l.namespace, func(o *unstructured.Unstructured) {
		target, isAutoscaler, _ := unstructured.NestedString(o.Object, "spec", "scaleTargetRef", "name")
		if !isAutoscaler || slices.Contains(l.workloads, target) {
			l.objects = append(l.objects, o)
		}
	})
}

func (r *Release) add(l *list) {
	for _, o := range l.objects {
		if !r.mayDelete(o) && !isMadeByAutoscaler(o) {
			r.Neighbours.AddValue(o.Object)
		}
	}
	if l.err == nil {
		return
	}
	r.Unread = append(r.Unread, l.err)
	if l.kind.Role == scaling.Scales && r.unlisted == "" {
		r.unlisted = l.kind.Kind + "s"
	}
}

// mayDelete reports whether Helm deletes an object if the coming revision lacks it. Such an object is no neighbour.
// One that an earlier revision has left behind stays, though it still has the release's marks.
func (r *Release) mayDelete(o *unstructured.Unstructured) bool {
	annotations := o.GetAnnotations()
	isOwn := annotations["meta.helm.sh/release-name"] == r.Name &&
		annotations["meta.helm.sh/release-namespace"] == r.Rules.Info.Namespace
	switch {
	case !isOwn || cluster.IsKept(o):
		return false
	case r.Cluster.Storage == "": // the records cannot be read, so assume that the base has it
		return true
	case r.Base == nil:
		return false
	}
	stored := r.Deployed.Release.Find(o.GetKind(), o.GetNamespace(), o.GetName())
	return stored != nil && !stored.Outside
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

// noteDeployed tells the rules the base's requests, and which of its workloads already run without replicas.
func (r *Release) noteDeployed() {
	if r.Base == nil {
		return
	}
	info := &r.Rules.Info
	info.DeployedRequests = sizing.Stated(r.Deployed.Release, finding.Textf("the deployed %s", r.Base))
	info.Owned = map[resid.ResId]resid.ResId{}
	for _, w := range r.Deployed.Autoscaled() {
		info.Owned[w.Autoscaler.ID()] = w.ID()
	}
}
