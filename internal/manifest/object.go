package manifest

import (
	"cmp"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// An Object is a document or an item of a List.
type Object struct {
	document *document
	// Edits copy the nodes on their path, so root shares all others with parsed.
	parsed, root *yaml.Node
	// checkpoint is root as it was at the stream's last Checkpoint, or nil.
	checkpoint *yaml.Node
	revision   int
	// list is the typed List that the object is an item of, or nil.
	list *Object
}

// Root returns the object with the edits made so far.
func (o *Object) Root() Value { return Value{object: o, node: resolve(o.root), line: o.root.Line} }

// Get is short for Root().Get.
func (o *Object) Get(path ...string) Value { return o.Root().Get(path...) }

// Kind returns the object's kind. An API server leaves it out of the items of a
// typed List, such as a HorizontalPodAutoscalerList.
func (o *Object) Kind() string {
	if o.takesTypeFromList() {
		return strings.TrimSuffix(o.list.Kind(), "List")
	}
	return o.Get("kind").Str()
}

// APIVersion returns the object's API version, or that of its typed List.
func (o *Object) APIVersion() string {
	if o.takesTypeFromList() {
		return o.list.APIVersion()
	}
	return o.Get("apiVersion").Str()
}

func (o *Object) takesTypeFromList() bool {
	if o.list == nil {
		return false
	}
	return !o.Get("kind").IsSet() && !o.Get("apiVersion").IsSet()
}

// Unedited returns a copy of the object as it was parsed. Edits of the copy
// are never written.
func (o *Object) Unedited() *Object {
	return &Object{document: o.document, parsed: o.parsed, root: o.parsed, list: o.list}
}

// AtCheckpoint is like Unedited, but the copy has the edits that were made before the stream's last Checkpoint.
func (o *Object) AtCheckpoint() *Object {
	before := o.Unedited()
	before.root = cmp.Or(o.checkpoint, o.parsed)
	return before
}

// Revision changes with every edit, so that callers know when a cached reading is stale.
func (o *Object) Revision() int { return o.revision }

func (o *Object) setRoot(root *yaml.Node) {
	o.root = root
	o.revision++
}

func (o *Object) edited() bool { return o.root != o.parsed }

// File returns the name of the object's stream.
func (o *Object) File() string { return o.document.file }

// HasText reports whether the object was read from a file, and not from nodes or values.
func (o *Object) HasText() bool { return o.document.body != nil }

// Text returns the object as a document of its own: as it was written, unless it is an item of a List.
func (o *Object) Text() []byte {
	if o.parsed == o.document.root {
		return o.document.body
	}
	return Marshal(decode(o.parsed))
}

// Source returns the chart template that the object came from, or "" if Helm does not name it.
func (o *Object) Source() string {
	if source := o.Get("metadata", "annotations", HelmSourceAnnotation).Str(); source != "" {
		return source
	}
	return o.document.source()
}

// A Position is where an object starts. Unlike its name, it is unique within a release.
type Position struct {
	File         string
	Line, Column int
}

// Position returns where the object starts in its file.
func (o *Object) Position() Position {
	return Position{o.File(), o.document.line + max(o.parsed.Line, 1) - 1, o.parsed.Column}
}
