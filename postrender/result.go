package postrender

import (
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A File is a stream of YAML or JSON documents. Its name is used in messages.
type File struct {
	Name    string
	Content []byte
}

// A Result is the outcome of one run.
type Result struct {
	Files []RepairedFile
	// Findings are in the order in which their edits were applied.
	Findings    []Finding
	Autoscalers []Autoscaler
}

// A RepairedFile is one input before and after, as UTF-8 with no byte order mark.
type RepairedFile struct {
	Name          string
	Before, After []byte
}

// Manifests returns all the repaired files as one stream.
func (r *Result) Manifests() []byte {
	var texts [][]byte
	for _, file := range r.Files {
		texts = append(texts, file.After)
	}
	return manifest.Join(texts...)
}

// An Object identifies a Kubernetes object. Namespace is the object's own or
// else the release's, and empty if neither is known.
type Object struct {
	Kind, Namespace, Name string
}

func identify(o *scaling.Object) Object {
	return Object{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

// String returns the kind and the name.
func (o Object) String() string { return o.Kind + " " + o.Name }

// A Severity says how bad a fault is, as long as it is not repaired.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // rejected, or cannot scale as meant
	Warning Severity = "warning" // scales, but is fought or at risk
	Info    Severity = "info"
)

// A Finding is one fault in the input.
type Finding struct {
	Rule     string
	Severity Severity
	// Object has the fault. It is zero for a fault in an overlay.
	Object Object
	// File and Line are the place in the input. Source is the chart's
	// template, where Helm names it.
	File, Source string
	Line         int
	// Problem gives the fault and its consequence, and Remedy what to do.
	Problem, Remedy string
	// Fixed reports that the output has the remedy, which Edits spell out.
	Fixed bool
	Edits []Edit
}

// Message names the object, the consequence and the remedy.
func (f Finding) Message() string {
	message := f.Problem + " " + f.Remedy
	if f.Object.Kind == "" {
		return message
	}
	return f.Object.String() + ": " + message
}

// An Op is what an Edit does.
type Op string

// The operations.
const (
	// Set writes Value, making any missing or null maps on the way. One past
	// the end of a list, it appends.
	Set Op = "set"
	// Delete removes a key or a list item.
	Delete Op = "delete"
	// Rename gives a value the new key Key.
	Rename Op = "rename"
	// Reorder puts a list's item Order[i] in place i.
	Reorder Op = "reorder"
)

// An Edit is one change to an object, as the edits before it left the object.
type Edit struct {
	Object Object
	Op     Op
	// Path holds map keys, and list indexes in decimal.
	Path []string
	// Value is nil, a bool, int64, float64 or string, []any or map[string]any.
	Value any
	Key   string
	Order []int
}
