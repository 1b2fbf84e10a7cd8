package compare

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A Field is a place in a revision.
type Field struct {
	// Object is a key of the revision.
	Object string
	// path has a line break before each step.
	path string
}

// Steps returns the field's path, with a name for each list item that has one.
func (f Field) Steps() manifest.Path { return strings.Split(f.path, "\n")[1:] }

// Child returns a field below this one.
func (f Field) Child(steps ...string) Field {
	return Field{f.Object, strings.Join(slices.Insert(slices.Clone(steps), 0, f.path), "\n")}
}

// Parent returns the field that holds this one.
func (f Field) Parent() Field { return Field{f.Object, f.path[:strings.LastIndex(f.path, "\n")]} }

// Within reports whether the field is outer, or lies below it.
func (f Field) Within(outer Field) bool {
	return f.Object == outer.Object && strings.HasPrefix(f.path+"\n", outer.path+"\n")
}

// In returns the field's value in an object, which may be nil.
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

// Amount returns the last steps of such a field, as requests and cpu.
func (f Field) Amount() manifest.Path { return f.Steps()[len(f.Steps())-2:] }

// Container returns the container of such a field.
func (f Field) Container() Field { return f.Parent().Parent().Parent() }

// Name returns the field's last step.
func (f Field) Name() string { return f.path[strings.LastIndex(f.path, "\n")+1:] }
