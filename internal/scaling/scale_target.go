package scaling

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A ScaleTarget is a reference to a workload, and what it leads to.
type ScaleTarget struct {
	Ref                    manifest.Value
	APIVersion, Kind, Name string // with KEDA's defaults
	// Workload is the one scalable workload that the reference matches, or nil.
	Workload *Workload
	// SameName are the workloads of that name in the namespace, whatever their kind.
	SameName []*Workload
}

// Resolve follows a reference that from holds.
func (r *Release) Resolve(from *Object, ref manifest.Value) ScaleTarget {
	t := ScaleTarget{
		Ref: ref, APIVersion: ref.Get("apiVersion").Text(), Kind: ref.Get("kind").Text(), Name: ref.Get("name").Text(),
	}
	if from.Kind == kindScaledObject || from.Kind == kindHTTP {
		t.APIVersion = cmp.Or(t.APIVersion, "apps/v1")
		t.Kind = cmp.Or(t.Kind, kindDeployment)
	}
	if t.Name == "" {
		return t
	}
	t.SameName = r.workloads.all(from.Namespace, t.Name)
	matches := slices.DeleteFunc(slices.Clone(t.SameName), func(w *Workload) bool {
		return !t.MatchesKind(w.Info) || !w.Scalable()
	})
	// Several files may each hold a release with the same names.
	matches = prefer(matches, func(w *Workload) bool { return w.Namespace == from.Namespace })
	matches = prefer(matches, func(w *Workload) bool { return w.File() == from.File() })
	if len(matches) == 1 {
		t.Workload = matches[0]
	}
	return t
}

func prefer(workloads []*Workload, better func(*Workload) bool) []*Workload {
	if !slices.ContainsFunc(workloads, better) {
		return workloads
	}
	return slices.DeleteFunc(workloads, func(w *Workload) bool { return !better(w) })
}

// MatchesKind reports whether the reference leads to this kind. Kubernetes ignores
// the version and also knows each kind in lower case. The group extensions
// counts as apps, where its kinds went.
func (t ScaleTarget) MatchesKind(kind *KindInfo) bool {
	group := Group(t.APIVersion)
	if group == "extensions" {
		group = "apps"
	}
	namesKind := t.Kind == kind.Kind || t.Kind == strings.ToLower(kind.Kind)
	return namesKind && group == kind.Group()
}

// Custom reports whether the reference is to a custom resource's API group.
func (t ScaleTarget) Custom() bool { return isCustom(t.APIVersion) }

// KnownKind returns the workload kind that the reference names, give or take
// its case and a group that is not a custom one, or nil.
func (t ScaleTarget) KnownKind() *KindInfo {
	return findKind(func(k *KindInfo) bool {
		if t.Custom() && !t.MatchesKind(k) {
			return false
		}
		return k.RunsPods() && strings.EqualFold(k.Kind, t.Kind)
	})
}

// Unscalable reports whether the reference is to a built-in kind that has no count to set.
func (t ScaleTarget) Unscalable() bool {
	if kind := t.KnownKind(); kind != nil {
		return kind.Role != Scalable
	}
	return t.Kind == "Service" && !t.Custom()
}

// Intended returns the workload that the reference matches, or else the one
// that it was plainly meant to match, or nil.
func (t ScaleTarget) Intended() *Workload {
	if t.Workload != nil || t.Custom() {
		return t.Workload
	}
	var scalable []*Workload
	for _, w := range t.SameName {
		if w.Scalable() {
			scalable = append(scalable, w)
		} else if t.MatchesKind(w.Info) {
			return nil
		}
	}
	if len(scalable) != 1 {
		return nil
	}
	return scalable[0]
}

// String names the target for a message.
func (t ScaleTarget) String() string {
	if t.Workload != nil {
		return t.Workload.String()
	}
	return strings.TrimSpace(t.Kind + " " + t.Name)
}

// NamespacesWith returns the namespaces that are known to have a workload of this name.
func (r *Release) NamespacesWith(name string) []string { return r.workloads.namespaces[name] }
