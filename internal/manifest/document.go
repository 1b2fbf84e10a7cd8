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

type document struct {
	file         string
	marker, body []byte
	line         int        // of the body, in the file
	root         *yaml.Node // nil unless parsed; never modified
	objects      []*Object
	lists        []*Object
	// secrets are the Secrets among the items of a List.
	secrets []*yaml.Node
	// hasObject is set if the document holds an object of any kind, wanted or not.
	hasObject  bool
	hasAnchors bool
	locked     bool
	// isReadRight reports whether Kubernetes reads body as root. It is nil until the first edit.
	isReadRight func() bool
}

func newDocument(file string, piece []byte, line int) *document {
	n := markerLength(piece)
	return &document{file: file, marker: piece[:n], body: piece[n:], line: line + bytes.Count(piece[:n], []byte("\n"))}
}

// source reads the comments that lead the document, and failing that Helm 4's
// annotation as text, because it also serves documents that do not parse.
func (d *document) source() string {
	for rest := bytes.TrimLeft(d.body, whitespace); bytes.HasPrefix(rest, []byte("#")); rest = bytes.TrimLeft(rest,
		whitespace) {
		comment := firstLine(rest)
		rest = rest[len(comment):]
		if source, ok := bytes.CutPrefix(comment, []byte("# Source: ")); ok {
			return string(bytes.TrimSpace(source))
		}
	}
	if d.root != nil {
		return ""
	}
	_, rest, _ := bytes.Cut(d.body, []byte(HelmSourceAnnotation+": "))
	return string(bytes.Trim(firstLine(rest), whitespace+`"'`))
}

// firstLine ends at any of YAML's line breaks, so that a label never takes in the document after it.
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
	kind, items := o.Kind(), itemsOf(n)
	isList := items != nil && (IsList(kind) || kind == "" && items == n && holdsObjects(items))
	d.hasObject = d.hasObject || kind != "" && !IsList(kind)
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
