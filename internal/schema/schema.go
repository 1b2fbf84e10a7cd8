// Package schema describes every field of an autoscaler, and those of a workload
// that an overlay sets: its type, and the values that the API server takes for it.
// The structure is read from Go types by reflection, so the HPA's is upstream's own.
package schema

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A Kind is what a field holds, worded for messages.
type Kind string

// The kinds.
const (
	Object   Kind = "a map"
	Strings  Kind = "a map of strings"
	List     Kind = "a list"
	String   Kind = "a string"
	Integer  Kind = "a whole number"
	Boolean  Kind = "true or false"
	Quantity Kind = "a quantity"
	// IntOrString is a count or a percentage, or a port's number or name.
	IntOrString Kind = "a whole number or a string"
	// Opaque marks what a cluster writes and a chart does not.
	Opaque Kind = "anything"
)

// A Field is one place in an object.
type Field struct {
	Name string
	Kind Kind
	// Fields are those of an Object, in upstream's order.
	Fields []*Field
	// Item describes the items of a List.
	Item *Field
	// Legacy marks a field that the current API version lacks, and the api-version rule moves.
	Legacy bool
	Constraint
}

// A Constraint is what a value must be beyond its kind.
type Constraint struct {
	Required bool
	// Min and Max bound an Integer, if Max is not 0.
	Min, Max int64
	Enum     []string
	// Check returns why a String is not valid.
	Check func(string) []string
}

// Get returns the field with a name, or nil.
func (f *Field) Get(name string) *Field {
	for _, field := range f.Fields {
		if field.Name == name {
			return field
		}
	}
	return nil
}

// Paths lists the places below f where a field of that name belongs, or for ""
// all. A list's items are written [].
func (f *Field) Paths(name string) (paths []string) {
	prefix := ""
	if f.Kind == List {
		f, prefix = f.Item, "[]"
	}
	for _, field := range f.Fields {
		if field.Legacy {
			continue
		}
		own := prefix + "." + field.Name
		if name == "" || field.Name == name {
			paths = append(paths, own)
		}
		for _, below := range field.Paths(name) {
			paths = append(paths, own+below)
		}
	}
	return paths
}

func describe(t reflect.Type) *Field {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case t == reflect.TypeFor[resource.Quantity]():
		return &Field{Kind: Quantity}
	case t == reflect.TypeFor[intstr.IntOrString]():
		return &Field{Kind: IntOrString}
	case t == reflect.TypeFor[metav1.Time](), t == reflect.TypeFor[[]metav1.ManagedFieldsEntry](),
		strings.HasSuffix(t.Name(), "Status"):
		return &Field{Kind: Opaque}
	case t.Kind() == reflect.Slice:
		return &Field{Kind: List, Item: describe(t.Elem())}
	case t.Kind() == reflect.Struct:
		return describeStruct(t)
	}
	return &Field{Kind: map[reflect.Kind]Kind{
		reflect.Map: Strings, reflect.String: String, reflect.Bool: Boolean, reflect.Int32: Integer,
		reflect.Int64: Integer,
	}[t.Kind()]}
}

func describeStruct(t reflect.Type) *Field {
	object := &Field{Kind: Object}
	for member := range t.Fields() {
		field := describe(member.Type)
		field.Name, _, _ = strings.Cut(member.Tag.Get("json"), ",")
		if field.Name == "" {
			object.Fields = append(object.Fields, field.Fields...)
			continue
		}
		field.Constraint = constraints[t.Name()+"."+field.Name]
		object.Fields = append(object.Fields, field)
	}
	return object
}
