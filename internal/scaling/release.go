package scaling

import (
	"slices"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A Release is the objects to repair, with those around them in the cluster.
// Its indexes are built once, from the workloads' names and labels, which no edit changes.
type Release struct {
	Autoscalers []*Autoscaler
	// Workloads holds all that runs pods, but not what a controller made from
	// another workload.
	Workloads []*Workload
	// Version is the cluster's, which decides whether pod-level resources count.
	Version Version

	namespace   string
	deployed    map[Owner]Deployed // read on first use
	objects     map[*manifest.Object]*Object
	byKind      map[string][]*Object
	inNamespace Lookup[*Object]          // by kind
	named       Lookup[*Object]          // by kind/name
	workloads   Lookup[*Workload]        // by name
	scalable    Lookup[*Workload]        // all under ""
	pods        Lookup[*Workload]        // by label=value, and all under ""
	livePods    Lookup[*Workload]        // the Pods of a cluster, with the same keys as pods
	events      Lookup[*Object]          // by the kind/name that they are about
	labelsInUse map[string]bool          // each label, and label=value, that some pod has
	selections  map[[2]string]*Selection // by namespace and selector
}

// NewRelease indexes objects. namespace is the release's, or "" if unknown.
// An outside object gives way to the release's own of the same name.
func NewRelease(inside, outside []*manifest.Object, namespace string) *Release {
	r := &Release{
		Version: Version{Minor: assumedMinor, Assumed: true}, namespace: namespace,
		objects: map[*manifest.Object]*Object{}, byKind: map[string][]*Object{},
		labelsInUse: map[string]bool{}, selections: map[[2]string]*Selection{},
	}
	for i, m := range slices.Concat(inside, outside) {
		o := newObject(m, namespace)
		if o == nil {
			continue
		}
		o.Outside = i >= len(inside)
		if o.Outside && r.Find(o.Kind, o.Namespace, o.Name) != nil {
			continue
		}
		r.objects[m] = o
		r.byKind[o.Kind] = append(r.byKind[o.Kind], o)
		r.inNamespace.Add(o.Namespace, o.Kind, o)
		r.named.Add(o.Namespace, o.Kind+"/"+o.Name, o)
		r.addView(o)
	}
	r.linkKEDA()
	for _, w := range r.Workloads {
		w.followWorkloadRef()
	}
	for _, w := range r.Workloads {
		r.indexPods(&r.pods, w)
	}
	r.Refresh()
	return r
}

// linkKEDA files what KEDA made under the autoscaler that it was made from.
func (r *Release) linkKEDA() {
	views := map[*Object]*Autoscaler{}
	for _, a := range r.Autoscalers {
		views[a.Object] = a
	}
	r.Autoscalers = slices.DeleteFunc(r.Autoscalers, func(a *Autoscaler) bool {
		kind, name := a.controller()
		maker := views[r.Find(kind, a.Namespace, name)]
		if maker != nil && maker.canMake(a) {
			maker.made = a
			return true
		}
		return a.leavesScalingToAnother()
	})
}

// Refresh reads the autoscalers' names and targets again, which a repair may have changed.
func (r *Release) Refresh() {
	for _, w := range r.Workloads {
		w.underKEDA = false
	}
	for _, a := range r.Autoscalers {
		a.readMetadata(r.namespace)
		a.target = memo[ScaleTarget]{}
		w := a.Target().Intended()
		if w == nil {
			continue
		}
		if a.IsKEDA() && a.Lasts() {
			w.underKEDA = true
		}
		// A status describes the pods that run now, and says nothing of those that a render would bring.
		isTargetRendered := !w.Outside && !w.Live()
		if a.Outside && isTargetRendered {
			a.live = false
		}
	}
}

func (r *Release) addView(o *Object) {
	switch {
	case o.Kind == kindEvent:
		about := o.Get("involvedObject")
		r.events.Add(o.Namespace, about.Get("kind").Str()+"/"+about.Get("name").Text(), o)
	case o.Info.Role == Scales:
		r.Autoscalers = append(r.Autoscalers, &Autoscaler{Object: o, release: r})
	case o.Info.RunsPods():
		w := &Workload{Object: o, release: r}
		w.Template = w
		if o.Kind == "Pod" && o.Live() {
			r.indexPods(&r.livePods, w)
			return
		}
		owner, _ := o.controller()
		isOwnedPod := o.Kind == "Pod" && owner != ""
		if isOwnedPod || kindNamed(owner).RunsPods() {
			return
		}
		r.Workloads = append(r.Workloads, w)
		r.workloads.Add(o.Namespace, o.Name, w)
		if w.Scalable() {
			r.scalable.Add(o.Namespace, "", w)
		}
	}
}

// Object returns the release's view of m, or nil if m is not part of it.
func (r *Release) Object(m *manifest.Object) *Object { return r.objects[m] }

// OfKind returns the objects of one kind, in order.
func (r *Release) OfKind(kind string) []*Object { return r.byKind[kind] }

// Find returns the object of a kind and name, or nil.
func (r *Release) Find(kind, namespace, name string) *Object {
	if found := r.named.Best(namespace, kind+"/"+name); len(found) > 0 {
		return found[0]
	}
	return nil
}

// NamespaceOf returns the Namespace object of a workload, or nil.
func (r *Release) NamespaceOf(w *Workload) *Object {
	if w.Namespace == "" {
		return nil
	}
	return r.Find("Namespace", "", w.Namespace)
}

// Scalable returns the one scalable workload of a name, or nil.
func (r *Release) Scalable(namespace, name string) *Workload {
	return ScaleTarget{SameName: r.workloads.all(namespace, name)}.Intended()
}

// Workload returns the release's own workload with an ID, or nil. A nil release has none.
func (r *Release) Workload(id resid.ResId) *Workload {
	if r == nil {
		return nil
	}
	for _, w := range r.workloads.all(id.Namespace, id.Name) {
		isOfKind := w.Kind == id.Kind && w.Info.Group() == id.Group
		if isOfKind && !w.Outside {
			return w
		}
	}
	return nil
}
