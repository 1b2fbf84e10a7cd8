package engine

import (
	"slices"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A StoredManifest is that of a release's deployed revision.
type StoredManifest struct {
	Namespace string
	File
}

// AddStored adds to the outcome of running objects what only their stored manifests show: fields that the
// cluster dropped or converted, and counts that the next upgrade puts back. One that cannot be read gives a notice.
func (e *Engine) AddStored(running *Outcome, manifests []StoredManifest) {
	autoscalers, told := map[resid.ResId]Verdict{}, len(running.Findings)
	for _, v := range running.Verdicts {
		autoscalers[v.ID()] = v
	}
	for _, m := range manifests {
		around := Surroundings{
			Namespace: m.Namespace, Version: running.Release.Version, Stored: true, Running: true, SparesPods: true,
		}
		stored, err := e.Repair(around, m.File)
		if err != nil { // which may quote a Secret
			running.Notices = append(running.Notices, m.Name+" cannot be read, so it is not judged.")
			continue
		}
		rules := slices.Concat(stored.checker.Rules(finding.Normalise), stored.checker.Rules(finding.Count))
		for _, f := range stored.Findings {
			if f.Autoscaler == nil || !slices.ContainsFunc(rules, func(r fixes.Rule) bool { return r.Name == f.Rule }) {
				continue
			}
			v, isRunning := autoscalers[f.Autoscaler.ID()]
			if !isRunning ||
				slices.ContainsFunc(v.Findings, func(i int) bool { return running.Findings[i].Rule == f.Rule }) {
				continue
			}
			f.Autoscaler, f.Object = v.Autoscaler, runningObject(running.Release, f.Object)
			f.Problem = finding.Textf("in %s, %s", m.Name, f.Problem)
			running.Findings = append(running.Findings, f)
		}
	}
	if len(running.Findings) > told {
		running.Judge()
	}
}

func runningObject(running *scaling.Release, stored *scaling.Object) *scaling.Object {
	if stored != nil {
		if o := running.Find(stored.Kind, stored.Namespace, stored.Name); o != nil {
			return o
		}
	}
	return stored
}
