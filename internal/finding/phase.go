package finding

// A Phase is the part of a run in which a rule has its turn.
type Phase int

// The phases, in order.
const (
	// Normalise fixes names, versions, types and references. It starts again after
	// each rule that repairs, until nothing changes.
	Normalise Phase = iota + 1
	// Repair changes what the release does. It runs once.
	Repair
	// Diagnose only reads the repaired objects.
	Diagnose
	// Replicas decides on spec.replicas, from the findings so far.
	Replicas
)
