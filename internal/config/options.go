// Package config holds hpafix's options, and reads them from a config file or
// a KRM function's config.
package config

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// Options are what the user asks for, before any file is read. Package
// postrender documents each.
type Options struct {
	Requests                          map[string]string
	RequestsFrom, Overlays, With, Add []string
	Chart                             string
	Values, Set                       []string
	Files                             map[string][]byte

	Container, Namespace, KubeVersion, DropReplicas string
	Skip, Only                                      []string
	Autoscalers                                     []AutoscalerOptions
}

// AutoscalerOptions apply to the autoscalers whose name matches a glob.
type AutoscalerOptions struct {
	Name, Container, TargetType string
	Skip                        []string
	DropReplicas, Target        string
}

// Override checks one autoscaler's options, and gives them as the rules take them.
func Override(a AutoscalerOptions) (fixes.Override, error) {
	override := fixes.Override{
		Name: a.Name, Container: a.Container, BareNumber: scaling.ParseTargetType(a.TargetType), Skip: a.Skip,
		Target: a.Target,
	}
	if _, err := path.Match(a.Name, ""); err != nil || strings.TrimSpace(a.Name) == "" {
		return override, fmt.Errorf("name must be an autoscaler's name or a glob, such as %q", "web-*")
	}
	if a.TargetType != "" && cmp.Or(override.BareNumber, scaling.Value) == scaling.Value {
		return override, manifest.Unknown("targetType", a.TargetType, []string{"utilization", "averageValue"})
	}
	var err error
	override.DropReplicas, err = fixes.ParseDropPolicy(a.DropReplicas)
	return override, cmp.Or(err, fixes.CheckNames(a.Skip))
}

// Paths returns every file that the options name.
func (o Options) Paths() []string {
	return slices.Concat(o.RequestsFrom, o.Overlays, o.With, o.Add, o.Values, []string{o.Chart})
}

// Chosen are options, with how the user chose them. What is chosen takes the place of what a release remembers.
type Chosen struct {
	Options
	// Flags names those on the command line.
	Flags []string
	// HasFile is set if a config file is among the sources.
	HasFile bool
}
