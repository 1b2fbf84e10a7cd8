package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// holdBack reports whether a count must stay, and then says why in f.
//
// Dropping a count can cost pods. So can bringing it back to a release that
// already runs without it, and the filter cannot tell which release it has. So a
// count stays only for a cause that lasts. For a slip, which the next upgrade
// will mend, it goes; and where going would be paid for at once, the run stops.
func holdBack(s *subject, w *scaling.Workload, count int64, f *finding.Finding) bool {
	always := finding.DropReplicas.As(string(DropAlways))
	keep := func(why finding.Text, until string) bool {
		f.Advise("hpafix keeps it, because %s. It goes %s, or with %s.", why, until, always)
		return true
	}
	stop := func(why finding.Text, way finding.Text) bool {
		f.Severity, f.Stops = finding.Error, true
		f.Advise("hpafix stops, because %s. %s; or keep the count with %s.", why, way, finding.Skip.As("replicas"))
		return true
	}

	floor := s.pass.survey().Floor(w)
	_, paused := s.Pause()
	if !s.Lasts() && count != 1 {
		return keep(finding.Textf("%s is a hook that does not stay, so one pod would be left with nothing to scale it", s.Object), "once the autoscaler is no hook")
	}
	if s.pass.UnderHelm && count > 1 {
		if refusal := s.refusal(w); !refusal.IsZero() {
			return stop(finding.Textf("Helm would take the workload to one pod and then fail on %s", refusal), finding.Textf("Mend that, or use %s", always))
		}
	}
	if count > floor && !paused && s.Lasts() {
		why, until := s.standstill()
		if why = finding.Textf("%s, and would hold the workload at %s", why, pods(floor)); until == untilMended && s.pass.UnderHelm {
			return stop(why, finding.Textf("Mend that, or use %s", always))
		} else if until != "" {
			return keep(why, until)
		}
	}
	if w.Get("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled").Str() == "Delete" && !s.pass.Adopts {
		return stop(finding.Textf("with whenScaled: Delete, a moment at one pod deletes the volumes of the others"),
			finding.Textf("Run %s on a running release, and use %s from then on", finding.Command("adopt"), always))
	}
	return false
}

const untilMended = "once that is mended"

// standstill says why the autoscaler computes no metric, and what would end that. until is "" if it may compute one.
func (s *subject) standstill() (why finding.Text, until string) {
	survey := s.pass.survey()
	if rivals := survey.Rivals(s.Autoscaler); len(rivals) > 0 {
		return finding.Textf("%s computes nothing while %s measures the same pods", s.Object, rivals[0].Object), "once only one of them does"
	}
	for _, m := range s.Metrics() {
		switch blocker := survey.Blocker(s.Autoscaler, m); {
		case blocker != nil, s.lacksWebhookRequest(m):
			why, until = finding.Textf("%s computes no metric without a %s request", s.Object, m.Name), "once the request is there"
		case !s.misnames(m):
			return finding.Text{}, ""
		case until == "":
			why, until = finding.Textf("%s names a resource or container that the pods do not have", s.Object), untilMended
		}
	}
	// The request may be missing only because a slip has left the HPA on its default metric.
	if len(s.pass.reconsider(s.Autoscaler, func(s *subject) { mover{s, map[placeKey]bool{}}.checkAutoscaler() })) > 0 && until != "" {
		return finding.Textf("%s has an unknown field and computes no metric", s.Object), untilMended
	}
	return why, until
}

// misnames reports whether a metric is on a resource or container that is never measured.
func (s *subject) misnames(m scaling.Metric) bool {
	return m.Type.OnResource() && (!m.Measured() || m.Container != "" && s.pods() != nil && !runsContainer(s.pods(), m.Container))
}

// refusal names an autoscaler of w that is certain to be refused, with the cause.
func (s *subject) refusal(w *scaling.Workload) finding.Text {
	for _, a := range s.pass.survey().Autoscalers(w) {
		if a.Outside {
			continue
		}
		findings := s.pass.reconsider(a, checkAPIVersion, checkFieldTypes, checkAverageValues, checkBounds, checkScaledObject)
		if i := slices.IndexFunc(findings, func(f *finding.Finding) bool { return f.Refused }); i >= 0 {
			return finding.Textf("%s, for its %s", a.Object, findings[i].At.Path())
		}
		if slices.ContainsFunc(a.Metrics(), s.pass.subject(a).lacksWebhookRequest) {
			return finding.Textf("%s, which KEDA refuses without a request", a.Object)
		}
	}
	return finding.Text{}
}

// reconsider runs other rules' checks again, skipped ones too, now that their repairs are made.
func (p *pass) reconsider(a *scaling.Autoscaler, checks ...func(*subject)) []*finding.Finding {
	scratch := &pass{Checker: p.Checker, surveyed: p.survey()}
	s := scratch.subject(a)
	for _, check := range checks {
		check(s)
	}
	return scratch.findings
}
