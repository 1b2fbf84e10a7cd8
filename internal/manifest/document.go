package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// HelmSourceAnnotation is where Helm 4 names a document's template. Helm 3
// uses a comment.
const HelmSourceAnnotation = "postrenderer.helm.sh/postrender-filename"

// A document is one YAML document of a stream: its text and, if it was parsed, its nodes and objects.
type document struct {
	file string
	// marker is the "---" before the document, as markerLength measures it. body is the rest.
	marker, body []byte
	line         int        // where the body starts in the file
	root         *yaml.Node // nil unless parsed; never modified
	objects      []*Object
	lists        []*Object
	// secrets are the Secrets among the items of a List.
	secrets []*yaml.Node
	// hasObject is set if the document holds an object of any kind, wanted or not.
	hasObject  bool
	hasAnchors bool
	// locked is set once a rewrite has failed verification. The document then refuses all edits.
	locked bool
	// parsersAgree reports whether Kubernetes' parser also reads body as root. It is nil until the first edit.
	parsersAgree func() bool
}

func newDocument(file string, piece []byte, line int) *document {
	n := markerLength(piece)
	return &document{file: file, marker: piece[:n], body: piece[n:], line: line + bytes.Count(piece[:n], []byte("\n"))}
}

// source returns the chart template that Helm 3's leading comment names. If the document
// is not parsed, as when it is broken, source also searches its text for Helm 4's annotation.
func (d *document) source() string {
	rest := bytes.TrimLeft(d.body, whitespace)
	for bytes.HasPrefix(rest, []byte("#")) {
		comment := firstLine(rest)
		if source, ok := bytes.CutPrefix(comment, []byte("# Source: ")); ok {
			return string(bytes.TrimSpace(source))
		}
		rest = bytes.TrimLeft(rest[len(comment):], whitespace)
	}
	if d.root != nil {
		return ""
	}
	_, rest, _ = bytes.Cut(d.body, []byte(HelmSourceAnnotation+": "))
	return string(bytes.Trim(firstLine(rest), whitespace+`"'`))
}

// firstLine ends at any of YAML's line breaks, so that a template's name never includes the text after it.
func firstLine(text []byte) []byte {
	if end := bytes.IndexAny(text, "\n\r\u0085\u2028\u2029"); end >= 0 {
		return text[:end]
	}
	return text
}

// errorAt places err at a line counted from the start of the body.
func (d *document) errorAt(line int, err error) error {
	where := fmt.Sprintf("%s:%d", d.file, d.line+max(line, 1)-1)
	if source := d.source(); source != "" {
		where += " (" + source + ")"
	}
	return fmt.Errorf("%s: %w", where, err)
}

// collect gathers the wanted objects at n, which may be an item of list.
func (d *document) collect(n *yaml.Node, list *Object, wanted func(kind string) bool) {
	if kind := kindOf(resolve(n)); kind == Absent || kind == Null {
		return
	}
	o := &Object{document: d, parsed: n, root: n, list: list}
	kind := o.Kind()
	items := itemsOf(n)
	isList := items != nil && IsList(kind)
	if isBareArray := items == n; isBareArray && kind == "" {
		isList = holdsObjects(items)
	}
	if kind != "" && !IsList(kind) {
		d.hasObject = true
	}
	switch {
	case isList && wanted(cmp.Or(kind, "List")):
		d.lists = append(d.lists, o)
		for _, item := range items.Content {
			d.collect(item, o, wanted)
		}
	case wanted(kind):
		d.objects = append(d.objects, o)
	case kind == "Secret":
		d.secrets = append(d.secrets, n)
	}
}

// itemsOf returns a List's items, or n itself if it is a bare array, or nil.
func itemsOf(n *yaml.Node) *yaml.Node {
	if n.Kind != yaml.SequenceNode {
		_, n = lookup(resolve(n), "items")
	}
	if kindOf(n) != List {
		return nil
	}
	return n
}

func holdsObjects(array *yaml.Node) bool {
	return slices.ContainsFunc(array.Content, func(item *yaml.Node) bool {
		key, _ := lookup(resolve(item), "kind")
		return key != nil
	})
}

// edited returns the document's root with its objects' edits in place.
func (d *document) edited() *yaml.Node {
	if len(d.lists) == 0 && len(d.objects) == 1 {
		return d.objects[0].root
	}
	changed := map[*yaml.Node]*yaml.Node{}
	for _, o := range slices.Concat(d.objects, d.lists) {
		if o.edited() {
			changed[o.parsed] = o.root
		}
	}
	if len(changed) == 0 {
		return d.root
	}
	return graft(d.root, changed)
}

// graft returns n with each changed object, at any depth of Lists, replaced by its edited root.
// It copies only the Lists on the way to them.
func graft(n *yaml.Node, changed map[*yaml.Node]*yaml.Node) *yaml.Node {
	if root, ok := changed[n]; ok {
		n = root
	}
	items := itemsOf(n)
	if items == nil {
		return n
	}
	grafted := shallowCopy(items)
	for i, item := range items.Content {
		grafted.Content[i] = graft(item, changed)
	}
	if slices.Equal(grafted.Content, items.Content) {
		return n
	}
	if items == n {
		return grafted
	}
	list := editable(n)
	setKey(list, "items", grafted)
	return list
}
