// Package fixes holds hpafix's rules, one a file. It serves the engine, and may change with
// any release. To run the rules from another program, use package postrender.
package fixes

import "github.com/hpafix/hpafix/internal/finding"

// A Rule finds one kind of fault. It changes nothing itself: a repair is a
// finding's edits, which the engine applies before the next rule reads.
type Rule struct {
	Name string
	// The documentation, in Markdown. Repair is empty if the rule only reports.
	Summary, Symptom, Cause, Repair, Skips string

	// kind is that of its findings.
	kind  finding.Kind
	phase finding.Phase
	// needs names the earlier rules whose findings this one reads.
	needs []string
	run   func(*pass)
	// also gives the rule a turn in other phases.
	also map[finding.Phase]func(*pass)
}

// All returns the rules in the order they run, phase by phase. Each may rely on
// the repairs of those before it, but must stay safe without them.
func All() []Rule {
	return []Rule{
		fieldNames,
		apiVersion,
		fieldTypes,
		targetRef,
		objectName,

		overlay,
		averageValue,
		containerMetric,
		requests,
		metricOrder,

		sidecarRequests,
		duplicateAutoscaler,
		selectorOverlap,
		bounds,
		scaledObject,
		kedaSettings,
		unreachableTarget,
		requestTiny,
		podAdmission,
		disruptionBudget,
		sharedVolume,
		podRequests,
		metricsAPI,
		missingPods,
		controllerStatus,
		atMaximum,
		notGrowing,
		contestedCount,

		replicas,
	}
}
