package fixes

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// Settings are what the rules go by in one run: the user's options, and what is known of the cluster.
type Settings struct {
	ClusterInfo
	Sources sizing.Sources
	// Recommendations is among the Sources too. It may be nil.
	Recommendations *sizing.Recommendations
	Overlays        []*sizing.Overlay
	Container       string
	// StatedNamespace is from -n or the config. The one that Helm reports may be only its default.
	StatedNamespace string
	// DropReplicas is one of DropPolicies, or "" for the first.
	DropReplicas string
	Overrides    []Override
}

// ClusterInfo is what a caller has found out about one run, beyond the options.
// The zero value knows nothing, and is the safest: no field may rest on a guess.
type ClusterInfo struct {
	// Namespace is the release's namespace. It wins over the one in the options.
	Namespace string
	// Version is the cluster's version of Kubernetes. A version in the options wins over it.
	Version scaling.Version
	// Objects are those around the release, which are read and never written.
	Objects []*manifest.Object
	// MetricsAPIs has the state of each metrics API of the cluster, by its group.
	MetricsAPIs map[string]scaling.MetricsAPI

	// ChartRequests, if set, is asked after what the user has measured, and before any other source.
	ChartRequests sizing.Source
	// DeployedRequests, if set, is asked last.
	DeployedRequests sizing.Source

	// WithoutReplicas holds, by autoscaler, the workloads that already run without replicas.
	// To bring the field back would cost pods, whatever else is wrong.
	WithoutReplicas map[resid.ResId]resid.ResId
	// Adopts is set if the caller readies a running release for losing its replicas.
	Adopts bool
	// KeepsPods is set if no running workload can be reset to one pod by this run.
	KeepsPods bool
	// Replaced says when the caller replaces workloads.
	Replaced scaling.Replacement

	// Stored is set for a past revision of a release. What the options add was not part of that revision.
	Stored bool
	// Running is set for objects from a cluster. They are checked as they are, with no repair.
	Running bool
	// UnlistedKinds names the kinds that could not be listed there.
	UnlistedKinds []string
}

// An Override holds options for the autoscalers whose name matches a glob. Package postrender documents each.
type Override struct {
	Name, Container, TargetType string
	Skip                        []string
	DropReplicas, Target        string
}

// Check returns an error for an option that is not valid.
func (o Override) Check() error {
	if _, err := path.Match(o.Name, ""); err != nil || strings.TrimSpace(o.Name) == "" {
		return fmt.Errorf("name must be an autoscaler's name or a glob, such as %q", "web-*")
	}
	isResourceTargetType := o.bareNumber() == scaling.Utilization || o.bareNumber() == scaling.AverageValue
	if o.TargetType != "" && !isResourceTargetType {
		return manifest.Unknown("targetType", o.TargetType, []string{"utilization", "averageValue"})
	}
	if err := CheckDropPolicy(o.DropReplicas); err != nil {
		return err
	}
	return CheckRuleNames(o.Skip)
}

// bareNumber returns the target type that the user has chosen for a number without a unit, such as 80, or "".
func (o Override) bareNumber() scaling.TargetType { return scaling.ParseTargetType(o.TargetType) }

// DropAlways drops replicas even where that may cost pods.
const DropAlways = "always"

// DropPolicies say whether the rule replicas may keep the field or stop.
var DropPolicies = []string{"safe", DropAlways}

// CheckDropPolicy returns an error unless name is one of DropPolicies, or "".
func CheckDropPolicy(name string) error {
	if name != "" && !slices.Contains(DropPolicies, name) {
		return manifest.Unknown("value", name, DropPolicies)
	}
	return nil
}
