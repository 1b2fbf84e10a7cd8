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

// Flags are the Helm flags that affect the pods.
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
	coming.Removed = 0 // hpafix notes the removed count in the record later. A render never has it.
	stored := base.Manifest
	if !stored.Exists && coming.Exists {
		stored = coming
	}
	isDeployed := r.applyAndStore(stored, coming, failure, flags)
	if isDeployed || !flags.Atomic {
		return
	}
	if base.Number == 0 { // Helm uninstalls a failed install.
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

// helmRollback is `helm rollback`. Helm compares with the newest revision, or with the live object if that revision
// lacks the workload.
func (r *run) helmRollback(to int, flags Flags) {
	stored := r.Newest().Manifest
	target := r.Revision(to).Manifest
	if !stored.Exists && target.Exists {
		stored = apply.Manifest{Exists: true, Replicas: apply.Stated(r.Live.Replicas)}
	}
	r.applyAndStore(stored, target, NoFailure, flags)
}

// applyAndStore applies a manifest, stores it as a new revision, and reports whether that revision is deployed.
func (r *run) applyAndStore(stored, coming apply.Manifest, failure Failure, flags Flags) bool {
	how := r.method(flags)
	isUpdate := r.Live.Exists && coming.Exists
	conflicts := isUpdate && apply.Conflicts(coming, r.Live, how)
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
