package scaling

import (
	"maps"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A Side is one half of a resources block.
type Side string

// The two sides.
const (
	Requests Side = "requests"
	Limits   Side = "limits"
)

// Stated returns the container's own request or limit for a resource.
func (c Container) Stated(side Side, name string) manifest.Value {
	return c.Get("resources", string(side), name)
}

// A Budget is what a workload's pods request and may use of one resource, once
// Kubernetes has applied its defaults.
type Budget struct {
	Resource string

	workload *Workload
	ranges   []limitRange
	proposed map[slot]resource.Quantity
}

type slot struct {
	container int
	side      Side
}

// Budget returns the workload's budget for a resource.
func (w *Workload) Budget(name string) Budget {
	return Budget{Resource: name, workload: w, ranges: w.release.limitRanges(w.Namespace, name), proposed: map[slot]resource.Quantity{}}
}

// Propose makes this budget, and no other, read as if the container stated an amount.
func (b Budget) Propose(c Container, side Side, amount resource.Quantity) {
	b.proposed[slot{c.Index, side}] = amount
}

// Clone returns a budget that takes further proposals on its own.
func (b Budget) Clone() Budget {
	b.proposed = maps.Clone(b.proposed)
	return b
}

// own reads null as 0, as the API server does.
func (b Budget) own(c Container, side Side) (resource.Quantity, bool) {
	if amount, ok := b.proposed[slot{c.Index, side}]; ok {
		return amount, true
	}
	stated := c.Stated(side, b.Resource)
	if stated.Kind() == manifest.Null {
		return resource.Quantity{}, true
	}
	return Quantity(stated)
}

// Request returns the container's request: its own, or its own limit, or a
// LimitRange's default.
func (b Budget) Request(c Container) (resource.Quantity, bool) {
	for _, side := range []Side{Requests, Limits} {
		if amount, ok := b.own(c, side); ok {
			return amount, true
		}
	}
	return b.Default(Requests)
}

// Limit returns the container's limit: its own, or a LimitRange's default.
func (b Budget) Limit(c Container) (resource.Quantity, bool) {
	if amount, ok := b.own(c, Limits); ok {
		return amount, true
	}
	return b.Default(Limits)
}

// PodLevel returns what the pod states for all of its containers together.
func (b Budget) PodLevel(side Side) (resource.Quantity, bool) {
	return Quantity(b.workload.Pod().Get("spec", "resources", string(side), b.Resource))
}

// HasPodLevel reports whether the pod states a request or a limit of its own.
func (b Budget) HasPodLevel() bool {
	_, request := b.PodLevel(Requests)
	_, limit := b.PodLevel(Limits)
	return request || limit
}

// IsGap reports whether the container has no request in force. Pod-level
// values serve only a metric on the whole pod.
func (b Budget) IsGap(c Container, wholePod bool) bool {
	if _, proposed := b.proposed[slot{c.Index, Requests}]; proposed || wholePod && b.HasPodLevel() {
		return false
	}
	if request := c.Stated(Requests, b.Resource); request.Exists() {
		return !request.IsSet()
	}
	if _, proposed := b.proposed[slot{c.Index, Limits}]; proposed {
		return false
	}
	if limit := c.Stated(Limits, b.Resource); limit.Exists() {
		return !limit.IsSet()
	}
	_, defaulted := b.Default(Requests)
	return !defaulted
}

// Total returns the request or limit of the named container, or for "" of the
// whole pod. complete is false if a container has none.
func (b Budget) Total(side Side, container string) (total resource.Quantity, complete bool) {
	if amount, ok := b.PodLevel(side); ok && container == "" {
		return amount, true
	}
	total, complete = b.sum(side, container)
	if limit, ok := b.PodLevel(Limits); ok && container == "" && side == Requests {
		if total.IsZero() {
			return limit, true
		}
		return total, true
	}
	return total, complete
}

func (b Budget) sum(side Side, container string) (total resource.Quantity, complete bool) {
	inForce := b.Request
	if side == Limits {
		inForce = b.Limit
	}
	counted := b.workload.Counted(container)
	complete = len(counted) > 0
	for _, c := range counted {
		amount, ok := inForce(c)
		total.Add(amount)
		complete = complete && ok
	}
	return total, complete
}
