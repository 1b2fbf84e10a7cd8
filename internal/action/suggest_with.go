package action

import (
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/suggest"
)

// autoscalerOnlyRules are the rules that can check an autoscaler without its workload.
var autoscalerOnlyRules = []string{
	"field-names", "api-version", "field-types", "object-name", "bounds", "average-value",
}

// readWith returns the autoscalers in the files of --with, as a deploy through hpafix would repair them.
func (a Suggest) readWith(env Env, info engine.ClusterInfo) (autoscalers []*manifest.Object, _ error) {
	e, err := engine.New(config.Options{Only: autoscalerOnlyRules}, finding.Shell)
	if err != nil {
		return nil, err
	}
	for _, name := range a.With {
		content, err := new(manifest.Reader).ReadFile(name)
		if err != nil {
			return nil, err
		}
		outcome, err := e.Repair(info, engine.File{Name: name, Content: content})
		if err != nil {
			return nil, err
		}
		for _, f := range outcome.Unrepaired() {
			if f.Refusal == finding.Certain {
				return nil, errors.New(report.Line(f, env.Host))
			}
		}
		if len(outcome.Release.Autoscalers) == 0 {
			env.Notice(fmt.Sprintf("warning: %s has no autoscaler.", name))
		}
		for _, autoscaler := range outcome.Release.Autoscalers {
			autoscalers = append(autoscalers, autoscaler.Object.Object)
		}
	}
	return autoscalers, nil
}

// A suggestScope is the autoscalers to size for.
type suggestScope struct {
	autoscalers []*scaling.Autoscaler
	// running maps an autoscaler from --with to the running one that it replaces.
	running map[*scaling.Autoscaler]*scaling.Autoscaler
	// warnings are whole sentences.
	warnings []string
}

// choose returns the selected autoscalers that have something to size. One from --with takes the place of a running
// one that has its name or its workload.
func (a Suggest) choose(env Env, snapshot *cluster.Snapshot, namespace string) (suggestScope, error) {
	coming, err := a.readWith(env, engine.ClusterInfo{Namespace: namespace, Version: snapshot.Version})
	if err != nil {
		return suggestScope{}, err
	}
	release := scaling.NewRelease(coming, snapshot.Objects, namespace)
	release.Version = snapshot.Version
	if err := a.checkNames(release); err != nil {
		return suggestScope{}, err
	}
	var inCluster []*scaling.Autoscaler
	if len(coming) > 0 {
		inCluster = scaling.NewRelease(snapshot.Objects, nil, namespace).Autoscalers
	}

	scope := suggestScope{running: map[*scaling.Autoscaler]*scaling.Autoscaler{}}
	replaced := map[resid.ResId]bool{}
	// The autoscalers from --with come first, so replaced is complete before the running ones are reached.
	for _, autoscaler := range release.Autoscalers {
		if !a.selects(autoscaler) || replaced[autoscaler.ID()] {
			continue
		}
		if !autoscaler.Outside {
			scope.replace(autoscaler, inCluster)
			if running := scope.running[autoscaler]; running != nil {
				replaced[running.ID()] = true
			}
		}
		if len(suggest.Sizable(autoscaler)) > 0 {
			scope.autoscalers = append(scope.autoscalers, autoscaler)
		}
	}
	return scope, nil
}

// replace records which running autoscaler one from --with replaces, if any, and warns of it.
func (s *suggestScope) replace(coming *scaling.Autoscaler, inCluster []*scaling.Autoscaler) {
	if coming.Target().Workload == nil {
		s.warnings = append(s.warnings, fmt.Sprintf(
			"%s from --with scales %s, which does not run in namespace %s, so nothing is suggested for it.",
			coming.Object, coming.Target(), coming.Namespace))
	}
	i := slices.IndexFunc(inCluster, func(running *scaling.Autoscaler) bool {
		return running.ID() == coming.ID() || running.TargetID() == coming.TargetID()
	})
	if i < 0 {
		return
	}
	s.running[coming] = inCluster[i]
	s.warnings = append(s.warnings, fmt.Sprintf(
		"%s from --with replaces the running %s in namespace %s. The replay of today also has the file's settings.",
		coming.Object, inCluster[i].Object, coming.Namespace))
}
