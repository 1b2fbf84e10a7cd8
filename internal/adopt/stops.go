package adopt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// This file has the messages for the reasons not to run Helm, and the commands that those messages suggest.

// A StopError means that a check has run, and has found a problem. Any other error means that it could not run.
type StopError struct{ error }

// Stopf is fmt.Errorf for a StopError.
func Stopf(format string, args ...any) error { return StopError{fmt.Errorf(format, args...)} }

// Err returns why Helm must not run, or nil. A stop that needs the user's decision is reported before one that a
// printed command resolves.
func (p *Plan) Err() error {
	var needEdits []Decision
	for _, d := range p.Decisions {
		switch d.Stop {
		case apply.NoStop:
		case apply.NeedsEdits:
			needEdits = append(needEdits, d)
		default:
			return p.stopFor(d)
		}
	}
	if len(needEdits) > 0 {
		return p.stopForEdits(needEdits)
	}
	return nil
}

// stopFor returns the error for any stop but NeedsEdits.
func (p *Plan) stopFor(d Decision) error {
	running := d.Snapshot.Live.Replicas
	coming := d.Coming.Replicas.Count
	switch d.Stop {
	case apply.NeedsRecords:
		return Stopf("with this HELM_DRIVER hpafix cannot read or edit Helm's records, and an upgrade would reset %s "+
			"from %d pods to one; use --skip replicas", d, running)
	case apply.StrandsAtZero:
		return Stopf("KEDA has left %s at 0 pods, and %s would never start it. Run `%s` first, or use "+
			"`helm hpafix upgrade`", d, d.Coming.Scaler, p.scaleCommand(d, max(d.Coming.Autoscaler.Min, 1)))
	case apply.UndoesScaling:
		return Stopf("%s would get replicas: %d and fall from %d pods, though %s. Fix the cause for which hpafix "+
			"does not drop replicas. If fewer pods are meant, run `%s` first", d, coming, running,
			p.describeRemainingAutoscaler(d), p.scaleCommand(d, coming))
	case apply.LacksOption:
		export := p.Cluster.Shell.Hpafix("get", p.Name, "-n", p.Cluster.Namespace, "--output-dir", "remembered")
		return Stopf("%s To keep the pods, run `%s`, and add %s to this run and every later one. If fewer pods "+
			"are meant, add %s", d.describeChange(), export,
			finding.Config.As("remembered/hpafix.yaml").For(p.Cluster.Shell),
			finding.Overlay.Emptied().For(p.Cluster.Shell))
	case apply.NeedsForceConflicts:
		return Stopf("%s sets replicas: %d, and Helm does not own the current %d, so the apply would fail with a "+
			"conflict; add --force-conflicts this once", d, coming, running)
	}
	// The stop is CannotPrevent, which has two causes.
	if d.Snapshot.Method == apply.Replace {
		return Stopf("--force and --force-replace would reset %s from %d pods to one, because its manifest has "+
			"no replicas; leave the flag out", d, running)
	}
	return Stopf("a null spec.replicas would reset %s from %d pods to one; set a number in the chart's values", d,
		running)
}

func (p *Plan) scaleCommand(d Decision, count int64) string {
	return p.Cluster.Shell.Line("kubectl", "scale", scaling.Argument(d.ID), "-n", d.ID.Namespace,
		fmt.Sprint("--replicas=", count))
}

func (p *Plan) describeRemainingAutoscaler(d Decision) string {
	a := d.Coming.Scaler
	switch {
	case a == nil:
		return "hpafix could not list " + p.unlistedKind + ", and one may scale it (if so, pass it with --with)"
	case a.Target().Workload == nil:
		return fmt.Sprintf("%s has scaled it, and now names %s, which is not in the release", a, a.Target())
	}
	return a.String() + " scales it"
}

// stopForEdits returns an error with the commands that make the edits. After those, the same upgrade passes.
func (p *Plan) stopForEdits(decisions []Decision) error {
	var risks, workloads, commands, changes []string
	for _, d := range decisions {
		// The printed adopt has --yes and will not ask, so this message must name the pods that are lost in any case.
		if d.Question != apply.NoQuestion && d.Coming.Replicas.IsStated {
			changes = append(changes, ". In the upgrade itself, "+strings.TrimSuffix(d.describeChange(), "."))
		}
		risks = append(risks, d.describeRisk())
		if d.Risk.Kind != apply.HelmMissesRetain {
			workloads = append(workloads, p.adoptArgument(d))
		}
		if d.Edits.Retain {
			commands = append(commands, p.retainCommand(d))
		}
	}
	kept := "volumes"
	if len(workloads) > 0 {
		commands = append(commands, p.adoptCommand(workloads))
		kept = "pods"
	}
	return Stopf("%s. To keep the %s, run `%s`, and then Helm again%s", strings.Join(risks, "; and "), kept,
		strings.Join(commands, " && "), strings.Join(changes, ""))
}

// retainCommand returns the kubectl command that sets whenScaled: Retain. It uses Helm's field manager, so that the
// field gets no owner that it would not have after an upgrade.
func (p *Plan) retainCommand(d Decision) string {
	const retain = `{"spec": {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Retain"}}}`
	return p.Cluster.Shell.Line("kubectl", "patch", scaling.Argument(d.ID), "-n", d.ID.Namespace,
		"--type=merge", "--field-manager=helm", "--patch", retain)
}

// adoptCommand returns the command that adopts some of the release's workloads without asking.
func (p *Plan) adoptCommand(workloads []string) string {
	args := slices.Concat([]string{"adopt", p.Name}, workloads, []string{"-n", p.Cluster.Namespace, "--yes"})
	return p.Cluster.Shell.Hpafix(args...)
}

// adoptArgument names a workload as adopt's command line does, with the coming count if there is one.
func (p *Plan) adoptArgument(d Decision) string {
	argument := scaling.Argument(d.ID)
	if d.ID.Namespace != p.Cluster.Namespace {
		argument = strings.Replace(argument, "/", "/"+d.ID.Namespace+"/", 1)
	}
	if d.Coming.Replicas.IsStated {
		argument += fmt.Sprint("=", d.Coming.Replicas.Count)
	}
	return argument
}

func (d Decision) describeRisk() string {
	from := d.Risk.From
	to := fmt.Sprint(d.Risk.To)
	if d.Risk.To == 1 {
		to = "one"
	}
	switch d.Risk.Kind {
	case apply.ApplyFalls:
		return fmt.Sprintf("without replicas, this would take %s from %d pods to %s", d, from, to)
	case apply.RollbackStatesCount:
		return fmt.Sprintf("if this fails, Helm's rollback would set replicas: %d on %s, which runs %d pods",
			d.Risk.To, d, from)
	case apply.HelmMissesCount:
		return fmt.Sprintf("Helm would not see replicas: %d as a change, and would leave %s at %d pods", from, d,
			d.Risk.To)
	case apply.HelmMissesRetain:
		return fmt.Sprintf("Helm would not see whenScaled: Retain as a change, and %s would go on deleting volumes", d)
	}
	if d.Coming.Replicas.IsStated {
		return fmt.Sprintf("this sets replicas on %s again, and a rollback after it would reset it from %d pods to %s",
			d, from, to)
	}
	return fmt.Sprintf("a rollback after this would take %s from %d pods to %s", d, from, to)
}
