package fixes

import (
	"maps"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/schema"
)

var kedaSettings = Rule{
	Name:    "keda-settings",
	Summary: "Reports a KEDA trigger, or an HTTPScaledObject, that is admitted and cannot work as written.",
	Symptom: "The ScaledObject shows `READY False` after the deploy, or its cron window adds no pod.",
	Cause: "KEDA reads a trigger's type, settings and authentication only when it builds the scaler. A cron count " +
		"goes through the HPA, which ignores a change within its tolerance.",
	Skips: "A setting counts as missing only if it can come from `metadata` alone, by the source of KEDA 2.21. " +
		"An unknown type or field may be newer, so it is a warning until KEDA fails on it. An authentication may " +
		"live outside the release, so only `doctor` calls it missing. None of this stops a run or keeps a count.",
	phase: finding.Diagnose,
	run: func(p *pass) {
		eachAutoscaler(checkKEDASettings)(p)
		for _, f := range p.findings {
			f.Advisory = true
		}
	},
}

func checkKEDASettings(s *subject) {
	switch {
	case s.IsHTTP():
		checkHTTPFields(s)
	case s.IsKEDA():
		// If KEDA reports the ScaledObject as ready, its triggers work, whatever hpafix's table of scalers says.
		isReady := s.Condition("Ready").Status == "True"
		for _, m := range s.Metrics() {
			if m.Name == "cron" {
				checkCronCount(s, m.Entry.Get("metadata", "desiredReplicas"))
			}
			if m.Name != "" && !isReady {
				checkScaler(s, m)
				checkAuthentication(s, m.Entry.Get("authenticationRef"))
			}
		}
	}
}

func didYouMean(name string, known []string, otherwise string) string {
	if nearest := manifest.Nearest(name, known); nearest != "" {
		return "Write " + nearest + ", if that is what was meant."
	}
	return otherwise
}

func checkScaler(s *subject, m scaling.Metric) {
	needed, isKnown := schema.Scalers()[m.Name]
	if !isKnown {
		level := finding.Warning
		if strings.HasSuffix(s.kedaCause(), "no scaler found for type: "+m.Name) {
			level = finding.Error
		}
		s.report(level, m.Entry.Get("type"),
			"KEDA 2.21 has no scaler of the type %q, and fails on one that it lacks.", m.Name).
			Advise("%s", didYouMean(m.Name, slices.Sorted(maps.Keys(schema.Scalers())),
				"Correct the type, or the entry's indent."))
	}
	metadata := m.Entry.Get("metadata")
	for _, name := range []string{"buildId", "selectAllActive", "selectUnversioned"} {
		if field := metadata.Get(name); m.Name == "temporal" && field.IsSet() {
			s.report(finding.Warning, field, "KEDA 2.21 fails on %s in a temporal trigger.", name).
				Advise("Remove it before you run that version.")
		}
	}
	missing := slices.DeleteFunc(slices.Clone(needed), func(name string) bool {
		// Under a formula, some versions do without a trigger's own target.
		isOptional := usesModifiers(s) && name == "threshold"
		isStated := metadata.Get(name).Text() != "" || metadata.Get(name+"FromEnv").IsSet()
		return isStated || isOptional
	})
	if len(missing) > 0 {
		s.report(finding.Error, metadata, "its %s trigger lacks %s, so KEDA cannot use it.", m.Name,
			enumerate(missing)).
			Advise("State that under the trigger's metadata.")
	}
}

func checkAuthentication(s *subject, reference manifest.Value) {
	const clusterKind = "Cluster" + scaling.KindAuthentication
	kind := reference.Get("kind")
	name := reference.Get("name")
	var names []string
	for _, o := range s.pass.release.OfKind(scaling.KindAuthentication) {
		isNamespaceUnknown := o.Namespace == "" || s.Namespace == ""
		if o.Namespace == s.Namespace || isNamespaceUnknown {
			names = append(names, o.Name)
		}
	}
	switch {
	case name.Text() == "" || kind.Str() == clusterKind:
	case kind.Str() != "" && kind.Str() != scaling.KindAuthentication:
		s.report(finding.Error, kind, "KEDA knows no authentication of the kind %s.", show(kind)).
			Advise("Write %s or Cluster%[1]s.", scaling.KindAuthentication)
	case slices.Contains(names, name.Text()):
	case slices.ContainsFunc(s.pass.release.OfKind(clusterKind), func(o *scaling.Object) bool {
		return o.Name == name.Text()
	}):
		s.report(finding.Warning, kind, "%s is a %s, and a reference without that kind means a %s.", name.Text(),
			clusterKind,
			scaling.KindAuthentication).Advise("Add kind: %s to the reference.", clusterKind)
	case s.pass.Running && !slices.Contains(s.pass.UnlistedKinds, scaling.KindAuthentication):
		s.report(finding.Error, name, "there is no %s %s in its namespace.", scaling.KindAuthentication, name.Text()).
			Advise("%s", didYouMean(name.Text(), names, "Create it, or remove the reference."))
	case len(names) > 0:
		s.report(finding.Warning, name, "it refers to %s %s, and the release has only %s.", scaling.KindAuthentication,
			name.Text(), enumerate(names)).
			Advise("%s", didYouMean(name.Text(), names, "Correct the name, or see that it exists."))
	}
}

func checkCronCount(s *subject, field manifest.Value) {
	count, _ := field.Int()
	switch c := s.Settings(); {
	case usesModifiers(s) || c.Min == c.Max:
	case count > c.Max:
		s.report(finding.Warning, field, "its cron trigger asks for %d pods, and the maximum is %d.", count, c.Max).
			Advise("Ask for fewer, or raise maxReplicaCount.%s",
				s.overlaySetting(s.Get("spec", "maxReplicaCount"), count))
	case count > c.Min && c.Wants(c.Min, float64(count)/float64(c.Min)) == c.Min:
		s.report(finding.Warning, field,
			"its cron trigger asks for %d pods, which is within %.0f%% of the minimum of %d, so the window adds none.",
			count, 100*c.Up.Tolerance, c.Min).
			Advise("Ask for %d or more, or lower the minimum.", int64(float64(c.Min)*c.GrowsAbove()+1e-9)+1)
	}
}

func checkHTTPFields(s *subject) {
	spec := s.Get("spec")
	hasUnknownField := false
	for path, known := range schema.HTTPScaledObjectFields() {
		for name, value := range spec.Get(strings.Fields(path)...).Fields() {
			if !slices.Contains(known, name) {
				hasUnknownField = true
				s.report(finding.Warning, value, "KEDA's HTTP add-on has no field %s, so it is dropped or refused.",
					value.Path()).
					Advise("%s", didYouMean(name, known, "Remove it, or check it against your version."))
			}
		}
	}
	switch target := s.Target().Ref; {
	case hasUnknownField: // It may be the missing field under another name.
	case target.Get("service").Text() == "":
		s.report(finding.Error, target, "it names no service to route to.").Advise("State scaleTargetRef.service.")
	case target.Get("port").IsSet() == target.Get("portName").IsSet():
		s.report(finding.Error, target, "it needs exactly one of port and portName.").
			Advise("State one under scaleTargetRef.")
	}
}
