package controller

import (
	"slices"
	"time"
)

// Startup is how long a new pod takes.
type Startup struct {
	// Ready is the time from a pod's creation until it takes load.
	Ready time.Duration
	// Settle is how much longer the controller ignores its cpu: one whole measurement must follow its readiness.
	Settle time.Duration
}

// cpuInitialization is the age from which the controller reads a ready pod's cpu, however lately it became ready.
const cpuInitialization = 5 * time.Minute

// A workload follows its count at once, with pods that take time to start.
type workload struct {
	// ready and settled are the ages at which a pod becomes so.
	ready, settled time.Duration
	count          int64
	// starting has the pods that are not yet ready and settled, by the time of their creation, oldest first.
	starting []podsAtTime
	pods     Pods
}

func newWorkload(startup Startup, count int64) workload {
	settled := min(startup.Ready+startup.Settle, cpuInitialization)
	return workload{ready: startup.Ready, settled: max(settled, startup.Ready), count: count}
}

// podsAt returns the state of the pods at a time, which must not be earlier than the last one.
func (w *workload) podsAt(now time.Duration) *Pods {
	for len(w.starting) > 0 && now-w.starting[0].at >= w.settled {
		w.starting = slices.Delete(w.starting, 0, 1)
	}
	pods := &w.pods
	*pods = Pods{Ready: w.count}
	for _, created := range w.starting {
		pods.Ready -= created.pods
		if now-created.at >= w.ready {
			pods.Settling += created.pods
		} else {
			pods.Unready += created.pods
		}
	}
	return pods
}

// scale sets the count. As a ReplicaSet does, it removes the newest pods first.
func (w *workload) scale(now time.Duration, count int64) {
	surplus := w.count - count
	w.count = count
	if surplus < 0 {
		w.starting = append(w.starting, podsAtTime{now, -surplus})
		return
	}
	for i := len(w.starting) - 1; i >= 0; i-- {
		removed := min(surplus, w.starting[i].pods)
		w.starting[i].pods -= removed
		surplus -= removed
	}
}
