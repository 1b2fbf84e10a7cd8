package apply

// A Method is how Helm changes an object that exists.
type Method int

// The methods.
const (
	// ClientSide patches the object. It deletes the fields that the stored manifest has and the coming one lacks.
	ClientSide Method = iota
	// ServerSide deletes the fields that the coming manifest lacks and that Helm alone owns.
	ServerSide
	// Replace is --force, which replaces the object with the coming manifest.
	Replace
)

// defaultReplicas is what Kubernetes gives a workload that loses the field.
const defaultReplicas = 1

// Predict returns the workload after one apply, before any autoscaler acts. stored is the manifest that Helm compares
// with. For an apply that Conflicts, it returns the result under --force-conflicts.
func Predict(stored, coming Manifest, live Object, how Method) Object {
	switch {
	case !coming.Exists:
		return deleted(stored, live)
	case !live.Exists:
		return created(coming, live, how)
	case how == Replace:
		return replaced(coming, live)
	}
	live.DeletesClaims = deletesClaimsAfter(stored, coming, live, how)
	if how == ServerSide {
		return appliedServerSide(coming, live)
	}
	return patched(stored, coming, live)
}

// Conflicts reports whether the API server refuses the apply, unless Helm is given --force-conflicts.
func Conflicts(coming Manifest, live Object, how Method) bool {
	if how != ServerSide || coming.Replicas.IsAbsent() {
		return false
	}
	hasOtherOwner := live.Owners&^Helm != 0
	return hasOtherOwner && coming.Replicas.orDefault() != live.Replicas
}

func (r Replicas) orDefault() int64 {
	if r.IsStated {
		return r.Count
	}
	return defaultReplicas
}

// deleted predicts an apply that lacks the workload. Helm deletes only the objects of the stored manifest.
func deleted(stored Manifest, live Object) Object {
	if !stored.Exists || live.IsKept {
		return live
	}
	return Object{IsCustom: live.IsCustom}
}

func created(coming Manifest, live Object, how Method) Object {
	live.Exists = true
	live.Replicas = coming.Replicas.orDefault()
	live.DeletesClaims = coming.WhenScaled == Delete
	// A server-side apply owns only what it states. Any other write owns the defaults too.
	if how != ServerSide || !coming.Replicas.IsAbsent() {
		live.Owners = Helm
	}
	return live
}

func replaced(coming Manifest, live Object) Object {
	live.DeletesClaims = coming.WhenScaled == Delete
	return live.setByHelm(coming.Replicas.orDefault())
}

func appliedServerSide(coming Manifest, live Object) Object {
	switch {
	case !coming.Replicas.IsAbsent():
		live = live.setByHelm(coming.Replicas.orDefault())
		live.Owners |= Helm
	case live.Owners == Helm:
		live.Replicas = defaultReplicas
		live.Owners = 0
	default:
		live.Owners &^= Helm
	}
	return live
}

func patched(stored, coming Manifest, live Object) Object {
	isSame := stored.Replicas == coming.Replicas
	// Helm corrects a changed live count only if the manifest states replicas. For a custom resource it compares only
	// the two manifests, and never looks at the live object.
	ignoresDrift := live.IsCustom || coming.Replicas.IsAbsent()
	if isSame && ignoresDrift {
		return live
	}
	return live.setByHelm(coming.Replicas.orDefault())
}

func deletesClaimsAfter(stored, coming Manifest, live Object, how Method) bool {
	isSame := stored.WhenScaled == coming.WhenScaled
	comparesOnlyManifests := how == ClientSide && live.IsCustom
	ignoresDrift := comparesOnlyManifests || coming.WhenScaled == ""
	if isSame && ignoresDrift {
		return live.DeletesClaims
	}
	return coming.WhenScaled == Delete
}

// setByHelm returns the object after Helm has set its count. A field manager that changes a field becomes its only
// owner.
func (o Object) setByHelm(count int64) Object {
	if count != o.Replicas {
		o.Replicas = count
		o.Owners = Helm
	}
	return o
}
