package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// This file holds the ways in which a repair can leave a release worse off. The checks assume Helm 3, the most lenient
// client: it drops an unknown field, and the autoscaler works without that field. Each check runs after all repairs,
// because a later repair may remove the cause.

// firstBlocked returns the first of some metrics that lacks a request.
func firstBlocked(index *scaling.Index, a *scaling.Autoscaler, metrics []scaling.Metric) (scaling.Metric, bool) {
	for _, m := range metrics {
		if index.Blocker(a, m) != nil {
			return m, true
		}
	}
	return scaling.Metric{}, false
}

// harmOfPercentage checks the repair that turns an amount into a utilization.
func (s *subject) harmOfPercentage(m scaling.Metric) finding.Harm {
	// The repair can do harm only if the autoscaler works without it. A cpu target that is read as cores is merely
	// never reached, but a memory target that is read as bytes pins the workload at its maximum.
	isRefused := hasPercentSign(m.TargetValue) || s.lacksWebhookRequest(m)
	if m.Name != scaling.CPU || isRefused {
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
			if m.Type == "" || s.misnames(m) {
				return false
			}
			return repaired.Blocker(a, m) == nil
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

// harmsOfEnabling returns the checks of a repair after which Kubernetes reads a field that Helm 3 drops today.
func (s *subject) harmsOfEnabling(field manifest.Value) []finding.Harm {
	a := s.Autoscaler
	c := s.pass.Checker
	path := field.Path()
	ofErrors := func(*scaling.Index) finding.Text {
		for _, f := range c.log.Of(a) {
			if f.Fixed || f.Advisory {
				continue
			}
			if f.Refusal == finding.Certain || isErrorBelow(f, a.Object, path) {
				return finding.Textf("with %s in force, %s", path, f.Problem)
			}
		}
		return finding.Text{}
	}
	// Without the field the autoscaler may have been refused, or had no target, so it may gain a rival now.
	ofRival := func(repaired *scaling.Index) finding.Text { return c.activeRival(repaired, a) }
	harms := []finding.Harm{ofRival, ofErrors}
	if slices.Equal(path, s.MetricList().Path()) && !s.IsKEDA() {
		harms = append(harms, s.harmOfReplacing([]scaling.Metric{s.DefaultMetric()}))
	}
	return harms
}

// isErrorBelow reports whether a finding is an error in a field below path, other than one that Helm 3 would drop.
func isErrorBelow(f *finding.Finding, object *scaling.Object, path manifest.Path) bool {
	if f.Severity != finding.Error || f.Refusal == finding.IfStrict {
		return false
	}
	at := f.At.Path()
	isBelow := len(at) > len(path) && at.Within(path)
	return f.Object == object && isBelow
}

// harmOfActivating checks every edit of an autoscaler. If it did not work before the repairs, it must not start to
// work beside another autoscaler that does.
func (c *Checker) harmOfActivating(a *scaling.Autoscaler) finding.Harm {
	return func(repaired *scaling.Index) finding.Text {
		if !c.wasInactive(a) {
			return finding.Text{}
		}
		return c.activeRival(repaired, a)
	}
}

func (c *Checker) wasInactive(a *scaling.Autoscaler) bool {
	return slices.ContainsFunc(c.log.Of(a), func(f *finding.Finding) bool { return f.Inactive })
}

func (c *Checker) activeRival(repaired *scaling.Index, a *scaling.Autoscaler) finding.Text {
	for _, rival := range repaired.Rivals(a) {
		if !c.wasInactive(rival) {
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
		if shortage := repaired.NewShortage(w, w.BeforeEdits()); shortage != "" {
			return finding.Textf("pods would be refused, because %s. Raise the quota, or state resources that "+
				"fit it with %s.", shortage, finding.Overlay)
		}
		return finding.Text{}
	}
}

// harmOfAdmission checks requests against limits and LimitRanges after they are made.
func harmOfAdmission(w *scaling.Workload) finding.Harm {
	return func(*scaling.Index) finding.Text {
		if refusal := w.NewRefusal(w.BeforeEdits()); refusal != "" {
			return finding.Textf("%s.", refusal)
		}
		return finding.Text{}
	}
}
