package fixes

import (
	"slices"
	"strconv"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

var scaledObject = Rule{
	Name:    "scaled-object",
	Summary: "Reports a ScaledObject that KEDA denies, or makes no HPA from.",
	Symptom: "`admission webhook \"vscaledobject.kb.io\" denied the request`, or `kubectl get scaledobject` shows " +
		"`READY False`.",
	Cause: "KEDA checks what no schema can: the idle count against the minimum, the triggers that a fallback or " +
		"a formula needs, the length of its HPA's name, and the settings of each scaler.",
	Skips: "Of KEDA's scalers, only cpu, memory and cron are checked here; `keda-settings` has the others. " +
		"Of a formula, only its names and brackets are. A paused ScaledObject is `info`.",
	phase: finding.Diagnose,
	run:   eachAutoscaler(checkScaledObject),
}

// longestName is the longest value of a label. KEDA puts the names of the ScaledObject and of its HPA in labels.
const longestName = 63

func checkScaledObject(s *subject) {
	if !s.IsKEDA() || s.IsHTTP() {
		return
	}
	switch name := s.Get("metadata", "name"); {
	case len(s.Name) > longestName:
		s.refuse(name, "its name has %d characters, so KEDA rejects it.", len(s.Name)).
			Advise("Keep it to %d.", longestName)
	case len(s.HPAName()) > longestName && !s.Live():
		s.report(finding.Warning, name, "the name of its HPA has %d characters, which KEDA 2.20.0 to 2.21.1 reject.",
			len(s.HPAName())).
			Advise("On those versions, state one of at most %d under advanced.horizontalPodAutoscalerConfig.name.",
				longestName).
			Refusal = finding.Possible
	}
	checkIdleCount(s)
	checkTriggers(s)
	checkModifiers(s)
	checkPause(s)
	checkEnvSource(s)
}

func checkEnvSource(s *subject) {
	source := s.Target().Ref.Get("envSourceContainerName")
	w := s.pods()
	if w == nil || source.Str() == "" {
		return
	}
	if !slices.ContainsFunc(w.Counted(source.Str()), func(c scaling.Container) bool { return !c.Init }) {
		s.report(finding.Error, source, "%s runs no container %s to take variables from, so KEDA makes no HPA.", w,
			source.Str()).Advise("Correct the name%s.", containerChoices(w))
	}
}

func checkIdleCount(s *subject) {
	idle := s.IdleBound()
	least, _ := s.Bounds()
	if idle.Unreadable || least.Unreadable {
		return
	}
	if !idle.IsSet() || idle.Count < 0 {
		return
	}
	// KEDA compares with its HPA's minimum, which is 1 for a stated 0 and not for a default one.
	if least.IsSet() && idle.Count < max(least.Count, 1) {
		if idle.Count > 0 {
			s.report(finding.Warning, idle.Value,
				"idleReplicaCount is %d, so the HPA raises the count to its minimum and KEDA lowers it again.",
				idle.Count).
				Advise("Use 0, which is the only idle count that works, or remove it.")
		}
		return
	}
	s.refuse(idle.Value, "idleReplicaCount is %d, not below the minReplicaCount of %d, so KEDA rejects it.", idle.Count,
		least.Count).
		Advise("Remove it, or use 0 with a minimum of 1 or more.")
}

func checkTriggers(s *subject) {
	list := s.MetricList()
	triggers := s.Metrics()
	if isEmpty(list) {
		s.refuse(list, "it has no trigger, so it is rejected.").Advise("Add one, or turn autoscaling off.")
		return
	}
	seen := map[string]bool{}
	for _, m := range triggers {
		name := m.Entry.Get("name")
		cached := m.Entry.Get("useCachedMetrics")
		if seen[name.Text()] {
			s.refuse(name, "two triggers are named %s, so KEDA rejects it.", name.Text()).
				Advise("Give each its own name.")
		}
		seen[name.Text()] = name.Text() != ""
		cannotCache := m.IsCPUOrMemory() || m.Name == "cron"
		if cached.Any() == true && cannotCache {
			s.refuse(cached, "a %s trigger cannot use cached metrics, so KEDA rejects it.", m.Name).
				Advise("Remove useCachedMetrics.")
		}
		if m.Name == "cron" && m.Entry.Get("metadata").Kind() == manifest.Map {
			checkCron(s, m.Entry.Get("metadata"))
		}
	}
	fallback := s.Get("spec", "fallback")
	canFailOver := usesModifiers(s) ||
		slices.ContainsFunc(triggers, func(m scaling.Metric) bool { return !m.IsCPUOrMemory() })
	if fallback.IsSet() && !canFailOver {
		s.refuse(fallback,
			"it has a fallback with only cpu or memory triggers, which never fail over, so KEDA rejects it.").
			Advise("Remove the fallback.")
	}
}

func checkPause(s *subject) {
	annotation, paused := s.Pause()
	out, isOutPaused := s.PauseOf("out")
	isOnlyOutPaused := isOutPaused && !paused
	if isOnlyOutPaused && !s.Live() { // The rule not-growing checks a running one by its readings.
		s.report(finding.Warning, out, "%s turns scaling up off.", out.Key()).
			Advise("Remove the annotation to scale up.")
	}
	if !paused {
		return
	}
	byCount := annotation.Key() != scaling.PausedAnnotation
	_, isCount := annotation.Int()
	saysPaused, err := strconv.ParseBool(s.Annotation(scaling.PausedAnnotation).Text())
	saysNotPaused := err == nil && !saysPaused
	switch {
	case byCount && !isCount:
		s.report(finding.Error, annotation, "%s is %s, not a count, so KEDA fails on it and does not scale.",
			annotation.Key(), show(annotation)).
			Advise("Remove the annotation to scale, or set a number of pods to pause.")
	case byCount && saysNotPaused:
		s.report(finding.Warning, annotation, "%s wins over paused: \"false\", so it stays at %s pods.",
			annotation.Key(), annotation.Text()).
			Advise("Remove that annotation to scale.")
	default:
		s.report(finding.Info, annotation, "it is paused by %s, so it does not scale.", annotation.Key()).
			Advise("Remove the annotation to resume.")
	}
}
