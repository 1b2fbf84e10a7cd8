// Package fixes holds hpafix's rules, one a file. It serves the engine, and may change with
// any release. To run the rules from another program, use package postrender.
package fixes

import (
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A Rule finds one kind of fault. It changes nothing itself: a repair is a
// finding's edits, which the engine applies before the next rule reads.
type Rule struct {
	Name string
	// The documentation, in Markdown. Repair is empty if the rule only reports.
	Summary, Symptom, Cause, Repair, Skips string

	phase finding.Phase
	// needs names the earlier rules whose findings this one reads.
	needs []string
	run   func(*pass)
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

// Settings are what the rules go by in one run: the user's options, and what is known of the cluster.
type Settings struct {
	Sources sizing.Sources
	// Recommendations is among the Sources too. It may be nil.
	Recommendations *sizing.Recommendations
	Overlays        []*sizing.Overlay
	Container       string
	Version         scaling.Version
	DropReplicas    DropPolicy
	Overrides       []Override

	// Running is set if the objects are all that a cluster has, but for the kinds in Unseen.
	Running bool
	Unseen  []string
	// MetricsAPIs says, by API group, why a metrics API of the cluster cannot be used.
	MetricsAPIs map[string]string
	// Adopts is set if the host readies a running release for losing its counts.
	Adopts bool
	// KeepsPods is set if no running workload can be reset to one pod by this run.
	KeepsPods bool
	Replaced  scaling.Replacement
	// Owned holds, by autoscaler, the workloads that already run without a count.
	// To bring one back would cost pods, whatever else is wrong.
	Owned map[resid.ResId]resid.ResId
}

// An Override holds settings for the autoscalers whose name matches a glob.
type Override struct {
	Name      string
	Container string
	// Target names the workload that a dangling reference meant.
	Target string
	// BareNumber decides whether 80 is a percentage or an amount.
	BareNumber   scaling.TargetType
	DropReplicas DropPolicy
	Skip         []string
}
