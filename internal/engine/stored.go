package engine

import (
	"cmp"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/finding"
)

// A StoredManifest is that of a release's deployed revision.
type StoredManifest struct {
	Namespace string
	File
}

// WithStored returns the report on running objects, with what only their stored manifests show: fields that the
// cluster dropped or converted, and counts that the next upgrade puts back. One that cannot be read gives a notice.
func (e *Engine) WithStored(running *Outcome, manifests []StoredManifest) Report {
	report, autoscalers := running.Report, map[resid.ResId]AutoscalerStatus{}
	findings := slices.Clone(report.Findings)
	for _, v := range running.Statuses {
		autoscalers[v.ID()] = v
	}
	for _, m := range manifests {
		info := ClusterInfo{
			Namespace: m.Namespace, Version: running.Release.Version, Stored: true, Running: true, KeepsPods: true,
		}
		stored, err := e.Repair(info, m.File)
		if err != nil { // which may quote a Secret
			report = report.WithNotices(m.Name + " cannot be read, so it is not checked.")
			continue
		}
		rules := slices.Concat(stored.checker.Rules(finding.Normalise), stored.checker.Rules(finding.Replicas))
		for _, f := range stored.Findings {
			isOnlyStored := slices.ContainsFunc(rules, func(r fixes.Rule) bool { return r.Name == f.Rule })
			if f.Autoscaler == nil || f.Object == nil || !isOnlyStored {
				continue
			}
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
