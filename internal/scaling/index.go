package scaling

import "slices"

// An Index answers the questions that take the whole release to answer. It
// keeps what it works out, so it is true only until the next edit.
type Index struct {
	release  *Release
	scaledBy map[*Workload][]*Autoscaler
	rivals   map[*Selection][]*Autoscaler
	blockers map[Measurement]*Workload
	used     map[quotaKey]float64
}

// Index returns a new index of the release as it now is.
func (r *Release) Index() *Index {
	s := &Index{
		release: r, scaledBy: map[*Workload][]*Autoscaler{}, blockers: map[Measurement]*Workload{},
		used: map[quotaKey]float64{},
	}
	for _, a := range r.Autoscalers {
		if w := a.Target().Workload; w != nil && a.Lasts() {
			s.scaledBy[w] = append(s.scaledBy[w], a)
		}
	}
	return s
}

// Autoscalers returns the lasting autoscalers of a workload.
func (s *Index) Autoscalers(w *Workload) []*Autoscaler { return s.scaledBy[w] }

// Floor returns the fewest pods that a workload has while it has any. Even
// autoscalers that compute nothing hold their minimum.
func (s *Index) Floor(w *Workload) int64 {
	if !w.LongRunning() || w.Parked() {
		return 0
	}
	if count, stated := w.Replicas().Int(); stated && len(s.scaledBy[w]) == 0 {
		return count
	}
	return s.AutoscalersMinimum(w)
}

// AutoscalersMinimum returns the highest minimum among a workload's autoscalers, and at least 1.
func (s *Index) AutoscalersMinimum(w *Workload) int64 {
	minimum := int64(1)
	for _, a := range s.scaledBy[w] {
		least, _ := a.Bounds()
		minimum = max(minimum, least.Count)
	}
	return minimum
}

// IsRivalOf reports whether the two are different HPAs in the cluster. The same
// object stated twice is one, and so is an HPA that a ScaledObject takes over.
func (a *Autoscaler) IsRivalOf(other *Autoscaler) bool {
	if a.hasKindAndNameOf(other.Object) {
		return false
	}
	return !a.takesOver(other) && !other.takesOver(a)
}

// Rivals returns a few other lasting autoscalers that measure some of a's pods.
// Kubernetes stops all of them as ambiguous.
func (s *Index) Rivals(a *Autoscaler) (rivals []*Autoscaler) {
	w := a.Target().Workload
	if w == nil || !a.Lasts() {
		return nil
	}
	if s.rivals == nil {
		s.findRivals()
	}
	ofSameTarget := s.scaledBy[w][:min(len(s.scaledBy[w]), rivalsKept)]
	for _, other := range slices.Concat(ofSameTarget, s.rivals[w.Selection()]) {
		if a.IsRivalOf(other) {
			rivals = append(rivals, other)
		}
	}
	return rivals
}

// rivalsKept bounds each list of possible rivals. It is enough to leave a real rival in the list, beside the
// autoscaler in question and the HPA that it takes over.
const rivalsKept = 4

// appendRivals adds the autoscalers that are not yet known, up to rivalsKept in all.
func appendRivals(known, more []*Autoscaler) []*Autoscaler {
	for _, a := range more {
		if len(known) >= rivalsKept {
			break
		}
		if !slices.ContainsFunc(known, func(k *Autoscaler) bool { return k.hasKindAndNameOf(a.Object) }) {
			known = append(known, a)
		}
	}
	return known
}

// findRivals notes, for each selector, a few of the autoscalers that watch any of its pods.
func (s *Index) findRivals() {
	var selections []*Selection
	users := map[*Selection][]*Autoscaler{}
	for _, w := range s.release.Workloads {
		if len(s.scaledBy[w]) > 0 && !w.Parked() {
			if users[w.Selection()] == nil {
				selections = append(selections, w.Selection())
			}
			users[w.Selection()] = appendRivals(users[w.Selection()], s.scaledBy[w])
		}
	}
	watchers := map[*Workload][]*Autoscaler{}
	for _, selection := range selections {
		for _, w := range selection.Workloads {
			if w.keepsPods() {
				watchers[w] = appendRivals(watchers[w], users[selection])
			}
		}
	}
	s.rivals = map[*Selection][]*Autoscaler{}
	for _, selection := range selections {
		for _, w := range selection.Workloads {
			s.rivals[selection] = appendRivals(s.rivals[selection], watchers[w])
		}
	}
}

// keepsPods reports whether the workload's pods are a lasting part of the
// release. A Job's pods stay after it has finished, unless it sets ttlSecondsAfterFinished.
func (w *Workload) keepsPods() bool {
	if w.Suspended() {
		return false
	}
	if w.LongRunning() {
		return !w.Parked()
	}
	return !w.IsHook() && !w.jobSpec().Get("ttlSecondsAfterFinished").IsSet()
}

// A Measurement is one resource of the pods that a selector matches.
type Measurement struct {
	Selection           *Selection
	Resource, Container string
}

// Blocker returns a workload whose lasting pods lack the request that a's
// metric divides by, or nil. Hook pods and injected sidecars are not considered.
func (s *Index) Blocker(a *Autoscaler, m Metric) *Workload {
	w := a.Target().Workload
	hasTemplate := w != nil && w.Template != nil
	if !hasTemplate || !m.NeedsRequest() {
		return nil
	}
	if w.LacksRequest(m) {
		return w
	}
	key := Measurement{w.Selection(), m.Name, m.Container}
	if _, known := s.blockers[key]; !known {
		s.blockers[key] = nil
		for _, other := range key.Selection.Workloads {
			if other.keepsPods() && len(other.Resources(m.Name).Gaps(m.Container)) > 0 {
				s.blockers[key] = other
				break
			}
		}
	}
	return s.blockers[key]
}
