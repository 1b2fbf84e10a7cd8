package controller

import "time"

// Startup is how long a new pod takes.
type Startup struct {
	// Ready is the time from a pod's creation until it takes load.
	Ready time.Duration
	// Settle is how much longer the controller ignores its cpu: one whole measurement must follow its readiness.
	Settle time.Duration
}

// A workload follows its count at once, with pods that take time to start.
type workload struct {
	startup Startup
	count   int64
	// starting has the pods that are not yet ready and settled, by the time of their creation, oldest first.
	starting []timed
}

// podsAt returns the state of the pods at a time, which must not be earlier than the last one.
func (w *workload) podsAt(now time.Duration) Pods {
	for len(w.starting) > 0 && now-w.starting[0].at >= w.startup.Ready+w.startup.Settle {
		w.starting = w.starting[1:]
	}
	pods := Pods{Ready: w.count}
	for _, created := range w.starting {
		pods.Ready -= created.pods
		if now-created.at >= w.startup.Ready {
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
		w.starting = append(w.starting, timed{now, -surplus})
		return
	}
	for i := len(w.starting) - 1; i >= 0; i-- {
		removed := min(surplus, w.starting[i].pods)
		w.starting[i].pods -= removed
		surplus -= removed
	}
}
