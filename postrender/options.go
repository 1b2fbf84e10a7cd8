package postrender

import (
	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/config"
)

// Options mirror the command's flags. The zero value runs every rule, and has
// no source of requests.
type Options struct {
	// Requests are the last resort for a missing request: {"cpu": "100m"}.
	Requests map[string]string
	// RequestsFrom names files of manifests, VerticalPodAutoscalers or KRR reports.
	RequestsFrom []string
	// Overlays names files of partial workloads and autoscalers.
	Overlays []string
	// Chart (a folder or a .tgz), Values (files) and Set (key=value) give the
	// chart's values, for the requests that helm-toolkit drops.
	Chart  string
	Values []string
	Set    []string
	// With names files of objects that live outside the chart. They are read,
	// and never written.
	With []string
	// Add names files of objects that join the release and are repaired with it.
	// They follow the input in [Result.Files].
	Add []string
	// Files holds the content of files that the options above name, for those
	// that are not to be read from disk.
	Files map[string][]byte

	// Container makes autoscalers scale on this container alone.
	Container string
	// Namespace is the namespace of the release.
	Namespace string
	// KubeVersion is the cluster's Kubernetes version, such as "1.29". The default is a current one.
	KubeVersion string
	// DropReplicas is "safe", the default, or "always", which drops replicas even
	// where that may cost pods or volumes.
	DropReplicas string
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
	// TargetType decides what a bare number means: "utilization" or "averageValue".
	TargetType   string
	Skip         []string
	DropReplicas string
	// Target names the workload that a dangling scaleTargetRef meant.
	Target string
}

func (o Options) internal() config.Options {
	options := config.Options{
		Requests:     o.Requests,
		RequestsFrom: o.RequestsFrom,
		Overlays:     o.Overlays,
		Chart:        o.Chart,
		Values:       o.Values,
		Set:          o.Set,
		With:         o.With,
		Add:          o.Add,
		Files:        o.Files,
		Container:    o.Container,
		Namespace:    o.Namespace,
		KubeVersion:  o.KubeVersion,
		DropReplicas: o.DropReplicas,
		Skip:         o.Skip,
		Only:         o.Only,
	}
	for _, a := range o.Autoscalers {
		options.Autoscalers = append(options.Autoscalers, fixes.Override(a))
	}
	return options
}

// A Rule documents one kind of fault, in Markdown.
type Rule struct {
	Name, Summary, Symptom, Cause string
	// Repair is empty if the rule only reports. HoldsBack says which cases the rule leaves alone.
	Repair, HoldsBack string
}

// Rules returns the rules in the order they run.
func Rules() []Rule {
	var rules []Rule
	for _, r := range fixes.All() {
		rules = append(rules, Rule{
			Name:      r.Name,
			Summary:   r.Summary,
			Symptom:   r.Symptom,
			Cause:     r.Cause,
			Repair:    r.Repair,
			HoldsBack: r.Skips,
		})
	}
	return rules
}
