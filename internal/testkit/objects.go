package testkit

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	k8sjson "k8s.io/apimachinery/pkg/util/json"
	k8syaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Documents splits a stream as kubectl does.
func Documents(stream []byte) ([][]byte, error) {
	var documents [][]byte
	reader := k8syaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(stream)))
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

// Decode reads one document as Kubernetes does.
func Decode(document []byte) (value any, err error) {
	text, err := yaml.YAMLToJSON(document)
	if err != nil {
		return nil, err
	}
	err = k8sjson.Unmarshal(text, &value)
	return value, err
}

// Objects returns what Kubernetes sees in a stream, with each List replaced by its items.
func Objects(stream []byte) ([]any, error) {
	documents, err := Documents(stream)
	var objects []any
	for _, document := range documents {
		object, err := Decode(document)
		if err != nil {
			return nil, err
		}
		if items, ok := At(object, "items").([]any); ok {
			objects = append(objects, items...)
		} else if object != nil {
			objects = append(objects, object)
		}
	}
	return objects, err
}

// At follows a dotted path, and returns nil if there is no such place.
func At(value any, path string) any {
	for step := range strings.SplitSeq(path, ".") {
		list, _ := value.([]any)
		m, _ := value.(map[string]any)
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			value = list[i]
		} else {
			value = m[step]
		}
	}
	return value
}

// ID returns Kind/name.
func ID(object any) string { return fmt.Sprint(At(object, "kind"), "/", At(object, "metadata.name")) }

// Find returns the object with an ID, or nil.
func Find(objects []any, id string) any {
	if i := slices.IndexFunc(objects, func(o any) bool { return ID(o) == id }); i >= 0 {
		return objects[i]
	}
	return nil
}

// Difference returns how two sets of objects differ, whatever their order, or "".
func Difference(want, got []any) string {
	canonical := func(objects []any) string {
		var texts []string
		for _, object := range objects {
			text, err := yaml.Marshal(object)
			texts = append(texts, fmt.Sprintln(ID(object), err, string(text)))
		}
		slices.Sort(texts)
		return strings.Join(texts, "")
	}
	return udiff.Unified("want", "got", canonical(want), canonical(got))
}

// Edited applies an edit to plain values, as a reference to compare package manifest with.
// argument is the value to set, the new key or the order. value is modified.
func Edited(value any, op string, path []string, argument any) any {
	list, isList := value.([]any)
	switch {
	case len(path) == 0 && op == "reorder":
		order, _ := argument.([]int)
		reordered := []any{}
		for _, i := range order {
			reordered = append(reordered, list[i])
		}
		return reordered
	case len(path) == 0:
		text, _ := k8sjson.Marshal(argument)
		var fresh any
		_ = k8sjson.Unmarshal(text, &fresh)
		return fresh
	case isList:
		return editedList(list, op, path, argument)
	}
	m, _ := value.(map[string]any)
	if m == nil {
		m = map[string]any{}
	}
	switch {
	case len(path) == 1 && op == "rename":
		m[fmt.Sprint(argument)] = m[path[0]]
		delete(m, path[0])
	case len(path) == 1 && op == "delete":
		delete(m, path[0])
	default:
		m[path[0]] = Edited(m[path[0]], op, path[1:], argument)
	}
	return m
}

func editedList(list []any, op string, path []string, argument any) []any {
	i, _ := strconv.Atoi(path[0])
	if len(path) == 1 && op == "delete" {
		return slices.Delete(list, i, i+1)
	}
	if i == len(list) {
		list = append(list, nil)
	}
	list[i] = Edited(list[i], op, path[1:], argument)
	return list
}
