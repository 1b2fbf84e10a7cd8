package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

var objectName = Rule{
	Name:    "object-name",
	Summary: "Names an autoscaler that has no name, and reports two of one name.",
	Symptom: "`resource name may not be empty`, or `already exists`. Under Helm 4 the second of two succeeds, " +
		"and the first workload is left without an autoscaler.",
	Cause: "A template takes the name from a value that is not set, or a loop gives every autoscaler " +
		"the same name.",
	Repair: "An autoscaler without a name takes that of its target.",
	Skips: "That name is taken. Two of one name are an error, also where KEDA would give its HPA the name of " +
		"another. The same object in two input files is not.",
	phase: finding.Normalise,
	run:   checkObjectNames,
}

// A nameKey is a name within one file, since several files may each hold a release.
type nameKey struct{ file, namespace, kind, name string }

func checkObjectNames(p *pass) {
	key := func(a *scaling.Autoscaler, kind, name string) nameKey {
		return nameKey{file: a.File(), namespace: a.Namespace, kind: kind, name: name}
	}
	named := map[nameKey][]*scaling.Autoscaler{}
	for _, a := range p.release.Autoscalers {
		if a.Name == "" || !a.Lasts() {
			continue
		}
		// The key without a kind stands for the HPA that the autoscaler is, or that KEDA makes from it.
		for _, k := range []nameKey{key(a, a.Kind, a.Name), key(a, "", a.HPAName())} {
			named[k] = append(named[k], a)
		}
	}
	for _, s := range p.subjects {
		field := s.Get("metadata", "name")
		sharing := named[key(s.Autoscaler, "", s.HPAName())]
		switch {
		case s.Name == "" && !s.Get("metadata", "generateName").IsSet():
			f := s.refuse(field, "it has no name, so it is rejected.").Advise("Give it one.")
			if wanted := key(s.Autoscaler, s.Kind, s.Target().Name); wanted.name != "" && named[wanted] == nil {
				named[wanted] = append(named[wanted], s.Autoscaler)
				f.Advise("Name it %s, after its target.", wanted.name).By(field.Set(wanted.name))
			}
		case len(named[key(s.Autoscaler, s.Kind, s.Name)]) > 1:
			s.report(finding.Error, field,
				"another %s has the same name, so Helm 3 fails, and under Helm 4 only the last one exists.", s.Kind).
				Advise("Give each its own name.")
		case len(sharing) > 1 && sharing[0].IsRivalOf(sharing[1]):
			f := s.report(finding.Error, field, "%s and %s both need an HPA named %s, so only one of them works.",
				sharing[0].Object, sharing[1].Object, s.HPAName()).
				Advise("Give KEDA's HPA another name, under advanced.horizontalPodAutoscalerConfig.")
			if slices.ContainsFunc(sharing, (*scaling.Autoscaler).AsksForTransfer) {
				f.Advise("For the transfer, state name: %s under advanced.horizontalPodAutoscalerConfig.", s.HPAName())
			}
		}
	}
}
