package repository

import (
	"fmt"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A ValuesSource is a ConfigMap or Secret that a release takes values from.
type ValuesSource struct{ Kind, Namespace, Name string }

func (s ValuesSource) String() string { return s.Kind + " " + s.Namespace + "/" + s.Name }

// Empty returns the object without any values, as one line of YAML.
func (s ValuesSource) Empty() string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s, namespace: %s}}",
		s.Kind, manifest.Inline(s.Name), manifest.Inline(s.Namespace))
}

// MissingOptionalValues returns the optional entries of valuesFrom that are not in sight. Only the cluster can tell
// whether they exist, and they may turn autoscaling off.
func (r Release) MissingOptionalValues() (missing []ValuesSource) {
	for _, reference := range r.Get("spec", "valuesFrom").Items() {
		if reference.Get("optional").Any() != true {
			continue
		}
		if _, err := r.Build.find(reference, r.Namespace); err != nil {
			missing = append(missing, ValuesSource{
				Kind: reference.Get("kind").Str(), Namespace: r.Namespace, Name: reference.Get("name").Text(),
			})
		}
	}
	return missing
}

// Supply adds a source of values as the cluster has it. live is nil if the cluster has none.
func (b *Build) Supply(source ValuesSource, live *manifest.Object) {
	if live == nil {
		b.objects = append(b.objects, objectsOf([]byte(source.Empty()))...)
	} else {
		b.objects = append(b.objects, live)
	}
}
