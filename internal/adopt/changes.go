package adopt

import (
	"fmt"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/finding"
)

// This file has the messages that tell the user what a plan means for the pods.

// Changes returns a sentence for each workload whose number of pods will change.
func (p *Plan) Changes() (sentences []string) {
	for _, d := range p.Decisions {
		if d.changesPods() {
			sentences = append(sentences, d.describeChange())
		}
	}
	return sentences
}

// Questions returns a sentence for each loss of pods that the user must agree to.
func (p *Plan) Questions() []string { return p.QuestionsBeyond(&Plan{}) }

// QuestionsBeyond is like Questions, but leaves out the losses that an earlier plan has already asked about.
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

// covers reports whether a user who has agreed to this decision has also agreed to a later one.
func (d Decision) covers(later Decision) bool {
	isNoWorse := later.Fewest >= d.Fewest && later.LostClaims <= d.LostClaims
	return isNoWorse && d.Question != apply.NoQuestion
}

// Risks returns a clause for each harm that the apply would do unless the plan's edits are written first.
func (p *Plan) Risks() (clauses []string) {
	for _, d := range p.Decisions {
		if d.Risk.Kind != apply.NoRisk {
			clauses = append(clauses, d.describeRisk())
		}
	}
	return clauses
}

// ReadErrorNotice returns the message for an error in Release.ReadErrors.
func ReadErrorNotice(err error) string {
	return fmt.Sprintf("%v. hpafix goes on without that.", err)
}

func (d Decision) changesPods() bool {
	running := d.Snapshot.Live.Replicas
	staysRunning := d.Snapshot.Live.Exists && d.Coming.Exists
	differs := d.After.Replicas != running || d.Fewest != running
	return staysRunning && differs
}

func (d Decision) describeChange() string {
	running := d.Snapshot.Live.Replicas
	sentence := fmt.Sprintf("%s goes from %d to %s%s.", d, running, finding.Pods(d.After.Replicas), d.describeCause())
	if d.Fewest < min(running, d.After.Replicas) {
		sentence = fmt.Sprintf("%s goes from %d to %s, until %s brings it back to %d.", d, running,
			finding.Pods(d.Fewest), d.Coming.Scaler, d.After.Replicas)
	}
	if d.LostClaims > 0 {
		sentence += fmt.Sprintf(" With whenScaled: Delete, the volume claims of %d of them are deleted.", d.LostClaims)
	}
	return sentence
}

// describeCause returns a clause that says why the count changes. It is "" if the revision simply states the count.
func (d Decision) describeCause() string {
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

// PreparedNotices returns a sentence for each workload that adopt leaves alone, because an earlier command has prepared
// it for an upgrade that sets replicas again.
func (p *Plan) PreparedNotices() (sentences []string) {
	for _, d := range p.Decisions {
		if d.IsPreparedForReplicas {
			adopt := p.Cluster.Shell.Hpafix("adopt", p.Name, p.adoptArgument(d), "-n", p.Cluster.Namespace)
			sentences = append(sentences, fmt.Sprintf("%s is left as it is: it was prepared for an upgrade that sets "+
				"replicas again. If you no longer plan that upgrade, run `%s`.", d, adopt))
		}
	}
	return sentences
}
