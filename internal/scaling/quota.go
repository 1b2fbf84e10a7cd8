package scaling

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A Room is how many pods of a workload the quotas admit, with every other workload at its floor.
type Room struct {
	// Pods is math.MaxInt64 if no quota bounds them.
	Pods int64
	// Reason names the quota, as a clause.
	Reason string
}

type quotaKey struct {
	quota *Object
	key   string
}

// HasQuotas reports whether any ResourceQuota was read.
func (r *Release) HasQuotas() bool { return len(r.byKind[kindQuota]) > 0 }

// Room returns how many of w's pods the quotas admit. It reads only spec.hard, since status.used may or
// may not include this release's own pods.
func (s *Index) Room(w *Workload) Room { return s.RoomAs(w, w) }

// RoomAs is Room if w had the pods of another workload.
func (s *Index) RoomAs(w, pods *Workload) Room {
	room := Room{Pods: math.MaxInt64}
	for _, quota := range s.release.inNamespace.all(w.Namespace, kindQuota) {
		if !pods.inScope(quota) {
			continue
		}
		for key, entry := range quota.Get("spec", "hard").Fields() {
			hard, ok := Quantity(entry)
			each, lacking := pods.charge(key)
			if lacking != "" {
				return Room{0, fmt.Sprintf("%s wants %s on every container, and %s has none", quota, key, lacking)}
			}
			if !ok || each == 0 {
				continue
			}
			left := hard.AsApproximateFloat64() - s.usedAtFloor(quota, key) + s.chargeAtFloor(w, quota, key)
			// The margin allows for binary fractions: 0.3 holds 0.1 three times.
			if count := int64(min(max(left/each+1e-9, 0), math.MaxInt32)); count < room.Pods {
				room = Room{
					count, fmt.Sprintf("%s, with %s of %s, has room for %d of its pods", quota, key, &hard, count),
				}
			}
		}
	}
	return room
}

func (s *Index) usedAtFloor(quota *Object, key string) float64 {
	if _, known := s.used[quotaKey{quota, key}]; !known {
		used := 0.0
		for _, w := range s.release.pods.all(quota.Namespace, "") {
			used += s.chargeAtFloor(w, quota, key)
		}
		s.used[quotaKey{quota, key}] = used
	}
	return s.used[quotaKey{quota, key}]
}

func (s *Index) chargeAtFloor(w *Workload, quota *Object, key string) float64 {
	if !w.inScope(quota) {
		return 0
	}
	each, _ := w.charge(key)
	return each * float64(s.Floor(w))
}

// charge returns what one pod takes of a quota's entry. A quota on cpu or
// memory refuses a pod unless all of its containers state it; lacking names one that does not.
func (w *Workload) charge(key string) (each float64, lacking string) {
	if key == "pods" || key == "count/pods" {
		return 1, ""
	}
	prefix, name, qualified := strings.Cut(key, ".")
	requirement := Requirement(prefix)
	if !qualified {
		requirement = Requests
		name = key
	}
	isRequestOrLimit := requirement == Requests || requirement == Limits
	if !isRequestOrLimit || !isCPUOrMemory(name) {
		return 0, ""
	}
	resources := w.Resources(name)
	for _, c := range w.Containers() {
		if _, stated := resources.inForce(c, requirement); !stated && !w.hasPodLevelBlock() {
			return 0, "container " + c.Name
		}
	}
	amount := resources.effective(requirement)
	return amount.AsApproximateFloat64(), ""
}

// inScope reports whether a quota applies to w's pods. An unknown scope does not, since a false alarm costs
// more than a miss.
func (w *Workload) inScope(quota *Object) bool {
	for _, scope := range quota.Get("spec", "scopes").Items() {
		if !w.hasScope(scope.Str()) {
			return false
		}
	}
	for _, term := range quota.Get("spec", "scopeSelector", "matchExpressions").Items() {
		if !w.matchesScopeTerm(term) {
			return false
		}
	}
	return true
}

func (w *Workload) matchesScopeTerm(term manifest.Value) bool {
	class := w.priorityClass()
	isListed := slices.ContainsFunc(term.Get("values").Items(), func(v manifest.Value) bool {
		return class != "" && v.Text() == class
	})
	switch term.Get("operator").Str() {
	case "Exists":
		return w.hasScope(term.Get("scopeName").Str())
	case "DoesNotExist":
		return class == ""
	case "In":
		return isListed
	case "NotIn":
		return !isListed
	}
	return false
}

func (w *Workload) hasScope(scope string) bool {
	terminating := w.Pod().Get("spec", "activeDeadlineSeconds").IsSet()
	switch scope {
	case "BestEffort":
		return w.isBestEffort()
	case "NotBestEffort":
		return !w.isBestEffort()
	case "Terminating":
		return terminating
	case "NotTerminating":
		return !terminating
	}
	return scope == "PriorityClass" && w.priorityClass() != ""
}

func (w *Workload) priorityClass() string { return w.Pod().Get("spec", "priorityClassName").Str() }

func (w *Workload) isBestEffort() bool {
	for _, name := range []string{CPU, Memory} {
		for _, requirement := range []Requirement{Requests, Limits} {
			if amount := w.Resources(name).effective(requirement); !amount.IsZero() {
				return false
			}
		}
	}
	return true
}

// NewShortage names a quota that admits fewer of w's pods than it did before the edits, and fewer than may be
// running. It returns "" if there is none.
func (s *Index) NewShortage(w, before *Workload) string {
	if room := s.Room(w); room.Pods < min(s.RoomAs(w, before).Pods, s.mostPods(w, before)) {
		return room.Reason
	}
	return ""
}

// mostPods returns how many pods a workload may be running with the template that it had before.
func (s *Index) mostPods(w, before *Workload) int64 {
	count, _ := before.Replicas().Int()
	for _, a := range s.Autoscalers(w) {
		_, most := a.Bounds()
		couldScale := slices.ContainsFunc(a.Metrics(), func(m Metric) bool { return !before.LacksRequest(m) })
		if couldScale || count > most.Count {
			count = most.Count
		}
	}
	return max(count, s.Floor(w), 1)
}
