package applytest

import "github.com/hpafix/hpafix/internal/apply"

// A Failure says when a hook fails an upgrade.
type Failure int

// The failures.
const (
	NoFailure Failure = iota
	BeforeApply
	AfterApply
)

// Flags are those of Helm's that concern the pods.
type Flags struct{ Atomic, Force, ForceConflicts bool }

func (r Release) method(flags Flags) apply.Method {
	if flags.Force {
		return apply.Replace
	}
	return r.Method
}

// helmUpgrade is `helm upgrade --install`, given the manifest that its post-renderer returns.
func (r *run) helmUpgrade(coming apply.Manifest, failure Failure, flags Flags) {
	base := r.Base()
	coming = asStored(coming)
	coming.Removed = 0 // a note is an edit of the record, and no part of a render
	stored := base.Manifest
	if !stored.Exists && coming.Exists {
		stored = coming
	}
	if r.record(stored, coming, failure, flags) || !flags.Atomic {
		return
	}
	if base.Number == 0 { // Helm takes a failed install back
		r.Release = r.Uninstall()
		r.Revisions = nil
	} else if last := r.lastSuccess(); last != 0 {
		r.helmRollback(last, flags)
	}
}

func (r Release) lastSuccess() (number int) {
	for _, revision := range r.Revisions {
		if revision.Status == Deployed || revision.Status == Superseded {
			number = revision.Number
		}
	}
	return number
}

// helmRollback compares with the newest revision, or where that lacks the workload, with the running object.
func (r *run) helmRollback(to int, flags Flags) {
	stored := r.Newest().Manifest
	target := r.Revision(to).Manifest
	if !stored.Exists && target.Exists {
		stored = apply.Manifest{Exists: true, Replicas: apply.Stated(r.Live.Replicas)}
	}
	r.record(stored, target, NoFailure, flags)
}

// record applies a manifest, stores it as a new revision, and reports whether it is deployed.
func (r *run) record(stored, coming apply.Manifest, failure Failure, flags Flags) bool {
	how := r.method(flags)
	conflicts := r.Live.Exists && coming.Exists && apply.Conflicts(coming, r.Live, how)
	isRefused := conflicts && !flags.ForceConflicts
	switch {
	case failure == BeforeApply:
	case isRefused:
		// Helm goes on to apply the other objects, and deletes none.
		if coming.Autoscaler.Exists {
			r.Autoscaler = coming.Autoscaler
		}
	default:
		if coming.Exists && !r.Live.Exists {
			r.wasCreated = true
		}
		r.setLive(apply.Predict(stored, coming, r.Live, how))
		if coming.Autoscaler.Exists || stored.Autoscaler.Exists {
			r.Autoscaler = coming.Autoscaler
		}
	}

	revision := Revision{Revision: apply.Revision{Number: r.Newest().Number + 1, Manifest: coming}}
	if failure != NoFailure || isRefused {
		revision.Status = Failed
		r.HasFailed = true
	}
	for i := range r.Revisions {
		if revision.Status == Deployed && r.Revisions[i].Status == Deployed {
			r.Revisions[i].Status = Superseded
		}
	}
	r.Revisions = append(r.Revisions, revision)
	return revision.Status == Deployed
}

// HelmRollback is a plain `helm rollback`.
func (r Release) HelmRollback(to int, flags Flags) (Release, Trace) {
	step := r.begin()
	step.helmRollback(to, flags)
	return step.end()
}

// Uninstall is `helm uninstall --keep-history`.
func (r Release) Uninstall() Release {
	step := r.begin()
	step.setLive(apply.Predict(r.Newest().Manifest, apply.Manifest{}, r.Live, r.Method))
	if r.Newest().Autoscaler.Exists {
		step.Autoscaler = apply.Autoscaler{}
	}
	step.Revisions[len(r.Revisions)-1].Status = Uninstalled
	return step.Release
}
