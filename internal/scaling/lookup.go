package scaling

import "slices"

// A Lookup finds values by namespace and key. The namespace "" stands for a
// release's namespace that nobody has told us, which may be any.
type Lookup[V any] struct {
	values     map[[2]string][]V
	namespaces map[string][]string // by key, the known namespaces that have it
}

// Add files a value.
func (x *Lookup[V]) Add(namespace, key string, value V) {
	if x.values == nil {
		x.values = map[[2]string][]V{}
		x.namespaces = map[string][]string{}
	}
	at := [2]string{namespace, key}
	if namespace != "" && x.values[at] == nil {
		x.namespaces[key] = append(x.namespaces[key], namespace)
	}
	x.values[at] = append(x.values[at], value)
}

// Best returns the values that are certainly in the namespace, or failing
// those the ones that may be.
func (x *Lookup[V]) Best(namespace, key string) []V {
	if certain := x.values[[2]string{namespace, key}]; len(certain) > 0 {
		return certain
	}
	return x.possible(namespace, key)
}

// all returns the values that are or may be in the namespace.
func (x *Lookup[V]) all(namespace, key string) []V {
	return slices.Concat(x.values[[2]string{namespace, key}], x.possible(namespace, key))
}

// possible returns the values that may be in the namespace. Given a namespace, it returns the values that state none.
// Given "", it returns those of the only namespace that has the key, or none if several do.
func (x *Lookup[V]) possible(namespace, key string) []V {
	switch others := x.namespaces[key]; {
	case namespace != "":
		return x.values[[2]string{"", key}]
	case len(others) == 1:
		return x.values[[2]string{others[0], key}]
	}
	return nil
}

// count returns how many values all would return, without building the slice.
func (x *Lookup[V]) count(namespace, key string) int {
	return len(x.values[[2]string{namespace, key}]) + len(x.possible(namespace, key))
}
