package scaling

import (
	"bytes"
	"slices"

	"github.com/hpafix/hpafix/internal/manifest"
)

// OtherScalers returns a stream's objects that scale pods in a way that hpafix does not check.
// It ignores those that cannot be parsed, since no repair depends on them.
func OtherScalers(stream *manifest.Stream, namespace string) (scalers []*Object) {
	others := Kinds(ScalesOtherwise)
	objects := stream.Objects
	isGroupMentioned := func(k *KindInfo) bool { return bytes.Contains(stream.Text, []byte(k.Group()+"/")) }
	if slices.ContainsFunc(others, isGroupMentioned) {
		read, err := manifest.Read(stream.Name, stream.Text, func(kind string) bool {
			isOther := slices.ContainsFunc(others, func(k *KindInfo) bool { return k.Kind == kind })
			return isOther || manifest.IsList(kind)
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
