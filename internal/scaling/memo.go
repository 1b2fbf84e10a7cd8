package scaling

// A memo keeps what was read from an object until that object is next edited.
// Every rule asks for the same targets, metrics and containers.
type memo[T any] struct {
	value    T
	revision int // the object's revision plus one, so that 0 means not yet read
}

func (m *memo[T]) get(o *Object, read func() T) T {
	if revision := o.Revision() + 1; m.revision != revision {
		m.value = read()
		m.revision = revision
	}
	return m.value
}
