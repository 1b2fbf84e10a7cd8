// Package schema describes every field of an autoscaler, and those of a workload
// that an overlay sets: its type, and the values that the API server takes for it.
// The structure is read from Go types by reflection, and the HPA's types are Kubernetes' own.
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
	// Fields are those of an Object, in the order of its Go type.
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

// Paths lists the places below f where a field of that name belongs. If name is "",
// it lists every field. A list's items are written [].
func (f *Field) Paths(name string) (paths []string) {
	prefix := ""
	if f.Kind == List {
		f = f.Item
		prefix = "[]"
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
	case isWrittenByCluster(t):
		return &Field{Kind: Opaque}
	}
	switch t.Kind() {
	case reflect.Slice:
		return &Field{Kind: List, Item: describe(t.Elem())}
	case reflect.Struct:
		return describeStruct(t)
	case reflect.Map:
		return &Field{Kind: Strings}
	case reflect.String:
		return &Field{Kind: String}
	case reflect.Bool:
		return &Field{Kind: Boolean}
	case reflect.Int32, reflect.Int64:
		return &Field{Kind: Integer}
	}
	return &Field{}
}

func isWrittenByCluster(t reflect.Type) bool {
	switch t {
	case reflect.TypeFor[metav1.Time](), reflect.TypeFor[[]metav1.ManagedFieldsEntry]():
		return true
	}
	return strings.HasSuffix(t.Name(), "Status")
}

func describeStruct(t reflect.Type) *Field {
	object := &Field{Kind: Object}
	for member := range t.Fields() {
		field := describe(member.Type)
		field.Name, _, _ = strings.Cut(member.Tag.Get("json"), ",")
		if field.Name == "" { // The fields of an embedded struct are inlined.
			object.Fields = append(object.Fields, field.Fields...)
			continue
		}
		field.Constraint = constraints[t.Name()+"."+field.Name]
		object.Fields = append(object.Fields, field)
	}
	return object
}
