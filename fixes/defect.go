package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A defect is why an autoscaler does not follow the load. The zero value means that it works.
type defect struct {
	cause defectCause
	why   finding.Text
}

type defectCause int

// The causes, with the gravest last.
const (
	noDefect defectCause = iota
	missesWorkload
	misreadsTarget
	misnamesMetric
	lacksRequest
	hasRival
)

// Defects says why each autoscaler that does not work fails. One that works has no entry.
func (c *Checker) Defects() map[*scaling.Autoscaler]finding.Text {
	p := &pass{Checker: c}
	defects := map[*scaling.Autoscaler]finding.Text{}
	for _, a := range c.release.Autoscalers {
		// A paused ScaledObject holds the count where the user wants it, whatever its metrics.
		if _, paused := a.Pause(); paused {
			continue
		}
		if d := p.subject(a).defect(); d.cause != noDefect {
			defects[a] = d.why
		}
	}
	return defects
}

// defect is the one judge of whether an autoscaler works, as far as the manifests tell. The rule replicas asks it,
// and so does every command that checks a running release.
func (s *subject) defect() defect {
	if rivals := s.pass.index().Rivals(s.Autoscaler); len(rivals) > 0 {
		return defect{hasRival,
			finding.Textf("%s computes nothing while %s measures the same pods", s.Object, rivals[0].Object)}
	}
	if d := s.defectOfMetrics(); d.cause != noDefect {
		return d
	}
	// One such metric is enough, since the controller follows the metric that asks for the most pods.
	if slices.ContainsFunc(s.Metrics(), s.isAlwaysExceeded) {
		return defect{misreadsTarget,
			finding.Textf("%s reads its memory target as bytes, and goes straight to its maximum", s.Object)}
	}
	if target := s.Target(); target.Workload == nil || isGroupRemoved(target) {
		return defect{missesWorkload, finding.Textf("%s does not find %s by its scaleTargetRef", s.Object, target)}
	}
	return defect{}
}

// defectOfMetrics returns no defect if any metric can add pods, and otherwise the gravest defect of any metric.
func (s *subject) defectOfMetrics() defect {
	var gravest defect
	for _, m := range s.Metrics() {
		d := s.defectOf(m)
		if d.cause == noDefect {
			return d
		}
		if d.cause >= gravest.cause {
			gravest = d
		}
	}
	return gravest
}

func (s *subject) defectOf(m scaling.Metric) defect {
	switch {
	case s.pass.index().Blocker(s.Autoscaler, m) != nil, s.lacksWebhookRequest(m):
		return defect{lacksRequest, finding.Textf("%s computes no metric without a %s request", s.Object, m.Name)}
	case s.isNeverReached(m):
		return defect{misreadsTarget, finding.Textf("%s reads its cpu target as cores, and never scales up", s.Object)}
	case s.misnames(m):
		return defect{misnamesMetric,
			finding.Textf("%s names a resource or container that the pods do not have", s.Object)}
	}
	return defect{}
}

// isNeverReached reports whether a metric is a percentage of cpu that is still written as cores.
func (s *subject) isNeverReached(m scaling.Metric) bool {
	return m.Name == scaling.CPU && s.isMisreadPercentage(m)
}

// isAlwaysExceeded reports whether a metric is a percentage of memory that is still written as bytes.
func (s *subject) isAlwaysExceeded(m scaling.Metric) bool {
	return m.Name == scaling.Memory && s.isMisreadPercentage(m)
}

func (s *subject) isMisreadPercentage(m scaling.Metric) bool {
	isAmount := m.Type.OnResource() && m.TargetType == scaling.AverageValue
	return isAmount && s.isPercentAsAmount(m)
}

// misnames reports whether a metric is on a resource or container that is never measured.
func (s *subject) misnames(m scaling.Metric) bool {
	switch {
	case !m.Type.OnResource():
		return false
	case !m.IsCPUOrMemory():
		return true
	case m.Container == "" || s.pods() == nil:
		return false
	}
	return !runsContainer(s.pods(), m.Container)
}
