package compare

import (
	"strings"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A Field identifies one value in one object of a revision.
type Field struct {
	// Object is a key of the revision.
	Object string
	// path is the steps, each after a line break. It is a string so that a Field can be a map's key.
	path string
}

// Steps returns the field's path, with a name for each list item that has one.
func (f Field) Steps() manifest.Path { return strings.Split(f.path, "\n")[1:] }

// Child returns a field below this one.
func (f Field) Child(steps ...string) Field {
	for _, step := range steps {
		f.path += "\n" + step
	}
	return f
}

// Parent returns the field that holds this one.
func (f Field) Parent() Field { return Field{f.Object, f.path[:strings.LastIndex(f.path, "\n")]} }

// Within reports whether the field is outer, or lies below it.
func (f Field) Within(outer Field) bool {
	return f.Object == outer.Object && strings.HasPrefix(f.path+"\n", outer.path+"\n")
}

// In returns the field's value in an object. If the object is nil, the value is unset.
func (f Field) In(o *manifest.Object) (v manifest.Value) {
	if o == nil {
		return v
	}
	v = o.Root()
	for _, step := range f.Steps() {
		v = Children(v)[step]
	}
	return v
}

// At returns a field's value.
func (r Revision) At(f Field) manifest.Value { return f.In(r[f.Object]) }

var amountPath = lazy.Regexp(`\n(?:initC|c)ontainers\n[^\n]*\nresources\n(requests|limits)\n[^\n]*$`)

// IsAmount reports whether the field is a container's request or limit.
func (f Field) IsAmount() bool { return amountPath().MatchString(f.path) }

// Amount returns the last two steps of a request or limit, such as "requests" and "cpu".
func (f Field) Amount() manifest.Path { return f.Steps()[len(f.Steps())-2:] }

// Container returns the container that a request or limit belongs to.
func (f Field) Container() Field { return f.Parent().Parent().Parent() }

// Name returns the field's last step.
func (f Field) Name() string { return f.path[strings.LastIndex(f.path, "\n")+1:] }
