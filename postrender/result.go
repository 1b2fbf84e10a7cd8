package postrender

import (
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
)

// The types here are defined types, and not aliases of the internal ones. With an alias, moving
// the internal type to another package would change the API, as apidiff and reflection see it.

// A File is a stream of YAML or JSON documents. Its Name is used in
// messages, and Content holds the bytes.
type File engine.File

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
	return manifest.JoinTexts(texts...)
}

// An Object identifies a Kubernetes object. Namespace is the object's own or
// else the release's, and empty if neither is known.
type Object struct {
	Kind, Namespace, Name string
}

// String returns the kind and the name.
func (o Object) String() string { return o.Kind + " " + o.Name }

// A Severity says how bad a fault is, as long as it is not repaired.
type Severity finding.Severity

// The severities.
const (
	Error   = Severity(finding.Error)   // rejected, or cannot scale as meant
	Warning = Severity(finding.Warning) // scales, but something else sets the count or may stop it
	Info    = Severity(finding.Info)
)

// A Finding is one fault in the input.
type Finding struct {
	Rule     string
	Severity Severity
	// Object is the object that has the fault. It is zero for a fault in an overlay.
	Object Object
	// File and Line are the place in the input. Source is the chart's
	// template, where Helm names it.
	File, Source string
	Line         int
	// Problem gives the fault and its consequence, and Remedy what to do.
	Problem, Remedy string
	// Fixed reports that the output has the fix, which Edits spell out.
	Fixed bool
	Edits []Edit
	// Stops reports that the output should not be applied until the user has acted, such as by
	// choosing what becomes of replicas. [Renderer.Run] and [Renderer.Filter] fail on it.
	Stops bool
}

// Message names the object, the consequence and the fix.
func (f Finding) Message() string {
	message := f.Problem + " " + f.Remedy
	if f.Object.Kind == "" {
		return message
	}
	return f.Object.String() + ": " + message
}

// An Op is what an Edit does.
type Op manifest.Op

// The operations.
const (
	// Set writes Value, and creates the parent maps that are missing or null.
	// If the index is a list's length, it appends.
	Set = Op(manifest.Set)
	// Delete removes a key or a list item.
	Delete = Op(manifest.Delete)
	// Rename gives a value the new key Key.
	Rename = Op(manifest.Rename)
	// Reorder puts a list's item Order[i] in place i.
	Reorder = Op(manifest.Reorder)
)

// An Edit is one change to an object. Its Path refers to the object after the earlier edits.
type Edit struct {
	Object Object
	// Position is the File, Line and Column at which the object starts. It tells
	// two objects of one name apart.
	Position Position
	Op       Op
	// Path holds map keys, and list indexes in decimal.
	Path []string
	// Value is nil, a bool, int64, float64 or string, []any or map[string]any.
	Value any
	Key   string
	Order []int
}

// A Position is a place in the input.
type Position manifest.Position

// An Autoscaler sums up an HPA or ScaledObject as it is after the repairs.
type Autoscaler struct {
	Object Object
	Target Object
	// OwnsCount reports that the target is part of the release and, as
	// repaired, states no replicas.
	OwnsCount                bool
	MinReplicas, MaxReplicas int64
	// Metrics describes, for each metric, the load at which the autoscaler scales.
	Metrics []string
	Status  Status
	// Findings holds indexes into [Result.Findings].
	Findings []int
}

// A Status sums up an autoscaler in a word or two.
type Status engine.Status

// The statuses. The first that applies is given.
const (
	Broken    = Status(engine.Broken)    // an error is left
	Paused    = Status(engine.Paused)    // a ScaledObject that is told not to scale
	NotJudged = Status(engine.NotJudged) // its pods or metrics cannot be seen, or it is skipped
	AtRisk    = Status(engine.AtRisk)    // a warning is left
	Repaired  = Status(engine.Repaired)
	Healthy   = Status(engine.Healthy)
)
