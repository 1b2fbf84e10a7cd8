// Package config holds hpafix's options, and reads them from a config file or
// a KRM function's config.
package config

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// Options mirror the command's flags. The zero value runs every rule, and has
// no source of requests.
type Options struct {
	// Requests are the last resort for a missing request: {"cpu": "100m"}.
	Requests map[string]string
	// RequestsFrom names files of manifests, VerticalPodAutoscalers or KRR reports.
	RequestsFrom []string
	// Overlays names files of partial workloads.
	Overlays []string
	// Chart (a folder or a .tgz), Values (files) and Set (key=value) give the
	// chart's values, for the requests that helm-toolkit drops.
	Chart  string
	Values []string
	Set    []string
	// With names files of objects that live outside the chart. They are read,
	// and never written.
	With []string
	// Files holds the content of files that the options above name, for those
	// that are not to be read from disk.
	Files map[string][]byte

	// Container makes autoscalers scale on this container alone.
	Container string
	// Namespace is the release's.
	Namespace string
	// KubeVersion is the cluster's, such as "1.29". A current one is the default.
	KubeVersion string
	// Skip and Only select rules by name.
	Skip, Only []string
	// Autoscalers holds options for some autoscalers. Of several that match,
	// the later one wins.
	Autoscalers []AutoscalerOptions
}

// AutoscalerOptions apply to the autoscalers whose name matches a glob.
type AutoscalerOptions struct {
	Name      string
	Container string
	// TargetType settles what a bare number means: "utilization" or "averageValue".
	TargetType string
	Skip       []string
}

// Override checks one autoscaler's options, and gives them as the rules take them.
func Override(a AutoscalerOptions) (fixes.Override, error) {
	override := fixes.Override{Name: a.Name, Container: a.Container, BareNumber: scaling.ParseTargetType(a.TargetType), Skip: a.Skip}
	if _, err := path.Match(a.Name, ""); err != nil || strings.TrimSpace(a.Name) == "" {
		return override, fmt.Errorf("name must be an autoscaler's name or a glob, such as %q", "web-*")
	}
	if a.TargetType != "" && cmp.Or(override.BareNumber, scaling.Value) == scaling.Value {
		return override, manifest.Unknown("targetType", a.TargetType, []string{"utilization", "averageValue"})
	}
	return override, fixes.CheckNames(a.Skip)
}
