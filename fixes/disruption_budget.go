package fixes

import (
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

var disruptionBudget = Rule{
	Name:    "disruption-budget",
	Summary: "Reports a PodDisruptionBudget that allows no eviction at the autoscaler's floor.",
	Symptom: "`kubectl get pdb` shows 0 allowed disruptions whenever load is low, and node drains hang.",
	Cause: "The budget asks for as many pods as the autoscaler's minimum leaves. Percentages round up: " +
		"60% of two pods is two.",
	Skips: "The pods of other workloads under the same budget are counted in. It is silent where their number is " +
		"unknown, as for a DaemonSet, and for a workload at `replicas: 0`.",
	phase: finding.Diagnose,
	run:   checkBudgets,
}

func checkBudgets(p *pass) {
	subjects := map[*scaling.Workload][]*subject{}
	for _, s := range p.subjects {
		subjects[s.Target().Workload] = append(subjects[s.Target().Workload], s)
	}
	// Budgets that select the same pods are checked together, and the first that blocks is reported.
	var selections []*scaling.Selection
	budgets := map[*scaling.Selection][]*scaling.Object{}
	for _, pdb := range p.release.OfKind("PodDisruptionBudget") {
		selector := pdb.Get("spec", "selector")
		hasTerms := selector.Get("matchLabels").IsSet() || selector.Get("matchExpressions").IsSet()
		if pdb.APIVersion() == "policy/v1beta1" && !hasTerms {
			continue // In that version an empty selector matches no pod.
		}
		covered := p.release.Select(pdb.Namespace, selector)
		if budgets[covered] == nil {
			selections = append(selections, covered)
		}
		budgets[covered] = append(budgets[covered], pdb)
	}
	for _, covered := range selections {
		pods, known := fewestPods(covered.Workloads, p.index())
		if !known {
			continue
		}
		field, blocks := firstBlockingField(budgets[covered], pods)
		if !blocks {
			continue
		}
		for _, w := range covered.Workloads {
			for _, s := range subjects[w] {
				if least, _ := s.Bounds(); !w.Parked() && !least.Unreadable {
					s.report(finding.Warning, field,
						"%s: %s allows no eviction when %s is at its floor of %d, so node drains hang.", field.Key(),
						field.Text(), s.Object, p.index().Floor(w)).
						Advise("Use maxUnavailable: 1, or keep the autoscaler's minimum above minAvailable.")
				}
			}
		}
	}
}

// firstBlockingField returns the field of the first budget that allows no eviction among so many pods.
func firstBlockingField(budgets []*scaling.Object, pods int64) (field manifest.Value, found bool) {
	for _, pdb := range budgets {
		if field, blocks := blocksEviction(pdb.Get("spec"), pods); blocks {
			return field, true
		}
	}
	return manifest.Value{}, false
}

// fewestPods returns how many pods the workloads have at their minimum. An autoscaler's minimum of 0 counts as 1,
// since with no pods there is nothing to evict.
func fewestPods(workloads []*scaling.Workload, index *scaling.Index) (count int64, known bool) {
	for _, w := range workloads {
		if w.LongRunning() && !w.Scalable() {
			return 0, false
		}
		count += index.Floor(w)
	}
	return count, true
}

func blocksEviction(spec manifest.Value, pods int64) (manifest.Value, bool) {
	if most := spec.Get("maxUnavailable"); most.IsSet() {
		return most, most.Text() == "0" || most.Text() == "0%"
	}
	least := spec.Get("minAvailable")
	if percent, ok := percentage(least); ok && hasPercentSign(least) {
		// Kubernetes rounds the pods that must stay upwards.
		return least, (pods*percent+99)/100 >= pods
	}
	count, ok := least.Int()
	return least, ok && count >= pods
}
