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

// Upgrade returns the release after an upgrade, and what happened during it.
func (r Release) Upgrade(u Upgrade) (Release, Trace) {
	step := r.begin()
	base := r.Base()
	// Only helm hpafix reads the cluster before it repairs the render. The other tools repair first.
	step.Coming = r.withClusterAutoscaler(repair(u.Render, false), base)
	switch u.Tool {
	case PlainHelm:
		step.Coming = u.Render
		step.helmUpgrade(u.Render, u.Failure, u.Flags)
	case PostRenderer, Helmfile:
		step.postRenderedUpgrade(u)
	case Terraform:
		step.terraformApply(u)
	case HelmHpafix:
		deployed := r.withClusterAutoscaler(base.Manifest, base)
		step.Coming = repair(r.withClusterAutoscaler(u.Render, base), deployed.LeavesCountToAutoscaler())
		step.helmHpafixUpgrade(u)
	}
	step.Floor = floorOf(step.Coming, r.Live)
	if u.Atomic && step.HasFailed {
		step.Floor = min(step.Floor, floorOf(r.Revision(r.lastSuccess()).Manifest, r.Live))
	}
	return step.end()
}

// repair models the rule named replicas. It keeps a count above the minimum of a broken autoscaler, unless the caller
// knows that the release already runs without that count.
func repair(render apply.Manifest, isAlreadyDropped bool) apply.Manifest {
	autoscaler := render.Autoscaler
	if !autoscaler.Exists || render.Replicas == apply.Stated(0) {
		return render
	}
	isSafeToDrop := autoscaler.Works || render.Replicas.Count <= autoscaler.Min
	if isSafeToDrop || isAlreadyDropped {
		return render.WithoutReplicas()
	}
	return render
}

// snapshot returns what a command knows once it has read the cluster's autoscalers.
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
		s.History = r.history(r, base)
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
		r.PrintedCommandRisk = r.Plan.Risk.Kind
		r.runPrintedCommand()
		goesOn = try()
	}
	if goesOn {
		r.helmUpgrade(r.Coming, u.Failure, u.Flags)
	}
}

// unknownFlags are what adopt assumes of the upgrade after it.
var unknownFlags = Flags{ForceConflicts: true}

// adopt is `hpafix adopt` without a render. It reads the workload, but not the cluster's autoscalers.
func (r *run) adopt(coming apply.Manifest, isGuess bool) {
	s := r.snapshot(coming, r.Base(), unknownFlags)
	s.IsGuess = isGuess
	for i := range s.History {
		s.History[i].Manifest = asStored(s.History[i].Manifest)
	}
	r.decide(s, apply.Adopt)
}

// adoptByGuess is `adopt RELEASE --if-exists`. It guesses the coming manifest from the base, and from a failed upgrade
// after the base.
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

// runPrintedCommand runs what the post-renderer prints when it stops: `kubectl patch` for whenScaled, and
// `adopt RELEASE KIND/NAME[=COUNT]`, each only if it is needed.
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

// needsDecision reports whether hpafix looks at the workload at all. It ignores one that left the release earlier.
func (r *run) needsDecision(base Revision) bool {
	isCurrent := base.Exists || r.Base().Exists
	return isCurrent || r.Coming.Exists
}

func (r *run) helmHpafixUpgrade(u Upgrade) {
	if !r.needsDecision(r.Base()) {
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
	r.finish(s, plan, r.history(before, base))
}

// Rollback is `helm hpafix rollback --yes`.
func (r Release) Rollback(to int, flags Flags) (Release, Trace) {
	step := r.begin()
	base := r.Newest()
	step.Coming = repair(r.withClusterAutoscaler(r.Revision(to).WithoutWrittenCount(), base), false)
	step.Floor = floorOf(step.Coming, r.Live)
	s := r.snapshot(step.Coming, base, flags)
	s.RollbackTo = to
	if !step.needsDecision(base) {
		step.helmRollback(to, flags)
	} else if step.decide(s, apply.Deploy) {
		step.helmRollback(to, flags)
		step.finish(s, step.Plan, step.history(r, base))
	}
	return step.end()
}

// finish does what hpafix does once Helm has exited. hpafix does not read the cluster's autoscalers again, so history
// must have those from before Helm ran.
func (r *run) finish(s apply.Snapshot, plan apply.Plan, history []apply.Revision) {
	r.Ending = apply.Finish(s, plan, apply.Result{
		HasFailed: r.HasFailed, Live: r.Live, WasCreated: r.wasCreated,
		History: history, Base: r.Base().Number, Newest: r.Newest().Number,
	})
	if r.Ending.RaiseTo > 0 {
		live := r.Live
		live.Replicas = r.Ending.RaiseTo
		live.Owners = 0
		r.setLive(live)
	}
	r.write(r.Ending.Edits)
}
