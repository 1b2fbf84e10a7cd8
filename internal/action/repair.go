package action

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/krm"
	"github.com/hpafix/hpafix/internal/report"
)

// Manifests is what the commands that run the rules over an input have in common.
type Manifests struct {
	Options config.Chosen
	Input   *engine.Input
	FailOn  FailOn
}

func (m Manifests) repair(env Env) (*engine.Outcome, error) {
	e, err := engine.New(m.Options.Options, env.Host)
	if err != nil {
		return nil, err
	}
	return e.Run(engine.ClusterInfo{}, m.Input)
}

// Repair is the post-renderer: manifests in, and repaired manifests out.
type Repair struct {
	Manifests
	// ResourceList is set if hpafix was called as a KRM function.
	ResourceList *krm.ResourceList
	// NeedsOutput is set under Helm 4, which takes empty output for a failure.
	NeedsOutput bool
	// Caller is set if a Helm is about to apply the output, which is then checked against its cluster.
	Caller *Caller
	// HidesSecrets is set if a Helm is about to print the output in a dry run, and is to show no Secret.
	HidesSecrets bool
}

// Run implements Action.
func (a Repair) Run(ctx context.Context, env Env) (Report, error) {
	outcome, err := a.repair(env)
	if err != nil {
		return Report{}, err
	}
	r := Report{Result: &outcome.Report, Log: outcome.Findings}
	stop := a.FailOn.check(r, env.Host)
	if a.ResourceList != nil {
		return a.answerResourceList(r, env, stop)
	}
	if stop != nil {
		return r, stop
	}
	isChecked := false
	if a.Caller != nil {
		if isChecked, err = a.Caller.check(ctx, env, a.Options, outcome, &r); err != nil {
			// Helm gets no output, so a log of the repairs would only bury the error.
			r.Log = outcome.Unrepaired()
			return r, err
		}
	}
	r.Output = outcome.Pieces()
	if a.HidesSecrets {
		shown, err := helm.HideSecrets(outcome.Manifests())
		if err != nil {
			return Report{}, err
		}
		r.Output = [][]byte{shown}
	}
	if a.Input.IsBlank() {
		r.Result = new(r.Result.WithNotices(
			"the input is empty, so nothing was repaired. Helm 3 hands a post-renderer nothing under --output-dir."))
		if a.NeedsOutput {
			r.Output = append(r.Output, []byte(helm.NoManifests))
		}
	}
	if env.Host.Is(finding.PostRenderer) {
		r.Urgent = urgentLines(outcome, env.Host, isChecked)
	}
	return r, nil
}

// answerResourceList outputs a ResourceList even on failure, because a KRM function reports errors in its results.
func (a Repair) answerResourceList(r Report, env Env, stop error) (Report, error) {
	respond := a.ResourceList.Answer
	if stop != nil {
		respond = a.ResourceList.Refuse
	}
	output, err := respond(report.Run{Report: *r.Result, Host: env.Host})
	if err != nil {
		return r, err
	}
	r.Output = [][]byte{output}
	return r, stop
}

// urgentLines returns the errors, and the warnings about what this upgrade does to the pods.
func urgentLines(outcome *engine.Outcome, host finding.Host, isChecked bool) []string {
	all := logLines(slices.DeleteFunc(outcome.Unrepaired(), canWait), host)
	workloads := droppedReplicas(outcome)
	if len(workloads) == 0 || isChecked {
		return all
	}
	return append(all,
		fmt.Sprintf("dropped replicas from %s. A running release resets to one pod, once, unless %s ran first.",
			namesOrCount(workloads), finding.Adopt.For(host)))
}

// canWait reports whether a finding is too minor to interrupt an upgrade's output for.
func canWait(f *finding.Finding) bool {
	if f.Severity == finding.Warning {
		affectsPods := f.Kind == finding.StatedReplicas || f.Kind == finding.TemplateRequest
		return !affectsPods
	}
	return f.Severity == finding.Info
}

// namesOrCount lists up to three workloads by name, and otherwise gives their number.
func namesOrCount(workloads []string) string {
	if len(workloads) > 3 {
		return fmt.Sprintf("%d workloads", len(workloads))
	}
	return strings.Join(workloads, ", ")
}

// droppedReplicas names the workloads whose replicas field the repairs have removed.
func droppedReplicas(outcome *engine.Outcome) (names []string) {
	for _, w := range outcome.Autoscaled() {
		if w.Dropped {
			names = append(names, w.String())
		}
	}
	return names
}

// Diff shows the repairs as a unified diff.
type Diff struct{ Manifests }

// Run implements Action.
func (a Diff) Run(_ context.Context, env Env) (Report, error) {
	outcome, err := a.repair(env)
	if err != nil {
		return Report{}, err
	}
	r := reportUnrepaired(outcome.Report)
	diff, err := report.Diff(outcome.Files...)
	if err != nil {
		return r, err
	}
	r.Output = [][]byte{diff}
	return r, a.FailOn.check(r, env.Host)
}
