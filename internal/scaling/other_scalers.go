package scaling

import (
	"bytes"
	"slices"

	"github.com/hpafix/hpafix/internal/manifest"
)

// OtherScalers returns a stream's objects that scale pods in a way that hpafix does not check.
// It passes over a stream that cannot be parsed for them, since no repair depends on it.
func OtherScalers(stream *manifest.Stream, namespace string) (scalers []*Object) {
	others, objects := Kinds(ScalesOtherwise), stream.Objects
	if slices.ContainsFunc(others,
		func(k *KindInfo) bool { return bytes.Contains(stream.Text, []byte(k.Group()+"/")) }) {
		read, err := manifest.Read(stream.Name, stream.Text, func(kind string) bool {
			return manifest.IsList(kind) || slices.ContainsFunc(others, func(k *KindInfo) bool {
				return k.Kind == kind
			})
		})
		if err == nil {
			objects = read.Objects
		}
	}
	for _, m := range objects {
		if slices.Contains(others, kindOf(m)) {
			scalers = append(scalers, newObject(m, namespace))
		}
	}
	return scalers
}
