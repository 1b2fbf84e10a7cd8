package manifest

// An Op is what an Edit does.
type Op string

// The operations.
const (
	Set     Op = "set"
	Delete  Op = "delete"
	Rename  Op = "rename"
	Reorder Op = "reorder"
)

// An Edit is a change to an object, as data.
type Edit struct {
	Object *Object
	Op     Op
	Path   Path
	Value  any    // Set: the value, in the types of Value.Any
	From   Path   // Set: the path that Value is moved from, which the next edit deletes
	Key    string // Rename: the new key
	Order  []int  // Reorder: the items' present indexes, in their new order
	// IsDefault marks a Set that was made only because nothing else gives the value.
	IsDefault bool
}

// Set returns the edit that writes value here, and creates the parent maps that
// are missing or null. If the index is a list's length, the edit appends.
func (v Value) Set(value any) Edit {
	return Edit{Object: v.object, Op: Set, Path: v.Path(), Value: value}
}

// Default is like Set, but marks the value as a default. Where the edit is stored and applied
// again, as in a Flux patch, a value that the chart has set in the meantime should win.
func (v Value) Default(value any) Edit {
	e := v.Set(value)
	e.IsDefault = true
	return e
}

// Delete returns the edit that removes this item, or this key with all its duplicates.
func (v Value) Delete() Edit { return Edit{Object: v.object, Op: Delete, Path: v.Path()} }

// Rename returns the edit that gives this value another key in the same map.
func (v Value) Rename(key string) Edit {
	return Edit{Object: v.object, Op: Rename, Path: v.Path(), Key: key}
}

// Reorder returns the edit that permutes this list.
func (v Value) Reorder(order []int) Edit {
	return Edit{Object: v.object, Op: Reorder, Path: v.Path(), Order: order}
}

// MoveTo returns the edits that put this value in another place of its object.
func (v Value) MoveTo(place Value) []Edit {
	set := place.Set(v.Any())
	set.From = v.Path()
	return []Edit{set, v.Delete()}
}
