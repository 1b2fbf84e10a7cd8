// Package apply models what Helm does to one workload's pods and volume claims, and decides what hpafix must do to
// keep them. It does no I/O, so a test can walk every short history of a release.
//
// Its decisions keep one rule. An apply leaves an autoscaled workload at least the smaller of two numbers: the pods
// that it runs, and the pods that the new revision asks for. It deletes none of those pods' claims. The same holds for
// a rollback to the deployed revision, right after the apply. And after `helm hpafix`, a workload that is new, or has
// no working autoscaler, runs at least what the revision asks for.
//
// A revision asks for the replicas that it states, even beside an autoscaler. Otherwise, with a working autoscaler,
// it asks for the running pods, within that autoscaler's bounds. Otherwise it asks for the number that hpafix
// removed from it, or else for the running pods.
//
// Predict says what one apply does. Decide says what must happen before Helm runs, and Finish what must follow.
//
// The package uses these terms:
//   - The base is the revision that Helm compares with, and the coming revision is the one that it is about to apply.
//   - A count is a value of spec.replicas. A written count is one that hpafix has put into a stored revision.
//   - A workload is parked if it was scaled to 0 on purpose. An HPA leaves such a workload alone.
package apply

// A Manifest is the workload as one revision defines it. The zero value is a revision that lacks the workload.
type Manifest struct {
	Exists     bool
	Replicas   Replicas
	WhenScaled Policy
	Autoscaler Autoscaler

	// The other fields say how hpafix has edited the manifest.

	// Removed is the chart's count, if hpafix has removed one, or else 0.
	Removed int64
	// WrittenIn is the number of the revision that hpafix wrote Replicas into, or 0 if the count is the chart's.
	// A rollback copies the manifest into a revision with another number.
	WrittenIn int
	// HadDelete is set if hpafix has changed WhenScaled from Delete to Retain.
	HadDelete bool
}

// Replicas is the field spec.replicas. The zero value means that the field is absent.
type Replicas struct {
	IsStated, IsNull bool
	Count            int64
}

// Stated returns the field set to a count.
func Stated(count int64) Replicas { return Replicas{IsStated: true, Count: count} }

// IsAbsent reports whether the manifest lacks the field altogether.
func (r Replicas) IsAbsent() bool { return r == Replicas{} }

// A Policy is a StatefulSet's whenScaled. It is "" if the field is absent, and Kubernetes then defaults to Retain.
type Policy string

// The policies.
const (
	Retain Policy = "Retain"
	Delete Policy = "Delete"
)

// An Autoscaler is the HPA or ScaledObject that scales the workload in one revision. The zero value is none.
type Autoscaler struct {
	Exists bool
	// Works is false if the autoscaler does not follow the load. It then still keeps the count within its bounds.
	Works bool
	// Min and Max are 0 if no bound is enforced, as with a paused ScaledObject.
	Min, Max int64
	// IsOutside is set if the autoscaler is in the cluster but is not part of the release.
	IsOutside bool
	// WakesFromZero is set for KEDA. Under an HPA, a count of 0 parks the workload.
	WakesFromZero bool
}

// Cap lowers a count to the autoscaler's maximum, if it has one.
func (a Autoscaler) Cap(count int64) int64 {
	if a.Max == 0 {
		return count
	}
	return min(count, a.Max)
}

// Bound brings a count within the autoscaler's bounds, as its next sync does whatever the load. A count of 0 stays.
func (a Autoscaler) Bound(count int64) int64 {
	if count == 0 {
		return 0
	}
	return a.Cap(max(count, a.Min))
}

// StatesOwnCount reports whether the manifest states a count that is the chart's, and not one that hpafix wrote.
func (m Manifest) StatesOwnCount() bool { return m.Replicas.IsStated && !m.hasWrittenCount() }

func (m Manifest) hasWrittenCount() bool { return m.WrittenIn != 0 }

// LeavesCountToAutoscaler reports whether the manifest has an autoscaler, and no spec.replicas.
func (m Manifest) LeavesCountToAutoscaler() bool { return m.Autoscaler.Exists && m.Replicas.IsAbsent() }

// WithoutReplicas returns the manifest without spec.replicas. The chart's own count is kept in Removed.
func (m Manifest) WithoutReplicas() Manifest {
	if m.StatesOwnCount() && m.Removed == 0 {
		m.Removed = m.Replicas.Count
	}
	m.Replicas = Replicas{}
	m.WrittenIn = 0
	return m
}

// WithoutWrittenCount returns the manifest without a count that hpafix wrote, which may have gone stale.
func (m Manifest) WithoutWrittenCount() Manifest {
	if m.hasWrittenCount() {
		return m.WithoutReplicas()
	}
	return m
}

// AssumedAutoscaled is a placeholder for a manifest that nobody has seen. It has no replicas, and a working autoscaler.
func AssumedAutoscaled() Manifest {
	return Manifest{Exists: true, Autoscaler: Autoscaler{Exists: true, Works: true, WakesFromZero: true}}
}

func (m Manifest) isParked() bool { return m.Replicas == Stated(0) && !m.Autoscaler.WakesFromZero }

// startingCount returns the pods that a new workload starts with, if the manifest leaves it to its autoscaler.
func (m Manifest) startingCount() int64 { return m.Autoscaler.Bound(max(m.Removed, 1)) }

// An Object is the live workload in the cluster.
type Object struct {
	Exists   bool
	Replicas int64
	// Owners are the field managers that own spec.replicas.
	Owners Owners
	// DeletesClaims is set if whenScaled is Delete, and HasClaims if the pods have claims to delete.
	DeletesClaims, HasClaims bool
	// IsKept is set if helm.sh/resource-policy keeps Helm from deleting it.
	IsKept bool
	// IsCustom is set for a custom resource, even if it does not exist.
	IsCustom bool
}

// Owners is a set of field managers.
type Owners uint8

// The field managers.
const (
	// Helm is the field manager named helm.
	Helm Owners = 1 << iota
	// Handover is hpafix's own manager, which keeps a server-side apply from deleting the field.
	Handover
	// Others stands for the rest, such as an autoscaler or kubectl edit.
	Others
)

// A Revision is the workload's manifest in one revision that Helm has stored.
type Revision struct {
	Number int
	Manifest
}
