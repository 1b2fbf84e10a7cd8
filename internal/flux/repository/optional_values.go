package repository

import (
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A ValuesSource is a ConfigMap or Secret that a release takes values from.
type ValuesSource struct{ Kind, Namespace, Name string }

func (s ValuesSource) String() string { return s.Kind + " " + s.Namespace + "/" + s.Name }

// EmptyManifest returns the object without any values, as one line of YAML.
func (s ValuesSource) EmptyManifest() string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s, namespace: %s}}",
		s.Kind, manifest.Inline(s.Name), manifest.Inline(s.Namespace))
}

func (r Release) optionalValues() []manifest.Value {
	return slices.DeleteFunc(slices.Clone(r.Get("spec", "valuesFrom").Items()), func(reference manifest.Value) bool {
		return reference.Get("optional").Any() != true
	})
}

// HasOutsideValues reports whether the cluster, or --with, gives the release any optional values.
func (r Release) HasOutsideValues() bool {
	return slices.ContainsFunc(r.optionalValues(), func(reference manifest.Value) bool {
		_, text, _ := r.Build.referencedValues(reference, r.Namespace)
		return text != "" && r.Build.findAmong(r.Build.objects, reference, r.Namespace) == nil
	})
}

// MissingOptionalValues returns the optional entries of valuesFrom whose object hpafix has not found. They may exist
// in the cluster, and may turn autoscaling off.
func (r Release) MissingOptionalValues() (missing []ValuesSource) {
	for _, reference := range r.optionalValues() {
		if _, err := r.Build.find(reference, r.Namespace); err != nil {
			missing = append(missing, ValuesSource{
				Kind: reference.Get("kind").Str(), Namespace: r.Namespace, Name: reference.Get("name").Text(),
			})
		}
	}
	return missing
}

// AddClusterValues adds a source of values that was read from the cluster. live is nil if it does not exist there.
func (b *Build) AddClusterValues(source ValuesSource, live *manifest.Object) {
	if live == nil {
		b.supplied = append(b.supplied, objectsOf([]byte(source.EmptyManifest()))...)
	} else {
		b.supplied = append(b.supplied, live)
	}
}
