package scaling

import (
	"fmt"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

const defaultGraceSeconds = 30

// The first minor versions of Kubernetes that accept a sleep action, and a sleep of 0 seconds, without a feature gate.
const (
	sleepFrom     = 30
	zeroSleepFrom = 33
)

// Handlers are the keys of a container's lifecycle that hold an action.
var Handlers = []string{"postStart", "preStop"}

// GracePeriod returns the pod's terminationGracePeriodSeconds.
func (w *Workload) GracePeriod() manifest.Value {
	return w.Pod().Get("spec", "terminationGracePeriodSeconds")
}

// RollingUpdate returns a Deployment's strategy.rollingUpdate.
func (w *Workload) RollingUpdate() manifest.Value { return w.Get("spec", "strategy", "rollingUpdate") }

// Rolls reports whether the workload is a Deployment that replaces its pods a few at a time.
func (w *Workload) Rolls() bool {
	return w.Kind == kindDeployment && w.Get("spec", "strategy", "type").Str() != "Recreate"
}

// A Conflict is a reason for which the API server refuses a workload whose fields are each valid.
type Conflict struct {
	Problem, Advice string
	// Fields are those that conflict. The first is the one that the API server names.
	Fields []manifest.Value
}

// LifecycleConflicts checks the handlers, the grace period and the rolling update.
func (w *Workload) LifecycleConflicts() []Conflict {
	return w.LifecycleConflictsWith(func(field manifest.Value) manifest.Value { return field })
}

// LifecycleConflictsWith checks values before they are set. read returns what a field of the workload is to hold.
func (w *Workload) LifecycleConflictsWith(read func(manifest.Value) manifest.Value) (conflicts []Conflict) {
	for _, c := range w.Containers() {
		for _, name := range Handlers {
			handler := read(c.Get("lifecycle", name))
			conflicts = append(conflicts, w.handlerConflicts(c, handler, read(w.GracePeriod()))...)
		}
	}
	surge := read(w.RollingUpdate().Get("maxSurge"))
	unavailable := read(w.RollingUpdate().Get("maxUnavailable"))
	if isZeroPods(surge) && isZeroPods(unavailable) {
		conflicts = append(conflicts, Conflict{
			"maxSurge and maxUnavailable are both 0", "Raise one of them.", []manifest.Value{unavailable, surge},
		})
	}
	return conflicts
}

func (w *Workload) handlerConflicts(c Container, handler, grace manifest.Value) (conflicts []Conflict) {
	add := func(advice, format string, args ...any) {
		problem := fmt.Sprintf("the %s of container %s ", handler.Key(), c.Name) + fmt.Sprintf(format, args...)
		conflicts = append(conflicts, Conflict{problem, advice, []manifest.Value{handler, grace}})
	}
	if handler.IsSet() && !c.Counted {
		add("Remove it.", "is on an init container without restartPolicy: Always")
	}
	sleep, sleeps := handler.Get("sleep", "seconds").Int()
	if !sleeps {
		return conflicts
	}
	limit, isStated := grace.Int()
	if !isStated {
		limit = defaultGraceSeconds
	}
	if sleep > limit {
		add("Raise terminationGracePeriodSeconds, or shorten the sleep.",
			"sleeps for %d seconds, longer than the grace period of %d", sleep, limit)
	}
	needed := sleepFrom
	if sleep == 0 {
		needed = zeroSleepFrom
	}
	if version := w.release.Version; version.Minor < needed {
		add(fmt.Sprintf(`Write exec: {command: [sleep, "%d"]}, if the image has that program.`, sleep),
			"has a sleep action that is too new for %s", version)
	}
	return conflicts
}

// isZeroPods is true of 0 and 0%, and not of a missing value, which means 25%.
func isZeroPods(v manifest.Value) bool {
	digits := strings.TrimSuffix(v.Text(), "%")
	return digits != "" && strings.Trim(digits, "0") == ""
}
