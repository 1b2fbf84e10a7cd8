package engine

import (
	"cmp"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/finding"
)

// A StoredManifest is the manifest of a release's deployed revision.
type StoredManifest struct {
	Namespace string
	File
}

// WithStored returns the report on running objects, with the faults that only their stored manifests show: fields that
// the cluster dropped or converted, and replicas that the next upgrade puts back. An unreadable manifest adds a notice.
func (e *Engine) WithStored(running *Outcome, manifests []StoredManifest) Report {
	report := running.Report
	findings := slices.Clone(report.Findings)
	autoscalers := map[resid.ResId]AutoscalerStatus{}
	for _, v := range running.Statuses {
		autoscalers[v.ID()] = v
	}
	for _, m := range manifests {
		info := ClusterInfo{
			Namespace: m.Namespace, Version: running.Release.Version, Stored: true, Running: true, KeepsPods: true,
		}
		stored, err := e.Repair(info, m.File)
		if err != nil { // The error is not shown, since it may quote a Secret.
			report = report.WithNotices(m.Name + " cannot be read, so it is not checked.")
			continue
		}
		for _, f := range stored.hiddenByCluster() {
			v, isRunning := autoscalers[f.Autoscaler.ID()]
			isKnown := slices.ContainsFunc(v.Findings, func(other *finding.Finding) bool {
				return other.Rule == f.Rule
			})
			if !isRunning || isKnown {
				continue
			}
			moved := *f
			moved.Autoscaler = v.Autoscaler
			moved.Object = cmp.Or(running.Release.Find(f.Object.Kind, f.Object.Namespace, f.Object.Name), f.Object)
			moved.Problem = finding.Textf("in %s, %s", m.Name, f.Problem)
			findings = append(findings, &moved)
		}
	}
	return report.WithFindings(findings)
}

// hiddenByCluster returns the findings about autoscalers that the running objects may not show.
// They are those of the phases Normalise and Replicas.
func (o *Outcome) hiddenByCluster() []*finding.Finding {
	rules := slices.Concat(o.checker.Rules(finding.Normalise), o.checker.Rules(finding.Replicas))
	return o.where(func(f *finding.Finding) bool {
		if f.Autoscaler == nil || f.Object == nil {
			return false
		}
		return slices.ContainsFunc(rules, func(r fixes.Rule) bool { return r.Name == f.Rule })
	})
}
