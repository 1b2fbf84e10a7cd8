package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

var apiVersion = Rule{
	Name:    "api-version",
	Summary: "Converts removed HPA versions and half-migrated fields to autoscaling/v2.",
	Symptom: "`no matches for kind \"HorizontalPodAutoscaler\" in version \"autoscaling/v2beta1\"`, " +
		"or `must specify a metric target type`. Under Helm 3, `kubectl get hpa` shows a target of 80% whatever " +
		"`targetCPUUtilizationPercentage` says.",
	Cause: "Kubernetes 1.25 removed `autoscaling/v2beta1` and 1.26 removed `v2beta2`. Many charts changed the " +
		"version and kept the old fields, which Helm 3 drops with a warning and Helm 4 and kubectl reject.",
	Repair: "Sets `autoscaling/v2` and converts each metric by its shape, whatever the version claims, " +
		"for all five metric types. `targetCPUUtilizationPercentage` under v2 becomes a metric. A misspelt `kind` " +
		"and an `apiVersion` that never existed are corrected.",
	Skips: "A valid `autoscaling/v1` stays. Below Kubernetes 1.23 the version stays. The HPA is left whole when " +
		"two statements of one target disagree, or when an `autoscaling.alpha.kubernetes.io` annotation holds fields " +
		"that v2 would ignore.",
	phase: finding.Normalise,
	run: func(p *pass) {
		eachAutoscaler(checkAPIVersion)(p)
		for _, kind := range scaling.Kinds(scaling.ScalesOtherwise) {
			reportUnserved(p, kind)
		}
	},
}

// reportUnserved reports objects of a kind whose API group has been replaced. It does not repair them, because their
// fields have changed too.
func reportUnserved(p *pass, kind *scaling.KindInfo) {
	for _, o := range p.release.OfKind(kind.Kind) {
		if o.Info == kind && kind.ReplacedBy != "" {
			p.report(finding.Error, o.Get("apiVersion"), "no current release serves %s, so it is rejected.",
				kind.APIVersion).
				Advise("Rewrite it for %s, whose fields differ.", kind.ReplacedBy)
		}
	}
}

const (
	v2ServedFrom  = 23
	v1WithMetrics = "autoscaling/v1 has no metrics or behavior, so they are rejected or ignored."
)

// removedIn gives the first minor version of Kubernetes without each API version.
var removedIn = map[string]int{"autoscaling/v2alpha1": 8, scaling.V2beta1: 25, scaling.V2beta2: 26}

func checkAPIVersion(s *subject) {
	if kind := s.Get("kind"); s.Object.Object.Kind() != s.Kind {
		s.refuse(kind, "kind is %s, which no cluster knows, so it is rejected.", show(kind)).
			Advise("Write %s.", s.Kind).By(kind.Set(s.Kind))
	}
	if s.IsKEDA() {
		field := s.Get("apiVersion")
		only := s.Info.APIVersion
		if s.APIVersion() != only && !s.IsHTTP() {
			s.refuse(field, "apiVersion is %s, which KEDA does not serve, so it is rejected.", show(field)).
				Advise("Use %s.", only).By(s.SetAPIVersion(only)...)
		}
		return
	}
	if memory := s.Get("spec", "targetMemoryUtilizationPercentage"); memory.IsSet() {
		s.reportUnknown(memory,
			"%s exists in no API version, so it is rejected or ignored and nothing scales on memory.", memory.Path()).
			Advise("State it under spec.metrics, in %s.", scaling.V2)
	}

	field := s.Get("apiVersion")
	stated := s.APIVersion()
	cluster := s.pass.cluster()
	hasV2Fields := s.MetricList().IsSet() || s.Behavior().IsSet()
	canHaveV2Fields := cluster.Minor >= v2ServedFrom || stated == scaling.V2beta2
	switch {
	case stated == scaling.V1 && !hasV2Fields:
		for _, empty := range []manifest.Value{s.MetricList(), s.Behavior()} {
			if empty.Exists() {
				s.reportUnknown(empty, v1WithMetrics).Advise("Remove the empty field.").By(empty.Delete())
			}
		}
	case canHaveV2Fields || !isAPIVersion(stated):
		convert(s)
	case stated == scaling.V2:
		s.refuseForVersion(field, "%s does not serve %s, so the HPA is rejected.", cluster, stated).
			Advise("Use %s.", scaling.V2beta2)
	case stated == scaling.V1:
		s.reportUnknown(field, v1WithMetrics).Advise("Use %s.", scaling.V2beta2)
	}
}

// convert brings an HPA to the shape of v2, and to that version where it is served.
func convert(s *subject) {
	m := migrate(s.Autoscaler)
	at := s.Get("apiVersion")
	stated := s.APIVersion()
	wanted := currentAPIVersion(s.pass.cluster())
	removed, isOld := removedIn[stated]
	isOutdated := isOld && stated != wanted
	var f *finding.Finding
	switch {
	case isOutdated && s.pass.Version.Minor < removed:
		f = s.report(finding.Warning, at, "%s is removed in 1.%d, so the release will not survive that upgrade of %s.",
			stated, removed, s.pass.cluster())
	case isOutdated:
		f = s.refuseForVersion(at, "%s was removed in 1.%d, so %s rejects the HPA.", stated, removed, s.pass.cluster())
	case !isAPIVersion(stated):
		f = s.refuse(at, "apiVersion is %s, which no cluster serves for this kind.", show(at))
	case stated == scaling.V1:
		f = s.reportUnknown(at, v1WithMetrics)
		f.Unless(slices.Concat(s.harmsOfEnabling(s.MetricList()), s.harmsOfEnabling(s.Behavior()))...)
	case len(m.stale) > 0:
		f = s.reportUnknown(m.stale[0], "%s has no field %s, so the HPA is rejected or the field ignored.", stated,
			m.stale[0].Path())
	default:
		return
	}
	hidden := s.SpecAnnotation()
	losesAnnotation := hidden.IsSet() && stated != scaling.V2beta2
	switch {
	case m.conflict != "":
		f.Severity = finding.Error
		f.Advise("%s: keep one, and use %s.", m.conflict, wanted)
	case stated != wanted && losesAnnotation:
		f.Advise("Move the annotation %s, which %s would ignore, into spec, and use that version.", hidden.Key(),
			wanted)
	case stated != wanted:
		f.Advise("Convert it to %s.", wanted).By(append(s.SetAPIVersion(wanted), m.edits...)...)
	default:
		f.Advise("Convert the old fields to those of %s.", wanted).By(m.edits...)
		// Helm 3 drops the old fields. A metric is then refused for what it lacks, or the HPA runs on without one.
		f.Inactive = m.completesMetric
		addsCPUToOthers := s.CPUPercentage().IsSet() && s.MetricList().Len() > 0
		if !f.Inactive && addsCPUToOthers {
			f.Unless(s.harmOfNewMetric(scaling.CPU))
		}
	}
}

func isAPIVersion(stated string) bool {
	_, isOld := removedIn[stated]
	isCurrent := stated == scaling.V1 || stated == scaling.V2
	return isOld || isCurrent
}

// currentAPIVersion returns the newest version of the HPA that a cluster serves.
func currentAPIVersion(cluster cluster) string {
	if cluster.Minor < v2ServedFrom {
		return scaling.V2beta2
	}
	return scaling.V2
}
