package postrender

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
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

// A Rule documents one kind of fault, in Markdown.
type Rule struct {
	Name, Summary, Symptom, Cause string
	// Repair is empty if the rule only reports.
	Repair, HoldsBack string
}

// Rules returns the rules in the order they run.
func Rules() []Rule {
	var rules []Rule
	for _, r := range fixes.All() {
		rules = append(rules, Rule{r.Name, r.Summary, r.Symptom, r.Cause, r.Repair, r.HoldsBack})
	}
	return rules
}

func (o Options) rules() ([]fixes.Rule, error) {
	if err := fixes.CheckNames(slices.Concat(o.Skip, o.Only)); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(fixes.All(), func(r fixes.Rule) bool {
		return r.In(o.Skip) || len(o.Only) > 0 && !r.In(o.Only)
	}), nil
}

func (o Options) settings() (fixes.Settings, error) {
	s := fixes.Settings{Container: o.Container}
	var err error
	if s.Version, err = scaling.ParseVersion(o.KubeVersion); err != nil {
		return s, fmt.Errorf("--kube-version: %w", err)
	}
	if s.Sources.LastResort, err = sizing.ParseLastResort(o.Requests); err != nil {
		return s, fmt.Errorf("--requests: %w", err)
	}
	for _, a := range o.Autoscalers {
		override, err := a.override()
		if err != nil {
			return s, fmt.Errorf("autoscalers %q: %w", a.Name, err)
		}
		s.Overrides = append(s.Overrides, override)
	}
	if s.Overlays, err = sizing.ReadOverlays(o.Overlays); err != nil {
		return s, err
	}
	if s.Sources.Toolkit, err = sizing.ReadToolkit(o.Chart, o.Values, o.Set); err != nil {
		return s, err
	}
	s.Sources.Recommendations, err = sizing.ReadRecommendations(o.RequestsFrom, o.Namespace)
	return s, err
}

func (a AutoscalerOptions) override() (fixes.Override, error) {
	override := fixes.Override{Name: a.Name, Container: a.Container, BareNumber: scaling.ParseAim(a.TargetType), Skip: a.Skip}
	if _, err := path.Match(a.Name, ""); err != nil || strings.TrimSpace(a.Name) == "" {
		return override, fmt.Errorf("name must be an autoscaler's name or a glob, such as %q", "web-*")
	}
	if a.TargetType != "" && cmp.Or(override.BareNumber, scaling.Value) == scaling.Value {
		return override, manifest.Unknown("targetType", a.TargetType, []string{"utilization", "averageValue"})
	}
	return override, fixes.CheckNames(a.Skip)
}
