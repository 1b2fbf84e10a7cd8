package applytest

import "github.com/hpafix/hpafix/internal/apply"

// A Tool is how the user deploys, as the manual describes it.
type Tool string

// The tools.
const (
	// PlainHelm runs no hpafix.
	PlainHelm Tool = "plain Helm"
	// PostRenderer is Helm with the plain post-renderer. The user runs the command that a stop prints, and Helm again.
	PostRenderer Tool = "the post-renderer"
	// Helmfile is PostRenderer with a hook that runs adopt before every try.
	Helmfile Tool = "helmfile"
	// Terraform runs adopt on the coming render, and then Helm with a post-renderer that cannot check.
	Terraform Tool = "Terraform"
	// HelmHpafix is `helm hpafix upgrade --install --yes`.
	HelmHpafix Tool = "helm hpafix"
)

// An Upgrade is one `upgrade --install`.
type Upgrade struct {
	Tool Tool
	// Render is the workload as the chart renders it.
	Render  apply.Manifest
	Failure Failure
	Flags
}

// Upgrade returns the release after one.
func (r Release) Upgrade(u Upgrade) (Release, Trace) {
	step := r.begin()
	base := r.Base()
	// Only helm hpafix repairs with the cluster in sight.
	step.Coming = r.seen(repair(u.Render, false), base)
	switch u.Tool {
	case PlainHelm:
		step.Coming = u.Render
		step.helmUpgrade(u.Render, u.Failure, u.Flags)
	case PostRenderer, Helmfile:
		step.postRenderedUpgrade(u)
	case Terraform:
		step.terraformApply(u)
	case HelmHpafix:
		deployed := r.seen(base.Manifest, base)
		step.Coming = repair(r.seen(u.Render, base), deployed.LeavesCountToAutoscaler())
		step.ownUpgrade(u)
	}
	step.Floor = floorOf(step.Coming, r.Live)
	if u.Atomic && step.HasFailed {
		step.Floor = min(step.Floor, floorOf(r.Revision(r.lastSuccess()).Manifest, r.Live))
	}
	return step.end()
}

// repair is the rule replicas. It keeps a count that a broken autoscaler would not hold, unless the caller knows
// that the release already runs without it.
func repair(render apply.Manifest, isAlreadyDropped bool) apply.Manifest {
	autoscaler := render.Autoscaler
	if !autoscaler.Exists || render.Replicas == apply.Stated(0) {
		return render
	}
	isHeld := autoscaler.Works || render.Replicas.Count <= autoscaler.Min
	if isHeld || isAlreadyDropped {
		return render.WithoutReplicas()
	}
	return render
}

// snapshot is that of a command which has surveyed the cluster.
func (r Release) snapshot(coming apply.Manifest, base Revision, flags Flags) apply.Snapshot {
	s := apply.Snapshot{Live: r.Live, Coming: coming}
	s.Command = apply.Command{
		Method: r.method(flags), ForceConflicts: flags.ForceConflicts, IsAtomic: flags.Atomic,
		RollbackMethod: r.Method, Base: base.Number, LastSuccess: r.lastSuccess(),
	}
	if flags.Atomic {
		s.RollbackMethod = s.Method
	}
	if base.Number != 0 {
		s.History = r.history(func(m apply.Manifest) apply.Manifest { return r.seen(m, base) })
	}
	return s
}

// decide makes a plan, and writes its edits unless it stops.
func (r *run) decide(s apply.Snapshot, may apply.Rights) (goesOn bool) {
	r.Plan = apply.Decide(s, may)
	r.Stop = r.Plan.Stop
	if r.Stop != apply.NoStop {
		return false
	}
	r.write(r.Plan.Edits)
	return true
}

func (r *run) postRenderedUpgrade(u Upgrade) {
	try := func() bool {
		if u.Tool == Helmfile {
			r.adoptByGuess()
		}
		return r.decide(r.snapshot(r.Coming, r.Base(), u.Flags), apply.ReadOnly)
	}
	goesOn := try()
	if r.Stop == apply.NeedsEdits {
		r.Followed = r.Plan.Risk.Kind
		r.runPrintedCommand()
		goesOn = try()
	}
	if goesOn {
		r.helmUpgrade(r.Coming, u.Failure, u.Flags)
	}
}

// unknownFlags are what adopt assumes of the upgrade after it.
var unknownFlags = Flags{ForceConflicts: true}

// adopt is that command without a render, which reads nothing of the cluster but the workload.
func (r *run) adopt(coming apply.Manifest, isGuess bool) {
	s := r.snapshot(coming, r.Base(), unknownFlags)
	s.IsGuess = isGuess
	for i := range s.History {
		s.History[i].Manifest = asStored(s.History[i].Manifest)
	}
	r.decide(s, apply.Adopt)
}

// adoptByGuess is `adopt RELEASE --if-exists`, which goes by the base, and by a failed upgrade after it.
func (r *run) adoptByGuess() {
	if r.Base().Number == 0 {
		return
	}
	for _, revision := range []Revision{r.Base(), r.Newest()} {
		if repair(revision.Manifest, false).LeavesCountToAutoscaler() {
			r.adopt(apply.AssumedAutoscaled(), true)
			return
		}
	}
}

// runPrintedCommand is the patch of whenScaled if that is needed, and `adopt RELEASE KIND/NAME[=COUNT]`.
func (r *run) runPrintedCommand() {
	r.write(apply.Edits{Retain: r.Plan.Edits.Retain})
	switch {
	case r.Plan.Risk.Kind == apply.HelmMissesRetain:
	case r.Coming.Replicas.IsStated:
		r.adopt(apply.Manifest{Exists: true, Replicas: r.Coming.Replicas}, false)
	default:
		r.adopt(apply.AssumedAutoscaled(), false)
	}
}

func (r *run) terraformApply(u Upgrade) {
	isInstalled := r.Base().Number != 0
	if isInstalled && r.Coming.Exists {
		if !r.decide(r.snapshot(r.Coming, r.Base(), unknownFlags), apply.Adopt) {
			return
		}
	}
	r.helmUpgrade(r.Coming, u.Failure, u.Flags)
}

// isInQuestion reports whether hpafix looks at the workload at all. It does not at one that has long left the release.
func (r *run) isInQuestion(base Revision) bool {
	isCurrent := base.Exists || r.Base().Exists
	return isCurrent || r.Coming.Exists
}

func (r *run) ownUpgrade(u Upgrade) {
	if !r.isInQuestion(r.Base()) {
		r.helmUpgrade(r.Coming, u.Failure, u.Flags)
		return
	}
	if !r.decide(r.snapshot(r.Coming, r.Base(), u.Flags), apply.Deploy) {
		return
	}
	// hpafix decides once more when Helm hands it the real render, and can then edit nothing.
	s := r.snapshot(r.Coming, r.Base(), u.Flags)
	plan := apply.Decide(s, apply.Deploy)
	if plan.Risk.Kind != apply.NoRisk {
		r.Stop = apply.NeedsEdits
		return
	}
	coming := r.Coming
	if plan.StartWith > 0 {
		coming.Replicas = apply.Stated(plan.StartWith)
	}
	before := r.Release
	base := r.Base()
	r.helmUpgrade(coming, u.Failure, u.Flags)
	r.finish(s, plan, func(m apply.Manifest) apply.Manifest { return before.seen(m, base) })
}

// Rollback is `helm hpafix rollback --yes`.
func (r Release) Rollback(to int, flags Flags) (Release, Trace) {
	step := r.begin()
	base := r.Newest()
	step.Coming = repair(r.seen(r.Revision(to).WithoutWrittenCount(), base), false)
	step.Floor = floorOf(step.Coming, r.Live)
	s := r.snapshot(step.Coming, base, flags)
	s.RollbackTo = to
	if !step.isInQuestion(base) {
		step.helmRollback(to, flags)
	} else if step.decide(s, apply.Deploy) {
		step.helmRollback(to, flags)
		step.finish(s, step.Plan, func(m apply.Manifest) apply.Manifest { return r.seen(m, base) })
	}
	return step.end()
}

// finish sees the revisions beside the cluster as that was surveyed before Helm ran.
func (r *run) finish(s apply.Snapshot, plan apply.Plan, see func(apply.Manifest) apply.Manifest) {
	r.Ending = apply.Finish(s, plan, apply.Result{
		HasFailed: r.HasFailed, Live: r.Live, WasCreated: r.wasCreated,
		History: r.history(see), Base: r.Base().Number, Newest: r.Newest().Number,
	})
	if r.Ending.RaiseTo > 0 {
		live := r.Live
		live.Replicas = r.Ending.RaiseTo
		live.Owners = 0
		r.setLive(live)
	}
	r.write(r.Ending.Edits)
}
