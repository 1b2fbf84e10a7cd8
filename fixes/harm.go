package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// This file holds the ways in which a repair can leave a release worse off. Each
// is asked at the very end, because a later repair may remove the cause.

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

// harmOfNarrowing is for scaling on one container, which pod-level resources do not serve.
func (s *subject) harmOfNarrowing() finding.Harm {
	a := s.Autoscaler
	if _, isBlocked := blocked(s.pass.survey(), a, ""); isBlocked {
		return nil
	}
	return func(repaired *scaling.Survey) finding.Text {
		m, isBlocked := blocked(repaired, a, "")
		if !isBlocked {
			return finding.Text{}
		}
		return finding.Textf("that container has no %s request of its own, so a metric that works would stop. With %s it makes the repair.",
			m.Name, finding.Requests.As(m.Name+"=<amount>"))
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
	stated, _ := w.Replicas().Int()
	running := min(p.survey().Room(w).Pods, max(p.survey().Floor(w), stated, 1))
	return func(repaired *scaling.Survey) finding.Text {
		room := repaired.Room(w)
		if room.Pods >= running {
			return finding.Text{}
		}
		return finding.Textf("pods would be refused, because %s. Raise the quota, or state resources that fit it with %s.", room.Reason, finding.Overlay)
	}
}
