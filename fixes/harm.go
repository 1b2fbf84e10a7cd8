package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// This file holds the ways in which a repair can leave a release worse off. They are checked
// by the most lenient host: Helm 3 drops an unknown field, and the autoscaler works without it.
// Each is asked at the very end, because a later repair may remove the cause.

// firstBlocked returns the first of some metrics that lacks a request.
func firstBlocked(index *scaling.Index, a *scaling.Autoscaler, metrics []scaling.Metric) (scaling.Metric, bool) {
	for _, m := range metrics {
		if index.Blocker(a, m) != nil {
			return m, true
		}
	}
	return scaling.Metric{}, false
}

// harmOfPercentage checks the repair that makes an amount a utilization. Only too many cores
// are harmless as they are: too few bytes pin the workload at its maximum, and
// a percent sign is refused.
func (s *subject) harmOfPercentage(m scaling.Metric) finding.Harm {
	if m.Name != scaling.CPU || hasPercentSign(m.TargetValue) || s.lacksWebhookRequest(m) {
		return nil
	}
	return s.harmOfNewMetric(m.Name)
}

// harmOfNewMetric checks a repair that adds a Utilization metric. One that
// cannot be computed keeps all the others from scaling down.
func (s *subject) harmOfNewMetric(resource string) finding.Harm {
	a := s.Autoscaler
	return func(repaired *scaling.Index) finding.Text {
		added := slices.IndexFunc(a.Metrics(), func(m scaling.Metric) bool {
			return m.Name == resource && repaired.Blocker(a, m) != nil
		})
		if added < 0 {
			return finding.Text{}
		}
		working := slices.IndexFunc(a.Metrics(), func(m scaling.Metric) bool {
			return m.Type != "" && repaired.Blocker(a, m) == nil && !s.misnames(m)
		})
		if working < 0 {
			return finding.Text{}
		}
		return finding.Textf("%s has no %s request, and a metric that cannot be computed would keep the one on %s "+
			"from scaling down. With %s it makes the repair.",
			repaired.Blocker(a, a.Metrics()[added]), resource, a.Metrics()[working].Name,
			finding.Requests.As(resource+"=<amount>"))
	}
}

// harmOfReplacing checks a repair that puts other metrics in the place of the present ones.
func (s *subject) harmOfReplacing(present []scaling.Metric) finding.Harm {
	a := s.Autoscaler
	return func(repaired *scaling.Index) finding.Text {
		m, isBlocked := firstBlocked(repaired, a, a.Metrics())
		if _, wasBlocked := firstBlocked(repaired, a, present); !isBlocked || wasBlocked {
			return finding.Text{}
		}
		return finding.Textf(
			"%s has no %s request for the new metric, where the present ones work. With %s it makes the repair.",
			repaired.Blocker(a, m), m.Name, finding.Requests.As(m.Name+"=<amount>"))
	}
}

// harmsOfHeeding check a repair after which Kubernetes reads a field that Helm 3 drops today.
func (s *subject) harmsOfHeeding(field manifest.Value) []finding.Harm {
	a, c, path := s.Autoscaler, s.pass.Checker, field.Path()
	ofErrors := func(*scaling.Index) finding.Text {
		for _, f := range c.log.Of(a) {
			at := f.At.Path()
			isInField := f.Object == a.Object && len(at) > len(path) && at.Within(path) && f.Refusal != finding.IfStrict
			isFatal := f.Refusal == finding.Certain || isInField && f.Severity == finding.Error
			if isFatal && !f.Fixed && !f.Advisory {
				return finding.Textf("with %s in force, %s", path, f.Problem)
			}
		}
		return finding.Text{}
	}
	// Without the field the autoscaler may have been refused, or had no target.
	harms := []finding.Harm{func(repaired *scaling.Index) finding.Text { return c.activeRival(repaired, a) }, ofErrors}
	if slices.Equal(path, s.MetricList().Path()) && !s.IsKEDA() {
		harms = append(harms, s.harmOfReplacing([]scaling.Metric{s.DefaultMetric()}))
	}
	return harms
}

// harmOfActivating checks every edit of an autoscaler. One that did nothing as it came
// must not start to work beside another that does.
func (c *Checker) harmOfActivating(a *scaling.Autoscaler) finding.Harm {
	return func(repaired *scaling.Index) finding.Text {
		if !c.cameInactive(a) {
			return finding.Text{}
		}
		return c.activeRival(repaired, a)
	}
}

func (c *Checker) cameInactive(a *scaling.Autoscaler) bool {
	return slices.ContainsFunc(c.log.Of(a), func(f *finding.Finding) bool { return f.Inactive })
}

func (c *Checker) activeRival(repaired *scaling.Index, a *scaling.Autoscaler) finding.Text {
	for _, rival := range repaired.Rivals(a) {
		if !c.cameInactive(rival) {
			return finding.Textf("%s measures the same pods, and Kubernetes would stop both. Keep one of them.",
				rival.Object)
		}
	}
	return finding.Text{}
}

// harmOfResources checks new requests or limits against quotas. A first request makes a pod
// Burstable, which can bring it under a quota that it was not under.
func (p *pass) harmOfResources(w *scaling.Workload) finding.Harm {
	if !p.release.HasQuotas() {
		return nil
	}
	return func(repaired *scaling.Index) finding.Text {
		if shortage := repaired.NewShortage(w, w.AsItCame()); shortage != "" {
			return finding.Textf("pods would be refused, because %s. Raise the quota, or state resources that "+
				"fit it with %s.", shortage, finding.Overlay)
		}
		return finding.Text{}
	}
}

// harmOfAdmission checks requests against limits and LimitRanges after they are made.
func harmOfAdmission(w *scaling.Workload) finding.Harm {
	return func(*scaling.Index) finding.Text {
		if refusal := w.NewRefusal(w.AsItCame()); refusal != "" {
			return finding.Textf("%s.", refusal)
		}
		return finding.Text{}
	}
}
