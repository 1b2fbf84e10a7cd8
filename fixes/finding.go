package fixes

import (
	"fmt"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

type severity string

const (
	sevError   severity = "error"   // rejected, or cannot scale as meant
	sevWarning severity = "warning" // scales, but is fought or at risk
	sevInfo    severity = "info"
)

// A Finding is one fault, with its repair if there is a safe one.
type Finding struct {
	Severity severity
	// At is the faulty field. Its object is the one that the finding is about.
	At manifest.Value
	// Autoscaler is the one that suffers, or nil.
	Autoscaler *scaling.Autoscaler
	// Problem gives the fault and its consequence. Remedy is an instruction,
	// which reads right whether hpafix or the user carries it out.
	Problem, Remedy string
	// Edits land whole or not at all.
	Edits []manifest.Edit
}

// remedy completes a finding.
func (f *Finding) remedy(format string, args ...any) *Finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

// by gives the edits that carry the remedy out.
func (f *Finding) by(edits ...manifest.Edit) { f.Edits = edits }

// show words a value for a message. It never quotes a map or a list.
func show(v manifest.Value) string {
	switch kind := v.Kind(); kind {
	case manifest.String:
		return fmt.Sprintf("%q", v.Str())
	case manifest.Number, manifest.Bool:
		return v.Text()
	default:
		return string(kind)
	}
}

// enumerate writes "a, b and c", and counts what is past the first few.
func enumerate[T any](items []T) string {
	const most = 5
	var words []string
	for _, item := range items[:min(len(items), most)] {
		words = append(words, fmt.Sprint(item))
	}
	if len(items) > most {
		words = append(words, fmt.Sprintf("%d more", len(items)-most))
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

// containersNamed writes "container a" or "containers a and b".
func containersNamed(names []string) string {
	if len(names) == 1 {
		return "container " + names[0]
	}
	return "containers " + enumerate(names)
}
