package finding

import (
	"slices"

	"github.com/hpafix/hpafix/internal/scaling"
)

// A Kind says which fault a finding is, for code that handles some faults specially. Rule names are for users.
type Kind int

// The kinds.
const (
	// OtherFault is one that only its own rule has to know.
	OtherFault Kind = iota
	// TemplateRequest is a request that a pod template lacks, or states so that it does not serve a metric.
	TemplateRequest
	// PodRequest is a request that pods lack although their template has it, as with an injected sidecar.
	PodRequest
	// StatedReplicas is a count in the manifest of an autoscaled workload.
	StatedReplicas
	// Overlaid is a field that differs from an overlay, or a fault in an overlay.
	Overlaid
	UnsortedMetrics
	WrongBounds
	WrongTarget
	RivalAutoscaler
	SharedVolume
)

// A Resource is cpu or memory. As an argument of Textf, it marks a word that OfBothResources changes.
type Resource string

// An AmountOf is the option that gives a request for a resource, with the amount left to the user.
type AmountOf Resource

const bothResources Resource = scaling.CPU + " or " + scaling.Memory

// For words the option as the user would give it to a host.
func (a AmountOf) For(host Host) string {
	if Resource(a) == bothResources {
		return Requests.As("cpu=<amount>,memory=<amount>").For(host)
	}
	return Requests.As(string(a) + "=<amount>").For(host)
}

// OfBothResources returns a copy that says of cpu and memory what the finding says of one of them.
func (f *Finding) OfBothResources() *Finding {
	both := *f
	both.Resource = bothResources
	both.Problem = f.Problem.ofBothResources()
	both.Fix.Advice = f.Fix.Advice.ofBothResources()
	return &both
}

func (t Text) ofBothResources() Text {
	args := slices.Clone(t.args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case Resource:
			args[i] = bothResources
		case AmountOf:
			args[i] = AmountOf(bothResources)
		case Text:
			args[i] = arg.ofBothResources()
		}
	}
	return Text{t.format, args}
}
