package scaling

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A limitRange is one entry of a LimitRange, for one resource.
type limitRange struct {
	owner    *Object
	entry    manifest.Value
	resource string
	perPod   bool
}

func (l limitRange) get(field string) (resource.Quantity, bool) {
	return Quantity(l.entry.Get(field, l.resource))
}

func (r *Release) limitRanges(namespace, name string) []limitRange {
	if len(r.byKind["LimitRange"]) == 0 {
		return nil
	}
	owners := r.inNamespace.all(namespace, "LimitRange")
	slices.SortStableFunc(owners, func(a, b *Object) int { return strings.Compare(a.Name, b.Name) })
	var ranges []limitRange
	for _, o := range owners {
		for _, entry := range o.Get("spec", "limits").Items() {
			if per := entry.Get("type").Str(); per == "Container" || per == "Pod" {
				ranges = append(ranges, limitRange{owner: o, entry: entry, resource: name, perPod: per == "Pod"})
			}
		}
	}
	return ranges
}

// Default returns what a LimitRange gives a container that states nothing. The
// API server derives missing defaults from the bounds, in this order.
func (p PodResources) Default(requirement Requirement) (resource.Quantity, bool) {
	fields := []string{"defaultRequest", "default", "max", "min"}
	if requirement == Limits {
		fields = []string{"default", "max"}
	}
	for _, l := range p.ranges {
		for _, field := range fields {
			if amount, ok := l.get(field); ok && !l.perPod {
				return amount, true
			}
		}
	}
	return resource.Quantity{}, false
}

// Objection returns why Kubernetes would refuse the pods with the proposed amounts, or "".
// It leaves out the reasons that also apply without the proposal.
func (p PodResources) Objection() string {
	after := p.objections()
	if len(after) == 0 {
		return ""
	}
	before := p.workload.Resources(p.Resource).objections()
	for _, objection := range after {
		if !slices.Contains(before, objection) {
			return objection
		}
	}
	return ""
}

// Refusal returns why Kubernetes refuses the workload's pods as they are, quotas aside, or "".
func (w *Workload) Refusal() string {
	for _, name := range []string{CPU, Memory} {
		if objections := w.Resources(name).objections(); len(objections) > 0 {
			return objections[0]
		}
	}
	return ""
}

// NewRefusal is Refusal, unless the pods that the workload had before were refused too.
func (w *Workload) NewRefusal(before *Workload) string {
	if refusal := w.Refusal(); refusal != "" && before.Refusal() == "" {
		return refusal
	}
	return ""
}

// A demand is the request and limit of a container or a pod.
type demand struct {
	who                  string
	request, limit       resource.Quantity
	hasRequest, hasLimit bool
}

// objections returns every reason for which validation or a LimitRange refuses the pods.
func (p PodResources) objections() []string {
	var found []string
	for _, c := range p.workload.Containers() {
		d := demand{who: "container " + c.Name}
		d.request, d.hasRequest = p.Request(c)
		d.limit, d.hasLimit = p.Limit(c)
		if objection := p.containerObjection(c, d); objection != "" {
			found = append(found, objection)
		}
		found = append(found, p.outOfRange(d, false)...)
	}

	pod := demand{who: "the pod"}
	pod.request, _ = p.sum(Requests, "")
	for _, requirement := range []Requirement{Requests, Limits} {
		if own, ok := p.PodLevel(requirement); ok && pod.request.Cmp(own) > 0 {
			found = append(found, fmt.Sprintf("the containers would request %s %s, above the pod's own %s of %s",
				&pod.request, p.Resource, requirement, &own))
		}
	}
	if len(p.ranges) == 0 {
		return found
	}
	pod.request = p.effective(Requests)
	pod.limit = p.effective(Limits)
	pod.hasRequest = !pod.request.IsZero()
	pod.hasLimit = !pod.limit.IsZero()
	return append(found, p.outOfRange(pod, true)...)
}

// containerObjection returns why a container's request and limit fail validation, or "".
func (p PodResources) containerObjection(c Container, d demand) string {
	podLimit, hasPodLimit := p.PodLevel(Limits)
	isAboveLimit := d.hasLimit && d.request.Cmp(d.limit) > 0
	isLimitNull := d.limit.IsZero() && c.Stated(Limits, p.Resource).Kind() == manifest.Null
	needsEqualLimit := d.hasRequest && !canOvercommit(p.Resource)
	switch {
	case isAboveLimit && isLimitNull:
		return fmt.Sprintf("%s would request %s %s under a null limit, which Helm submits as 0",
			d.who, &d.request, p.Resource)
	case isAboveLimit:
		return fmt.Sprintf("%s would request %s %s, above its limit of %s", d.who, &d.request, p.Resource, &d.limit)
	case needsEqualLimit && d.request.Cmp(d.limit) != 0:
		return fmt.Sprintf("%s would request %s %s without an equal limit", d.who, &d.request, p.Resource)
	case hasPodLimit && d.limit.Cmp(podLimit) > 0:
		return fmt.Sprintf("%s would be limited to %s %s, above the pod's own limit of %s",
			d.who, &d.limit, p.Resource, &podLimit)
	}
	return ""
}

// canOvercommit is false for extended resources and huge pages, whose request must equal their limit.
func canOvercommit(name string) bool {
	return !strings.Contains(name, "/") && !strings.HasPrefix(name, "hugepages-")
}

// outOfRange checks a demand against the LimitRange entries for pods, or against those for containers.
func (p PodResources) outOfRange(d demand, perPod bool) []string {
	var found []string
	for _, l := range p.ranges {
		if l.perPod != perPod {
			continue
		}
		check := func(verb string, amount resource.Quantity) {
			if least, ok := l.get("min"); ok && amount.Cmp(least) < 0 {
				found = append(found, fmt.Sprintf("%s would %s %s %s, below the minimum of %s in %s", d.who, verb,
					&amount, p.Resource, &least, l.owner))
			}
			if most, ok := l.get("max"); ok && amount.Cmp(most) > 0 {
				found = append(found, fmt.Sprintf("%s would %s %s %s, above the maximum of %s in %s", d.who, verb,
					&amount, p.Resource, &most, l.owner))
			}
		}
		if _, ok := l.get("min"); ok && !d.hasRequest {
			found = append(found, fmt.Sprintf("%s would request no %s, which %s demands", d.who, p.Resource, l.owner))
		}
		if d.hasRequest {
			check("request", d.request)
		}
		if !d.hasLimit {
			if l.entry.Get("max", p.Resource).IsSet() || l.entry.Get("maxLimitRequestRatio", p.Resource).IsSet() {
				found = append(found,
					fmt.Sprintf("%s would have no %s limit, which %s demands", d.who, p.Resource, l.owner))
			}
			continue
		}
		check("be limited to", d.limit)
		if ratio, ok := l.get("maxLimitRequestRatio"); ok &&
			d.limit.AsApproximateFloat64() > ratio.AsApproximateFloat64()*d.request.AsApproximateFloat64() {
			found = append(found, fmt.Sprintf("%s would be limited to %s %s and request %s, past the ratio of %s in %s",
				d.who, &d.limit, p.Resource, &d.request, &ratio, l.owner))
		}
	}
	return found
}
