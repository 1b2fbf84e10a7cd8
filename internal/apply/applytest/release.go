// Package applytest simulates Helm, hpafix and an autoscaler on the model of package apply. The unit tests walk every
// short history with it, and the end-to-end tests compare each of its steps with the real cluster.
package applytest

import (
	"slices"

	"github.com/hpafix/hpafix/internal/apply"
)

// A Status is the status of a Helm revision.
type Status int

// The statuses.
const (
	Deployed Status = iota
	Superseded
	Failed
	Uninstalled
)

// A Revision is a stored revision with its status.
type Revision struct {
	apply.Revision
	Status Status
}

// A Release is a Helm release with one workload. Its methods return copies.
type Release struct {
	// Revisions has the oldest first.
	Revisions []Revision
	Live      apply.Object
	// Autoscaler is the live autoscaler in the cluster.
	Autoscaler apply.Autoscaler
	// Method is ClientSide for Helm 3, and ServerSide for Helm 4.
	Method apply.Method
	// HasClaims is set if the workload's pods have volume claims.
	HasClaims bool
}

// A Trace is what one step has done.
type Trace struct {
	// Stop is the reason why hpafix ended the step, if it did.
	Stop apply.Stop
	// PrintedCommandRisk is the risk for which the post-renderer printed a command that the user then ran.
	PrintedCommandRisk apply.RiskKind
	// Coming is the manifest that the step was to apply, as hpafix sees it.
	Coming apply.Manifest
	// Floor is the fewest pods and claims that the rule lets the step leave.
	Floor int64
	// Plan is the last plan that hpafix made.
	Plan apply.Plan
	// HasFailed is set if Helm ran and failed.
	HasFailed bool
	// Counts has each count that the workload had, from before the step to after it.
	Counts []int64
	// ClaimsKept is the number of pods whose claims survived.
	ClaimsKept int64
	// Ending is what hpafix did after Helm, if it ran Helm itself.
	Ending apply.Ending

	wasCreated bool
}

// A run is a release in the middle of a step.
type run struct {
	Release
	Trace
}

func (r Release) begin() *run {
	// A step adds two revisions at most.
	r.Revisions = append(make([]Revision, 0, len(r.Revisions)+2), r.Revisions...)
	started := &run{Release: r}
	started.ClaimsKept = r.Live.Replicas
	started.setLive(r.Live)
	return started
}

// end lets the autoscaler enforce its bounds.
func (r *run) end() (Release, Trace) {
	if r.Live.Exists {
		r.scale(r.Autoscaler.Bound(r.Live.Replicas))
	}
	return r.Release, r.Trace
}

func (r *run) setLive(live apply.Object) {
	live.HasClaims = live.Exists && r.HasClaims
	r.Live = live
	if !live.Exists {
		return
	}
	r.Counts = slices.Compact(append(r.Counts, live.Replicas))
	if live.DeletesClaims {
		r.ClaimsKept = min(r.ClaimsKept, live.Replicas)
	}
}

// scale writes through the scale subresource. A change replaces the owners of spec.replicas, but a field without an
// owner does not get one.
func (r *run) scale(count int64) {
	live := r.Live
	if live.Replicas != count && live.Owners != 0 {
		live.Owners = apply.Others
	}
	live.Replicas = count
	r.setLive(live)
}

// Scale returns the release with another count, as an autoscaler or kubectl scale sets it.
func (r Release) Scale(count int64) Release {
	step := r.begin()
	step.scale(count)
	scaled, _ := step.end()
	return scaled
}

// Newest returns the last revision, or the zero value.
func (r Release) Newest() Revision {
	if len(r.Revisions) == 0 {
		return Revision{}
	}
	return r.Revisions[len(r.Revisions)-1]
}

// Base returns the revision that an upgrade compares with, or the zero value.
func (r Release) Base() Revision {
	if r.Newest().Status == Uninstalled {
		return Revision{}
	}
	for _, revision := range slices.Backward(r.Revisions) {
		if revision.Status == Deployed {
			return revision
		}
	}
	return r.Newest()
}

// Revision returns the revision with the given number, or the zero value.
func (r Release) Revision(number int) Revision {
	for _, revision := range r.Revisions {
		if revision.Number == number {
			return revision
		}
	}
	return Revision{}
}

// withClusterAutoscaler returns a manifest as hpafix sees it once it has read the cluster. A live autoscaler that the
// base lacks was left behind by a failed upgrade. Helm will not delete it, so it scales a workload that has no other.
func (r Release) withClusterAutoscaler(m apply.Manifest, base Revision) apply.Manifest {
	isLeftBehind := r.Autoscaler.Exists && !base.Autoscaler.Exists
	lacksOwn := m.Exists && !m.Autoscaler.Exists
	if isLeftBehind && lacksOwn {
		m.Autoscaler = r.Autoscaler
		m.Autoscaler.Works = true
		m.Autoscaler.IsOutside = true
	}
	return m
}

// asStored undoes withClusterAutoscaler.
func asStored(m apply.Manifest) apply.Manifest {
	if m.Autoscaler.IsOutside {
		m.Autoscaler = apply.Autoscaler{}
	}
	return m
}

// history returns the revisions as hpafix sees them. surveyed and base are the release and its base at the time when
// hpafix read the cluster's autoscalers.
func (r Release) history(surveyed Release, base Revision) []apply.Revision {
	history := make([]apply.Revision, len(r.Revisions))
	for i, revision := range r.Revisions {
		seen := surveyed.withClusterAutoscaler(revision.Manifest, base)
		history[i] = apply.Revision{Number: revision.Number, Manifest: seen}
	}
	return history
}

// write carries out hpafix's edits.
func (r *run) write(edits apply.Edits) {
	liveEdits := apply.Edits{HandOver: edits.HandOver, Disown: edits.Disown, Retain: edits.Retain}
	r.Live = apply.Snapshot{Live: r.Live}.With(liveEdits).Live
	for _, edited := range edits.Revisions {
		i := slices.IndexFunc(r.Revisions, func(stored Revision) bool { return stored.Number == edited.Number })
		r.Revisions[i].Manifest = asStored(edited.Manifest)
	}
}
