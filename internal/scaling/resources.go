package scaling

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A Requirement is one half of a container's resources.
type Requirement string

// The two requirements.
const (
	Requests Requirement = "requests"
	Limits   Requirement = "limits"
)

// Stated returns the container's own request or limit for a resource.
func (c Container) Stated(requirement Requirement, name string) manifest.Value {
	return c.resources.Get(string(requirement), name)
}

// PodResources is what a workload's pods request and may use of one resource, once
// Kubernetes has applied its defaults.
type PodResources struct {
	Resource string

	workload *Workload
	ranges   []limitRange
	proposed map[slot]resource.Quantity
}

type slot struct {
	container   int
	requirement Requirement
}

// Resources returns what the workload's pods have of a resource.
func (w *Workload) Resources(name string) PodResources {
	resources := PodResources{Resource: name, workload: w, proposed: map[slot]resource.Quantity{}}
	if w.Kind != "Pod" || !w.Live() { // A running pod has already been through admission.
		resources.ranges = w.release.limitRanges(w.Namespace, name)
	}
	return resources
}

// Propose makes p behave as if the container stated an amount. The manifest does not change.
func (p PodResources) Propose(c Container, requirement Requirement, amount resource.Quantity) {
	p.proposed[slot{c.Index, requirement}] = amount
}

// Clone returns a copy that takes further proposals on its own.
func (p PodResources) Clone() PodResources {
	p.proposed = maps.Clone(p.proposed)
	return p
}

// own returns the amount that is proposed for the container, or else stated. Like the API server, it reads null as 0.
func (p PodResources) own(c Container, requirement Requirement) (resource.Quantity, bool) {
	if amount, ok := p.proposed[slot{c.Index, requirement}]; ok {
		return amount, true
	}
	stated := c.Stated(requirement, p.Resource)
	if stated.Kind() == manifest.Null {
		return resource.Quantity{}, true
	}
	return Quantity(stated)
}

// Request returns the container's request: its own, or its own limit, or a
// LimitRange's default.
func (p PodResources) Request(c Container) (resource.Quantity, bool) {
	for _, requirement := range []Requirement{Requests, Limits} {
		if amount, ok := p.own(c, requirement); ok {
			return amount, true
		}
	}
	return p.Default(Requests)
}

// Limit returns the container's limit: its own, or a LimitRange's default.
func (p PodResources) Limit(c Container) (resource.Quantity, bool) {
	if amount, ok := p.own(c, Limits); ok {
		return amount, true
	}
	return p.Default(Limits)
}

// PodLevel returns what the pod states for all of its containers together.
func (p PodResources) PodLevel(requirement Requirement) (resource.Quantity, bool) {
	if block := p.workload.podLevel(); block.Exists() {
		return Quantity(block.Get(string(requirement), p.Resource))
	}
	return resource.Quantity{}, false
}

// PodLevelFrom is the first minor version of Kubernetes that keeps a pod's own resources by default.
const PodLevelFrom = 34

// podLevel returns the pod's own resources, or nothing where the cluster drops them.
func (w *Workload) podLevel() manifest.Value {
	if w.release.Version.Minor < PodLevelFrom {
		return manifest.Value{}
	}
	if w.Template != nil && w.Template != w {
		return w.Template.podLevel()
	}
	return w.podResources.get(w.Object, func() manifest.Value { return w.Pod().Get("spec", "resources") })
}

// hasPodLevelBlock reports whether the pod states any cpu or memory of its own.
func (w *Workload) hasPodLevelBlock() bool {
	if !w.podLevel().IsSet() {
		return false
	}
	return w.Resources(CPU).HasPodLevel() || w.Resources(Memory).HasPodLevel()
}

// HasPodLevel reports whether the pod states a request or a limit of its own.
func (p PodResources) HasPodLevel() bool {
	_, request := p.PodLevel(Requests)
	_, limit := p.PodLevel(Limits)
	return request || limit
}

// IsGap reports whether the container itself has no request in force.
func (p PodResources) IsGap(c Container) bool {
	if _, proposed := p.proposed[slot{c.Index, Requests}]; proposed {
		return false
	}
	if request := c.Stated(Requests, p.Resource); request.Exists() {
		return !request.IsSet()
	}
	if _, proposed := p.proposed[slot{c.Index, Limits}]; proposed {
		return false
	}
	if limit := c.Stated(Limits, p.Resource); limit.Exists() {
		return !limit.IsSet()
	}
	_, defaulted := p.Default(Requests)
	return !defaulted
}

// Total returns the request or limit of the named container, or for "" of the
// whole pod. complete is false if a container has none.
func (p PodResources) Total(requirement Requirement, container string) (total resource.Quantity, complete bool) {
	if amount, ok := p.PodLevel(requirement); ok && container == "" {
		return amount, true
	}
	total, complete = p.sum(requirement, container)
	if container != "" || requirement != Requests {
		return total, complete
	}
	// If the pod has pod-level resources, its request is the sum of the containers' requests. If that sum is 0, the
	// pod-level limit is used.
	if total.IsZero() {
		if limit, ok := p.PodLevel(Limits); ok {
			return limit, true
		}
		return total, complete
	}
	_, hasPodLimit := p.PodLevel(Limits)
	isPartialSumEnough := hasPodLimit || p.workload.hasPodLevelBlock()
	return total, complete || isPartialSumEnough
}

func (p PodResources) inForce(c Container, requirement Requirement) (resource.Quantity, bool) {
	if requirement == Limits {
		return p.Limit(c)
	}
	return p.Request(c)
}

func (p PodResources) sum(requirement Requirement, container string) (total resource.Quantity, complete bool) {
	counted := p.workload.Counted(container)
	complete = len(counted) > 0
	for _, c := range counted {
		amount, ok := p.inForce(c, requirement)
		total.Add(amount)
		complete = complete && ok
	}
	return total, complete
}

// effective returns what admission charges the pod: its own value, or what its
// containers need together, or what an init container needs beside the sidecars
// that started before it, if that is more.
func (p PodResources) effective(requirement Requirement) resource.Quantity {
	most, _ := p.Total(requirement, "")
	var sidecars resource.Quantity
	for _, c := range p.workload.Containers() {
		amount, _ := p.inForce(c, requirement)
		if c.Init && c.Counted {
			sidecars.Add(amount)
			continue
		}
		amount.Add(sidecars)
		if c.Init && amount.Cmp(most) > 0 {
			most = amount
		}
	}
	return most
}

// Gaps returns the containers without a request that a metric on the named
// container counts, or for "" a metric on the whole pod.
func (p PodResources) Gaps(container string) []Container {
	// Beside any pod-level value, the controller adds up what requests there are.
	if container == "" && p.workload.hasPodLevelBlock() {
		if sum, _ := p.sum(Requests, ""); p.HasPodLevel() || !sum.IsZero() {
			return nil
		}
	}
	return slices.DeleteFunc(p.workload.Counted(container), func(c Container) bool { return !p.IsGap(c) })
}

// lacksRequest reports whether there is no request to divide the pod's use by.
func (p PodResources) lacksRequest(container string) bool {
	if len(p.Gaps(container)) > 0 {
		return true
	}
	total, _ := p.Total(Requests, container)
	return total.IsZero() && len(p.workload.Counted(container)) > 0
}
