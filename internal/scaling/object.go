// Package scaling reads manifests as Kubernetes' autoscaling does: which
// autoscaler drives which workload, by which metrics, over which pods. Its
// types are views, so they show each edit as soon as it is made.
package scaling

import (
	"cmp"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/manifest"
)

// The kinds that more than one file names.
const (
	kindHPA          = "HorizontalPodAutoscaler"
	kindScaledObject = "ScaledObject"
	kindHTTP         = "HTTPScaledObject"
	kindVPA          = "VerticalPodAutoscaler"
	kindDeployment   = "Deployment"
	kindEvent        = "Event"
	kindQuota        = "ResourceQuota"
	kindRollout      = "Rollout"
)

// A role is what objects of a kind are to autoscaling.
type role int

const (
	roleOther role = iota
	roleAutoscaler
	roleScalable // long-running, with a scale subresource
	roleDaemon   // long-running, without one
	roleFinite   // runs to completion
)

// kinds lists all that hpafix reads.
var kinds = map[string]struct {
	apiVersion string
	role       role
}{
	kindHPA:                 {"autoscaling/v2", roleAutoscaler},
	kindScaledObject:        {"keda.sh/v1alpha1", roleAutoscaler},
	kindHTTP:                {"http.keda.sh/v1alpha1", roleAutoscaler},
	kindDeployment:          {"apps/v1", roleScalable},
	"StatefulSet":           {"apps/v1", roleScalable},
	"ReplicaSet":            {"apps/v1", roleScalable},
	"ReplicationController": {"v1", roleScalable},
	kindRollout:             {"argoproj.io/v1alpha1", roleScalable},
	"DaemonSet":             {"apps/v1", roleDaemon},
	"Job":                   {"batch/v1", roleFinite},
	"CronJob":               {"batch/v1", roleFinite},
	"Pod":                   {"v1", roleFinite},
	kindVPA:                 {"autoscaling.k8s.io/v1", roleOther},
	"PodDisruptionBudget":   {"policy/v1", roleOther},
	"PersistentVolumeClaim": {"v1", roleOther},
	"LimitRange":            {"v1", roleOther},
	kindQuota:               {"v1", roleOther},
	kindEvent:               {"v1", roleOther},
	"Namespace":             {"v1", roleOther},
}

// Matters reports whether objects of a kind can bear on autoscaling.
func Matters(kind string) bool {
	_, known := kinds[kind]
	return known || kind == "" || manifest.IsList(kind) || misspeltKind(kind) != ""
}

// APIVersion returns the current API version of a kind that matters.
func APIVersion(kind string) string { return kinds[kind].apiVersion }

// TemplateKinds returns the kinds that hold a pod template.
func TemplateKinds() []string {
	var names []string
	for name, kind := range kinds {
		if kind.role >= roleScalable && name != "Pod" {
			names = append(names, name)
		}
	}
	return names
}

// Group returns the API group of an API version, "" for the core group.
func Group(apiVersion string) string {
	group, _ := resid.ParseGroupVersion(apiVersion)
	return group
}

// isCustom relies on the dot that the group of every CRD must have.
func isCustom(apiVersion string) bool {
	group, _, _ := strings.Cut(apiVersion, "/")
	return strings.Contains(group, ".")
}

// An Object is a Kubernetes object of a kind that matters.
type Object struct {
	*manifest.Object
	Kind, Name string
	// Namespace is the object's own or the release's, and "" if neither is known.
	Namespace string
	// Outside marks an object that is not part of the release: read, never written.
	Outside bool
}

// Known reports whether m is of a kind that hpafix reads, and not a namesake
// such as Volcano's Job.
func Known(m *manifest.Object) bool { return kindOf(m) != "" }

// kindOf returns the kind that m is, or that an autoscaler with a slip in its type was meant to be, or "".
func kindOf(m *manifest.Object) string {
	name, apiVersion := m.Kind(), m.APIVersion()
	if name == "" && m.Get("spec", "scaleTargetRef").IsSet() {
		name = map[string]string{"autoscaling": kindHPA, "keda.sh": kindScaledObject}[Group(apiVersion)]
	}
	name = cmp.Or(misspeltKind(name), name)
	kind, known := kinds[name]
	switch {
	case !known:
		return ""
	case Group(apiVersion) == Group(kind.apiVersion):
		return name
	case kind.role == roleAutoscaler:
		// A VPA's group is a common slip. Only a group with a dot can be someone else's.
		_, isSlip := manifest.Slip(Group(apiVersion), []string{Group(kind.apiVersion), "autoscaling.k8s.io"})
		known = isSlip || !isCustom(apiVersion)
	default:
		known = !isCustom(apiVersion) && !isCustom(kind.apiVersion)
	}
	if !known {
		return ""
	}
	return name
}

func misspeltKind(kind string) string {
	if _, known := kinds[kind]; known {
		return ""
	}
	for _, name := range []string{kindHPA, kindScaledObject} {
		// The length spares most documents the comparison.
		if longer := len(kind) - len(name); longer >= -2 && longer <= 2 {
			if _, certain := manifest.Slip(kind, []string{name}); certain {
				return name
			}
		}
	}
	return ""
}

func newObject(m *manifest.Object, namespace string) *Object {
	o := &Object{Object: m, Kind: kindOf(m)}
	o.readName(namespace)
	return o
}

func (o *Object) readName(namespace string) {
	if o.Name = o.Get("metadata", "name").Text(); o.Kind != "Namespace" {
		o.Namespace = cmp.Or(o.Get("metadata", "namespace").Text(), namespace)
	}
}

// String names the object for a message.
func (o *Object) String() string { return strings.TrimSpace(o.Kind + " " + o.Name) }

// ID names the object as a cluster does, in every API version and every revision of a release.
func (o *Object) ID() resid.ResId {
	return resid.NewResIdWithNamespace(resid.Gvk{Group: Group(APIVersion(o.Kind)), Kind: o.Kind}, o.Name, o.Namespace)
}

// SetAPIVersion returns the edits that give the object another API version. An
// item of a typed List takes its kind and version from the List only if it states neither.
func (o *Object) SetAPIVersion(apiVersion string) []manifest.Edit {
	edits := []manifest.Edit{o.Get("apiVersion").Set(apiVersion)}
	if kind := o.Get("kind"); !kind.IsSet() && o.Object.Kind() != "" {
		edits = append(edits, kind.Set(o.Kind))
	}
	return edits
}

// Annotation returns one of the object's own annotations.
func (o *Object) Annotation(name string) manifest.Value {
	return o.Get("metadata", "annotations", name)
}

// Live reports whether the object was read from a cluster rather than rendered.
func (o *Object) Live() bool {
	return o.Get("metadata", "uid").Text() != "" || o.Get("metadata", "resourceVersion").Text() != ""
}

// controller returns the kind and name of the object that made this one.
func (o *Object) controller() (kind, name string) {
	for _, owner := range o.Get("metadata", "ownerReferences").Items() {
		if owner.Get("controller").Any() == true {
			return owner.Get("kind").Str(), owner.Get("name").Text()
		}
	}
	return "", ""
}
