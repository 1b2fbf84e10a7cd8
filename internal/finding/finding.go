// Package finding holds what a rule says about a release: a fault, where it
// is, and its fix as data, which each host of hpafix words in its own way.
package finding

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Severity says how bad a fault is, as long as it is not repaired.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // rejected, or cannot scale as meant
	Warning Severity = "warning" // scales, but something else sets the count or may stop it
	Info    Severity = "info"
)

// Exceeds reports whether s is worse than other.
func (s Severity) Exceeds(other Severity) bool {
	if s == other {
		return false
	}
	return s == Error || other == Info
}

// SwitchRule is the Rule of lint's findings about broken switches and unrendered templates.
const SwitchRule = "switch"

// A Finding is one fault, with its repair if there is a safe one.
type Finding struct {
	Rule     string
	Kind     Kind
	Severity Severity
	// Resource is set if the fault concerns only cpu, or only memory.
	Resource Resource
	// At is the faulty field.
	At manifest.Value
	// Template is where a chart has that field, if the chart was read.
	Template Place
	// Origin is set if Flux deploys the object.
	Origin Origin
	// Object holds At. It is the object itself, since a release may hold two of
	// one name. It is nil for a fault in a file of the user's, such as an overlay.
	Object *scaling.Object
	// Autoscaler is the one that the fault affects, or nil.
	Autoscaler *scaling.Autoscaler
	// Others are further autoscalers with the same fault, which is reported once.
	Others []*scaling.Autoscaler
	// Problem gives the fault and its consequence.
	Problem Text
	Fix     Fix
	// Fixed reports that the fix's edits were made.
	Fixed bool
	// Unreported is set if only other rules are to know of it: its rule is skipped, or a later repair
	// overwrote its cause.
	Unreported bool
	// ForOtherRelease is set if the finding is on an overlay that a shared file holds for another release.
	// It is shown only to those who ask for every finding.
	ForOtherRelease bool
	// Refusal says whether the autoscaler is refused for this fault.
	Refusal Refusal
	// Inactive is set if the autoscaler does nothing while it has this fault, even under the most lenient client.
	Inactive bool
	// Advisory is set if the fault rests on a table that may be out of date, so no repair may depend on it.
	Advisory bool
	// Gaps has the containers that lack a request for Resource, if that is the fault.
	Gaps []scaling.Container
	// LeftToUser names what a chart's user must set before the autoscaler can work, or is "".
	LeftToUser string
	// Stops is set if neither making the repair nor leaving it is safe, so that the release must not go on.
	Stops bool
}

// OfThisRelease returns the findings that are not for another release.
func OfThisRelease(findings []*Finding) []*Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f *Finding) bool { return f.ForOtherRelease })
}

// A Place is a file, and a line or 0.
type Place struct {
	File string
	Line int
}

// An Origin is a HelmRelease, as NAMESPACE/NAME, with its cluster and its place in the repository if they are known.
type Origin struct {
	Cluster, HelmRelease string
	Place
}

func (o Origin) String() string {
	parts := []string{o.Cluster, o.HelmRelease, o.File}
	if o.HelmRelease != "" {
		parts[1] = "HelmRelease " + o.HelmRelease
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// A Refusal is the answer of the API server, or of KEDA, to an autoscaler.
type Refusal int

// The answers.
const (
	Accepted Refusal = iota
	// IfStrict marks an unknown field, which Helm 3 drops and Helm 4 and kubectl refuse.
	IfStrict
	// Possible marks what rests on a feature gate, or on an assumed version.
	Possible
	Certain
)

// A Fix is what fixes a fault.
type Fix struct {
	// Advice is an instruction, which reads right whether hpafix or the user carries it out.
	Advice Text
	// Edits land whole or not at all. Without them the fix is the user's to make.
	Edits []manifest.Edit
	// Flags are those with which `helm hpafix upgrade` carries the advice out on a running release.
	Flags []string
	// ByDeploying is set if deploying a running release through hpafix carries the advice out, with no option.
	ByDeploying bool
	// NeedsSizing is set if the fix needs a request from `suggest`.
	NeedsSizing bool
	// OutsideRelease is set if the fix is no change to the release, such as deleting a pod.
	OutsideRelease bool
	// Harms check, once all repairs are made, whether this repair has left the release worse off.
	// If any of them returns a reason, the run starts over without these edits.
	Harms []Harm
}

// A Harm returns why a repair must be skipped, in whole sentences, or nothing.
type Harm func(repaired *scaling.Index) Text

// Harm returns the reason of the first harm that has one, or nothing.
func (f Fix) Harm(repaired *scaling.Index) Text {
	for _, harm := range f.Harms {
		if reason := harm(repaired); !reason.IsZero() {
			return reason
		}
	}
	return Text{}
}

// Advise gives the finding its fix in words.
func (f *Finding) Advise(format string, args ...any) *Finding {
	f.Fix.Advice = Textf(format, args...)
	return f
}

// By gives the edits that carry the advice out.
func (f *Finding) By(edits ...manifest.Edit) *Finding {
	f.Fix.Edits = edits
	return f
}

// Unless adds checks for harm, any of which can cancel the edits. It ignores those that are nil.
func (f *Finding) Unless(harms ...Harm) {
	for _, harm := range harms {
		if harm != nil {
			f.Fix.Harms = append(f.Fix.Harms, harm)
		}
	}
}

// ObjectID names the object, and is empty if there is none.
func (f *Finding) ObjectID() resid.ResId {
	if f.Object == nil {
		return resid.ResId{}
	}
	return f.Object.ID()
}

// Fault names the object and the problem.
func (f *Finding) Fault(host Host) string {
	if f.Object == nil {
		return f.Problem.For(host)
	}
	return f.Object.String() + ": " + f.Problem.For(host)
}

// Message names the object, the problem and the fix, and for a running object where to make that.
func (f *Finding) Message(host Host) string {
	return strings.TrimSpace(f.Fault(host) + " " + f.ToDo(host))
}

// ProblemApartFromNames returns the problem without the names of the autoscaler and its target, so that a report
// can group the findings that differ only in those.
func (f *Finding) ProblemApartFromNames(host Host) string {
	problem := f.Problem.For(host)
	if a := f.Autoscaler; a != nil {
		problem = strings.NewReplacer(a.Object.String(), "", a.Target().String(), "").Replace(problem)
	}
	return problem
}
