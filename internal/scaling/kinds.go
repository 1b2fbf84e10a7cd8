package scaling

import (
	"cmp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A Role is what the objects of a kind are to autoscaling.
type Role int

// The roles.
const (
	// Scales is an autoscaler that hpafix checks.
	Scales Role = iota + 1
	// ScalesOtherwise is a scaler that hpafix names and does not check.
	ScalesOtherwise
	// Scalable is a long-running workload with a scale subresource.
	Scalable
	// Daemon is a long-running workload without one.
	Daemon
	// Finite is a workload that runs to completion.
	Finite
	// Admits is a policy that gives pods defaults, or refuses them.
	Admits
	// Informs is any other kind that a rule reads.
	Informs
)

// A PodNaming is how a controller names its pods after the workload.
type PodNaming int

// The ways to name a pod.
const (
	HashAndSuffix PodNaming = iota // NAME-5d8f7c9b64-x2x9k
	Ordinal                        // NAME-0
	Suffix                         // NAME-x2x9k
)

// A KindInfo is one row of the table of kinds.
type KindInfo struct {
	Kind string
	// APIVersion is the current one.
	APIVersion string
	Role       Role
	PodNaming  PodNaming
	// CheckedByKEDA is set if KEDA's webhook looks for requests in the kind's pods.
	CheckedByKEDA bool
	// ReplacedBy is the API version that took this one's place, where the kind is no longer served.
	ReplacedBy string
	// RenderedOnly is set if the rules learn nothing from the kind's objects in a cluster.
	RenderedOnly bool
}

// The kinds that code names.
const (
	kindHPA          = "HorizontalPodAutoscaler"
	kindScaledObject = "ScaledObject"
	kindHTTP         = "HTTPScaledObject"
	kindDeployment   = "Deployment"
	kindEvent        = "Event"
	kindQuota        = "ResourceQuota"
	kindRollout      = "Rollout"

	KindAuthentication = "TriggerAuthentication"
)

// kinds is all that hpafix reads, in the order in which it lists a cluster. Of two rows
// with one name, the first is meant where no API group tells them apart.
var kinds = []*KindInfo{
	{Kind: kindHPA, APIVersion: V2, Role: Scales},
	{Kind: kindScaledObject, APIVersion: "keda.sh/v1alpha1", Role: Scales},
	{Kind: kindHTTP, APIVersion: "http.keda.sh/v1alpha1", Role: Scales},

	{Kind: "ScaledJob", APIVersion: "keda.sh/v1alpha1", Role: ScalesOtherwise},
	{Kind: "Service", APIVersion: "serving.knative.dev/v1", Role: ScalesOtherwise},
	{
		Kind: kindScaledObject, APIVersion: "keda.k8s.io/v1alpha1", Role: ScalesOtherwise,
		ReplacedBy: "keda.sh/v1alpha1", RenderedOnly: true,
	},

	{Kind: kindDeployment, APIVersion: "apps/v1", Role: Scalable, CheckedByKEDA: true},
	{Kind: "StatefulSet", APIVersion: "apps/v1", Role: Scalable, PodNaming: Ordinal, CheckedByKEDA: true},
	{Kind: "ReplicaSet", APIVersion: "apps/v1", Role: Scalable, PodNaming: Suffix},
	{Kind: "ReplicationController", APIVersion: "v1", Role: Scalable, PodNaming: Suffix},
	{Kind: kindRollout, APIVersion: "argoproj.io/v1alpha1", Role: Scalable},
	{Kind: "CloneSet", APIVersion: "apps.kruise.io/v1alpha1", Role: Scalable, PodNaming: Suffix},
	{Kind: "StatefulSet", APIVersion: "apps.kruise.io/v1beta1", Role: Scalable, PodNaming: Ordinal},

	{Kind: "DaemonSet", APIVersion: "apps/v1", Role: Daemon, RenderedOnly: true},
	{Kind: "Job", APIVersion: "batch/v1", Role: Finite, RenderedOnly: true},
	{Kind: "CronJob", APIVersion: "batch/v1", Role: Finite, RenderedOnly: true},
	{Kind: "Pod", APIVersion: "v1", Role: Finite},

	{Kind: "LimitRange", APIVersion: "v1", Role: Admits},
	{Kind: kindQuota, APIVersion: "v1", Role: Admits},

	{Kind: "VerticalPodAutoscaler", APIVersion: "autoscaling.k8s.io/v1", Role: Informs},
	{Kind: KindAuthentication, APIVersion: "keda.sh/v1alpha1", Role: Informs},
	{Kind: "Cluster" + KindAuthentication, APIVersion: "keda.sh/v1alpha1", Role: Informs, RenderedOnly: true},
	{Kind: "PodDisruptionBudget", APIVersion: "policy/v1", Role: Informs},
	{Kind: "PersistentVolumeClaim", APIVersion: "v1", Role: Informs},
	{Kind: kindEvent, APIVersion: "v1", Role: Informs},
	{Kind: "Namespace", APIVersion: "v1", Role: Informs, RenderedOnly: true},
}

// Kinds returns the rows with any of some roles, or without a role all rows.
func Kinds(roles ...Role) []*KindInfo {
	return slices.DeleteFunc(slices.Clone(kinds), func(k *KindInfo) bool {
		return len(roles) > 0 && !slices.Contains(roles, k.Role)
	})
}

// shortNames are kubectl's abbreviations of the scalable kinds.
var shortNames = map[string]string{"deploy": "deployment", "sts": "statefulset"}

// ParseWorkload reads KIND/NAME or KIND/NAMESPACE/NAME, with a kind that can be scaled, as kubectl spells it.
func ParseWorkload(text string) (id resid.ResId, ok bool) {
	parts := strings.Split(text, "/")
	if len(parts) < 2 || len(parts) > 3 {
		return id, false
	}
	name, group, hasGroup := strings.Cut(strings.ToLower(parts[0]), ".")
	name = cmp.Or(shortNames[name], strings.TrimSuffix(name, "s"))
	kind := findKind(func(k *KindInfo) bool {
		if hasGroup && k.Group() != group {
			return false
		}
		return k.Role == Scalable && strings.EqualFold(k.Kind, name)
	})
	if kind == nil {
		return id, false
	}
	namespace := ""
	if len(parts) == 3 {
		namespace = parts[1]
	}
	gvk := resid.Gvk{Group: kind.Group(), Kind: kind.Kind}
	return resid.NewResIdWithNamespace(gvk, parts[len(parts)-1], namespace), true
}

// KindOf returns the row for an object's ID, or nil.
func KindOf(id resid.ResId) *KindInfo {
	return findKind(func(k *KindInfo) bool { return k.Kind == id.Kind && k.Group() == id.Group })
}

func findKind(matches func(*KindInfo) bool) *KindInfo {
	if i := slices.IndexFunc(kinds, matches); i >= 0 {
		return kinds[i]
	}
	return nil
}

// kindNamed returns the first row of a name that hpafix checks, or nil.
func kindNamed(name string) *KindInfo {
	return findKind(func(k *KindInfo) bool { return k.Kind == name && k.Role != ScalesOtherwise })
}

// Group returns the kind's API group.
func (k *KindInfo) Group() string { return Group(k.APIVersion) }

// IsCustom reports whether a CRD defines the kind.
func (k *KindInfo) IsCustom() bool { return isCustom(k.APIVersion) }

// RunsPods reports whether the kind is a workload. It is false for nil.
func (k *KindInfo) RunsPods() bool {
	return k != nil && slices.Contains([]Role{Scalable, Daemon, Finite}, k.Role)
}

// IsRelevantKind reports whether objects of a kind must be parsed. The scalers that are only
// named need not be, which spares every run the parsing of its Services.
func IsRelevantKind(kind string) bool {
	if kind == "" || manifest.IsList(kind) {
		return true
	}
	return kindNamed(kind) != nil || correctedKind(kind) != ""
}

// TemplateKinds returns the names of the kinds that hold a pod template, sorted.
func TemplateKinds() (names []string) {
	for _, k := range kinds {
		if k.RunsPods() && k.Kind != "Pod" {
			names = append(names, k.Kind)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Group returns the API group of an API version, "" for the core group.
func Group(apiVersion string) string {
	group, _, found := strings.Cut(apiVersion, "/")
	if !found {
		return ""
	}
	return group
}

// isCustom relies on the dot that the group of every CRD must have.
func isCustom(apiVersion string) bool { return strings.Contains(Group(apiVersion), ".") }

// Known reports whether m is of a kind in the table. Volcano's Job, for one, is not.
func Known(m *manifest.Object) bool { return kindOf(m) != nil }

// autoscalerKinds gives the kind that an autoscaler without one most likely has, by its API group.
var autoscalerKinds = map[string]string{"autoscaling": kindHPA, "keda.sh": kindScaledObject}

// kindOf returns the row of m, or nil. An autoscaler with a typo in its kind or group gets the row that was meant.
func kindOf(m *manifest.Object) *KindInfo {
	name := m.Kind()
	apiVersion := m.APIVersion()
	group := Group(apiVersion)
	if name == "" && m.Get("spec", "scaleTargetRef").IsSet() {
		name = autoscalerKinds[group]
	}
	name = cmp.Or(correctedKind(name), name)
	if exact := findKind(func(k *KindInfo) bool { return k.Kind == name && k.Group() == group }); exact != nil {
		return exact
	}
	if kind := kindNamed(name); kind != nil && kind.isMeantBy(apiVersion) {
		return kind
	}
	return nil
}

// isMeantBy reports whether an object with this kind's name and another API group is of this kind all the same.
// If not, it is another project's kind of the same name.
func (k *KindInfo) isMeantBy(apiVersion string) bool {
	if k.Role != Scales {
		return !isCustom(apiVersion) && !k.IsCustom()
	}
	// Only a CRD can define another autoscaler of this name, and no group under k8s.io, such as the VPA's, does.
	group := Group(apiVersion)
	isThirdParty := isCustom(apiVersion) && !strings.HasSuffix(group, ".k8s.io")
	_, isTypo := manifest.LikelyMeant(group, []string{k.Group(), "autoscaling.k8s.io"})
	return isTypo || !isThirdParty
}

// correctedKind returns the autoscaler's kind that a name is a typo for, or "".
func correctedKind(name string) string {
	for _, kind := range []string{kindHPA, kindScaledObject} {
		// Comparing the lengths first spares most documents the costly comparison of the spelling.
		isSimilarLength := len(kind)-2 <= len(name) && len(name) <= len(kind)+2
		if isSimilarLength && name != kind {
			if _, certain := manifest.LikelyMeant(name, []string{kind}); certain {
				return kind
			}
		}
	}
	return ""
}
