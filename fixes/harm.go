package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// This file holds the ways in which a repair can leave a release worse off. Each
// is asked at the very end, because a later repair may remove the cause.

// either gives the reason of the first harm that has one. Either may be nil.
func either(first, second finding.Harm) finding.Harm {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return func(repaired *scaling.Survey) finding.Text {
		if reason := first(repaired); !reason.IsZero() {
			return reason
		}
		return second(repaired)
	}
}

// blocked returns a metric of a, on a resource, that lacks a request. "" stands for any resource.
func blocked(survey *scaling.Survey, a *scaling.Autoscaler, resource string) (scaling.Metric, bool) {
	for _, m := range a.Metrics() {
		if (resource == "" || m.Name == resource) && survey.Blocker(a, m) != nil {
			return m, true
		}
	}
	return scaling.Metric{}, false
}

// harmOfPercentage is for making an amount a utilization. Only too many cores
// are harmless as they are: too few bytes pin the workload at its maximum, and
// a percent sign is refused.
func (s *subject) harmOfPercentage(m scaling.Metric) finding.Harm {
	if m.Name != scaling.CPU || hasPercentSign(m.TargetValue) || s.IsKEDA() && s.lacksWebhookRequest(m) {
		return nil
	}
	return s.harmOfNewMetric(m.Name)
}

// harmOfNewMetric is for a repair that brings a Utilization metric to life. One
// that cannot be computed keeps all the others from scaling down.
func (s *subject) harmOfNewMetric(resource string) finding.Harm {
	a := s.Autoscaler
	return func(repaired *scaling.Survey) finding.Text {
		m, isBlocked := blocked(repaired, a, resource)
		working := slices.IndexFunc(a.Metrics(), func(m scaling.Metric) bool { return m.Type != "" && repaired.Blocker(a, m) == nil })
		if !isBlocked || working < 0 {
			return finding.Text{}
		}
		return finding.Textf("%s has no %s request, and a metric that cannot be computed would keep the one on %s from scaling down. With %s it makes the repair.",
			repaired.Blocker(a, m), m.Name, a.Metrics()[working].Name, finding.Requests.As(m.Name+"=<amount>"))
	}
}

// harmOfOtherMetrics is for a repair that replaces what the autoscaler measures,
// as with one container, which pod-level resources do not serve.
func (s *subject) harmOfOtherMetrics() finding.Harm {
	a := s.Autoscaler
	if _, isBlocked := blocked(s.pass.survey(), a, ""); isBlocked {
		return nil
	}
	return func(repaired *scaling.Survey) finding.Text {
		m, isBlocked := blocked(repaired, a, "")
		if !isBlocked {
			return finding.Text{}
		}
		return finding.Textf("%s has no %s request for the new metric, where the present ones work. With %s it makes the repair.",
			repaired.Blocker(a, m), m.Name, finding.Requests.As(m.Name+"=<amount>"))
	}
}

// harmOfWaking is for bringing an autoscaler to life that was refused, or had no
// target. Its pods may have one that works.
func (c *Checker) harmOfWaking(a *scaling.Autoscaler) finding.Harm {
	c.dead[a] = true
	return func(repaired *scaling.Survey) finding.Text {
		for _, rival := range repaired.Rivals(a) {
			if !c.dead[rival] {
				return finding.Textf("%s measures the same pods, and Kubernetes would stop both. Keep one of them.", rival.Object)
			}
		}
		return finding.Text{}
	}
}

// harmOfResources is for new requests or limits. A first request makes a pod
// Burstable, which can bring it under a quota that it was not under.
func (p *pass) harmOfResources(w *scaling.Workload) finding.Harm {
	if !p.release.HasQuotas() {
		return nil
	}
	running := min(p.survey().Room(w).Pods, mostPods(p.survey(), w))
	return func(repaired *scaling.Survey) finding.Text {
		room := repaired.Room(w)
		if room.Pods >= running {
			return finding.Text{}
		}
		return finding.Textf("pods would be refused, because %s. Raise the quota, or state resources that fit it with %s.", room.Reason, finding.Overlay)
	}
}

// harmOfMovedRequests adds the objections that a new request is checked for before it is made.
func (p *pass) harmOfMovedRequests(w *scaling.Workload) finding.Harm {
	wasAdmitted := w.Refusal() == ""
	ofAdmission := func(*scaling.Survey) finding.Text {
		if refusal := w.Refusal(); refusal != "" && wasAdmitted {
			return finding.Textf("%s.", refusal)
		}
		return finding.Text{}
	}
	return either(ofAdmission, p.harmOfResources(w))
}

// mostPods returns how many pods a workload may be running as it is.
func mostPods(survey *scaling.Survey, w *scaling.Workload) int64 {
	stated, _ := w.Replicas().Int()
	count := max(survey.Floor(w), stated, 1)
	for _, a := range survey.Autoscalers(w) {
		if _, most := a.Bounds(); slices.ContainsFunc(a.Metrics(), func(m scaling.Metric) bool { return survey.Blocker(a, m) == nil }) {
			count = max(count, most.Count)
		}
	}
	return count
}
