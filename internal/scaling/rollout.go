package scaling

import (
	"slices"

	"github.com/hpafix/hpafix/internal/manifest"
)

// This file reads from a running workload's status whether its pods are still changing.

// IsRollingOut reports whether a running workload is replacing its pods, and will be done by itself.
func (w *Workload) IsRollingOut() bool {
	if w.isRolloutHalted() {
		return false
	}
	count := func(v manifest.Value) int64 { return bound(v, 0).Count }
	observed := w.Get("status", "observedGeneration")
	if observed.IsSet() && count(observed) < count(w.Get("metadata", "generation")) {
		return true
	}
	pods := count(w.Get("status", "replicas"))
	updated := w.Get("status", "updatedReplicas")
	hasOldPods := updated.IsSet() && count(updated) < pods
	hasExtraPods := w.Replicas().IsSet() && pods > count(w.Replicas())
	return hasOldPods || hasExtraPods
}

// isRolloutHalted reports whether a rollout would wait for a person, or has passed its deadline.
func (w *Workload) isRolloutHalted() bool {
	strategy := w.Get("spec", "updateStrategy")
	isHeld := strategy.Get("type").Str() == "OnDelete" || bound(strategy.Get("rollingUpdate", "partition"), 0).Count > 0
	isPaused := w.Get("spec", "paused").Any() == true || w.Get("status", "pauseConditions").Len() > 0
	if isHeld || isPaused {
		return true
	}
	return w.Condition("Progressing").Status == "False"
}

// IsSettling reports whether a running workload rolls out, or has a pod that is too new to have a reading.
func (w *Workload) IsSettling() bool {
	return w.IsRollingOut() || slices.ContainsFunc(w.Pods(), func(pod *Workload) bool {
		ready := pod.Condition("Ready")
		isNewlyReady := ready.Status == "True" && Age(ready.Get("lastTransitionTime")) < 2*Grace
		return pod.Age() < 2*Grace || isNewlyReady
	})
}

// WaitingReason returns why a container of a pod keeps failing to run, such as CrashLoopBackOff, or "".
func (w *Workload) WaitingReason() string {
	for _, c := range w.Get("status", "containerStatuses").Items() {
		reason := c.Get("state", "waiting", "reason").Str()
		isStarting := reason == "ContainerCreating" || reason == "PodInitializing"
		if reason != "" && !isStarting {
			return reason
		}
	}
	return ""
}
