package manifest

import (
	"bytes"
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// helmSourceAnnotation is where Helm 4 names a document's template. Helm 3
// uses a comment.
const helmSourceAnnotation = "postrenderer.helm.sh/postrender-filename"

type document struct {
	file         string
	marker, body []byte
	line         int        // of the body, in the file
	root         *yaml.Node // nil unless parsed; never modified
	objects      []*Object
	lists        []*Object
	hasAnchors   bool
	locked       bool
}

func newDocument(file string, piece []byte, line int) *document {
	n := markerLength(piece)
	return &document{file: file, marker: piece[:n], body: piece[n:], line: line + bytes.Count(piece[:n], []byte("\n"))}
}

// source reads the comments that lead the document, and failing that Helm 4's
// annotation as text, because it also serves documents that do not parse.
func (d *document) source() string {
	for rest := bytes.TrimLeft(d.body, whitespace); bytes.HasPrefix(rest, []byte("#")); rest = bytes.TrimLeft(rest, whitespace) {
		var comment []byte
		comment, rest, _ = bytes.Cut(rest, []byte("\n"))
		if source, ok := bytes.CutPrefix(comment, []byte("# Source: ")); ok {
			return string(bytes.TrimSpace(source))
		}
	}
	if d.root != nil {
		return ""
	}
	_, rest, _ := bytes.Cut(d.body, []byte(helmSourceAnnotation+": "))
	source, _, _ := bytes.Cut(rest, []byte("\n"))
	return string(bytes.Trim(source, whitespace+`"'`))
}

// errorAt places err at a line counted from the start of the body.
func (d *document) errorAt(line int, err error) error {
	where := fmt.Sprintf("%s:%d", d.file, d.line+max(line, 1)-1)
	if source := d.source(); source != "" {
		where += " (" + source + ")"
	}
	return fmt.Errorf("%s: %w", where, err)
}

func (d *document) collect(n *yaml.Node, wanted func(kind string) bool) {
	if kind := kindOf(resolve(n)); kind == Absent || kind == Null {
		return
	}
	o := &Object{document: d, parsed: n, root: n}
	kind, items := o.Get("kind").Str(), o.Get("items")
	switch {
	case !wanted(kind):
	case IsList(kind) && items.Kind() == List:
		d.lists = append(d.lists, o)
		for _, item := range items.node.Content {
			d.collect(item, wanted)
		}
	default:
		d.objects = append(d.objects, o)
	}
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
	_, items := lookup(resolve(n), "items")
	if kindOf(items) != List {
		return n
	}
	grafted := shallowCopy(items)
	for i, item := range items.Content {
		grafted.Content[i] = graft(item, changed)
	}
	if slices.Equal(grafted.Content, items.Content) {
		return n
	}
	list := editable(n)
	setKey(list, "items", grafted)
	return list
}
