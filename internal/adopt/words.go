package adopt

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// This file puts the decisions of package apply into words.

// A StopError means that a check has run, and has found a problem. Any other error means that it could not run.
type StopError struct{ error }

// Stopf is fmt.Errorf for a StopError.
func Stopf(format string, args ...any) error { return StopError{fmt.Errorf(format, args...)} }

// Err returns why Helm must not run, or nil. A stop that the user has to think about comes before one that a
// printed command gets past.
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
			p.remainingAutoscaler(d), p.scaleCommand(d, coming))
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

func (p *Plan) remainingAutoscaler(d Decision) string {
	switch a := d.Coming.Scaler; {
	case a == nil:
		return "hpafix could not list " + p.unlisted + ", and one may scale it (if so, pass it with --with)"
	case a.Target().Workload == nil:
		return fmt.Sprintf("%s has scaled it, and now names %s, which is not in the release", a, a.Target())
	}
	return d.Coming.Scaler.String() + " scales it"
}

// stopForEdits names the commands that make the edits, after which the same upgrade passes.
func (p *Plan) stopForEdits(decisions []Decision) error {
	var risks, workloads, patches, changes []string
	for _, d := range decisions {
		// The command has --yes, so the pods that go in any case must be named here.
		if d.Question != apply.NoQuestion && d.Coming.Replicas.IsStated {
			changes = append(changes, ". In the upgrade itself, "+strings.TrimSuffix(d.describeChange(), "."))
		}
		risks = append(risks, d.describeRisk())
		if d.Risk.Kind != apply.HelmMissesRetain {
			workloads = append(workloads, p.argument(d))
		}
		if d.Edits.Retain {
			const retain = `{"spec": {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Retain"}}}`
			// Under Helm's name, the change leaves no owner that Helm would not have left.
			patches = append(patches, p.Cluster.Shell.Line("kubectl", "patch", scaling.Argument(d.ID),
				"-n", d.ID.Namespace, "--type=merge", "--field-manager=helm", "--patch", retain))
		}
	}
	commands := patches
	kept := "volumes"
	if len(workloads) > 0 {
		adopt := slices.Concat([]string{"adopt", p.Name}, workloads, []string{"-n", p.Cluster.Namespace, "--yes"})
		commands = append(commands, p.Cluster.Shell.Hpafix(adopt...))
		kept = "pods"
	}
	return Stopf("%s. To keep the %s, run `%s`, and then Helm again%s", strings.Join(risks, "; and "), kept,
		strings.Join(commands, " && "), strings.Join(changes, ""))
}

// argument names a workload as adopt takes it, with the coming count if there is one.
func (p *Plan) argument(d Decision) string {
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

// Changes has a sentence for each workload that is to run another number of pods.
func (p *Plan) Changes() (sentences []string) {
	for _, d := range p.Decisions {
		if d.changesPods() {
			sentences = append(sentences, d.describeChange())
		}
	}
	return sentences
}

// Questions is Changes for the workloads whose fewer pods the user must agree to.
func (p *Plan) Questions() []string { return p.QuestionsBeyond(&Plan{}) }

// QuestionsBeyond leaves out the losses that an earlier plan has already put to the user.
func (p *Plan) QuestionsBeyond(earlier *Plan) (sentences []string) {
	asked := map[resid.ResId]Decision{}
	for _, d := range earlier.Decisions {
		asked[d.ID] = d
	}
	for _, d := range p.Decisions {
		if d.Question != apply.NoQuestion && !asked[d.ID].covers(d) {
			sentences = append(sentences, d.describeChange())
		}
	}
	return sentences
}

// covers reports whether a yes to this decision is also one to a later decision.
func (d Decision) covers(later Decision) bool {
	isNoWorse := later.Fewest >= d.Fewest && later.LostClaims <= d.LostClaims
	return isNoWorse && d.Question != apply.NoQuestion
}

// Risks has a clause for each harm that the apply would do unless the plan's edits are written first.
func (p *Plan) Risks() (clauses []string) {
	for _, d := range p.Decisions {
		if d.Risk.Kind != apply.NoRisk {
			clauses = append(clauses, d.describeRisk())
		}
	}
	return clauses
}

// UnreadNotice words a read in Release.Unread for the user.
func UnreadNotice(unread error) string {
	return fmt.Sprintf("%v. hpafix goes on without that.", unread)
}

func (d Decision) changesPods() bool {
	running := d.Snapshot.Live.Replicas
	staysRunning := d.Snapshot.Live.Exists && d.Coming.Exists
	differs := d.After.Replicas != running || d.Fewest != running
	return staysRunning && differs
}

func (d Decision) describeChange() string {
	running := d.Snapshot.Live.Replicas
	sentence := fmt.Sprintf("%s goes from %d to %s%s.", d, running, finding.Pods(d.After.Replicas), d.cause())
	if d.Fewest < min(running, d.After.Replicas) {
		sentence = fmt.Sprintf("%s goes from %d to %s, until %s brings it back to %d.", d, running,
			finding.Pods(d.Fewest), d.Coming.Scaler, d.After.Replicas)
	}
	if d.LostClaims > 0 {
		sentence += fmt.Sprintf(" With whenScaled: Delete, the volume claims of %d of them are deleted.", d.LostClaims)
	}
	return sentence
}

// cause is "" where the revision simply states the count.
func (d Decision) cause() string {
	switch {
	case d.Question == apply.TurnedOff && d.Coming.Workload != nil:
		return fmt.Sprintf(", because %s is deleted and the chart sets replicas: %d", d.Base.Scaler,
			d.Coming.Replicas.Count)
	case d.Question == apply.ForgottenOption:
		return fmt.Sprintf(", because this run lacks the remembered options that give %s a maximum of %d",
			d.Coming.Scaler, d.Snapshot.Remembered.Max)
	case d.Coming.Replicas == apply.Stated(d.After.Replicas):
		return ""
	case d.isBounded() && d.Coming.Autoscaler == d.Base.Autoscaler:
		return fmt.Sprintf(", to be within the bounds of %s", d.Coming.Scaler)
	case d.isBounded():
		return fmt.Sprintf(", because of the new bounds of %s", d.Coming.Scaler)
	}
	return ""
}

// isBounded reports whether the workload gets another count because of its autoscaler's bounds.
func (d Decision) isBounded() bool {
	running := d.Snapshot.Live.Replicas
	bounded := d.Coming.Autoscaler.Bound(running)
	return bounded != running && bounded == d.After.Replicas
}

// Prepared has a sentence for each workload that adopt leaves alone, because it is prepared for getting replicas again.
func (p *Plan) Prepared() (sentences []string) {
	for _, d := range p.Decisions {
		if d.IsPreparedForReplicas {
			adopt := p.Cluster.Shell.Hpafix("adopt", p.Name, p.argument(d), "-n", p.Cluster.Namespace)
			sentences = append(sentences, fmt.Sprintf("%s is left as it is: it was prepared for an upgrade that sets "+
				"replicas again. If you no longer plan that upgrade, run `%s`.", d, adopt))
		}
	}
	return sentences
}
