package manifest

import (
	"strings"
	"testing"
)

func read(t testing.TB, text string) *Stream {
	t.Helper()
	s, err := Read("in.yaml", []byte(text), AnyKind)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func at(o *Object, path string) Value { return o.Get(strings.Split(path, ".")...) }

type change func(*Object) Edit

func set(path string, value any) change {
	return func(o *Object) Edit { return at(o, path).Set(value) }
}
func del(path string) change         { return func(o *Object) Edit { return at(o, path).Delete() } }
func rename(path, key string) change { return func(o *Object) Edit { return at(o, path).Rename(key) } }
func reorder(path string, order ...int) change {
	return func(o *Object) Edit { return at(o, path).Reorder(order) }
}

var spliceCases = []struct {
	name, in string
	edit     change
	want     string
}{
	{"scalar keeps its comment", "a:  1 # one\nb: 2\n", set("a", "x"), "a:  x # one\nb: 2\n"},
	{"string that reads as another type", "a: 1\n", set("a", "on"), "a: \"on\"\n"},
	{"empty value", "a: # none\nb: 2\n", set("a", 1), "a: 1 # none\nb: 2\n"},
	{"under null", "a: ~\nb: 2\n", set("a.x.z", 1), "a:\n  x:\n    z: 1\nb: 2\n"},
	{"under an empty map", "a: {} # c\nb:\n    c: 1\n", set("a.x", 1), "a: # c\n    x: 1\nb:\n    c: 1\n"},
	{"under an empty map on its own line", "a:\n  # c\n  {}\nb: 2\n", set("a.x", 1), "a:\n  # c\n  x: 1\nb: 2\n"},
	{
		"after a block scalar", "a:\n  s: |+\n    # text\n\nb: 2\n", set("a.x", 1),
		"a:\n  s: |+\n    # text\n\n  x: 1\nb: 2\n",
	},
	{
		"after a multi-line quote", "a:\n  s: \"x\nkind: y\"\nb: 2\n", set("a.x", 1),
		"a:\n  s: \"x\nkind: y\"\n  x: 1\nb: 2\n",
	},
	{
		"after a multi-line plain scalar", "a:\n  s: x\n    y\n\n# c\nb: 2\n", set("a.x", 1),
		"a:\n  s: x\n    y\n  x: 1\n\n# c\nb: 2\n",
	},
	{"no final newline", "a: 1", set("b", 2), "a: 1\nb: 2"},
	{"a block scalar with no final newline", "l:\n- s: |\n    x", set("l.0.b", 2), "l:\n- b: 2\n  s: |\n    x"},
	{"CRLF", "a: 1\r\nb:\r\n", set("b.c", 2), "a: 1\r\nb:\r\n  c: 2\r\n"},
	{
		"wide characters and rare line breaks", "é: \"x\u2028  y\"\nb: {ü: ö, c: 1}\n", set("b.c", 2),
		"é: \"x\u2028  y\"\nb: {ü: ö, c: 2}\n",
	},
	{"append", "l:\n- a\nb: 1\n", set("l.1", map[string]any{"k": 1, "m": 2}), "l:\n- a\n- k: 1\n  m: 2\nb: 1\n"},
	{
		"replace an item", "l:\n  - a\n  - b\n", set("l.0", map[string]any{"k": "x\ny\n"}),
		"l:\n  - k: |\n      x\n      y\n  - b\n",
	},
	{"last duplicate", "a: {x: 1}\na: {x: 2}\n", set("a.x", 3), "a: {x: 1}\na: {x: 3}\n"},
	{"every duplicate", "a: 1\nb: 2\na: 3\n", del("a"), "b: 2\n"},
	{"only key", "a:\n  x: 1\nb: 2\n", del("a.x"), "a: {}\nb: 2\n"},
	{"key behind a dash", "l:\n- a: 1\n  b: 2\n", del("l.0.a"), "l:\n- b: 2\n"},
	{"comment above a deleted key", "a: 1\n# c\nb: 2\n\nc: 3\n", del("b"), "a: 1\n# c\n\nc: 3\n"},
	{"empty item", "l:\n-\n- a\n", del("l.0"), "l:\n- a\n"},
	{"rename", "a: # c\n  x: 1\nb: 2\n", rename("a", "z"), "z: # c\n  x: 1\nb: 2\n"},
	{
		"reorder with comments", "l:\n  # one\n  - a: 1\n\n  # two\n  -\n    b: 2\nz: 1\n", reorder("l", 1, 0),
		"l:\n  # two\n  -\n    b: 2\n\n  # one\n  - a: 1\nz: 1\n",
	},
	{"reorder without a final newline", "l:\n- a\n- b", reorder("l", 1, 0), "l:\n- b\n- a"},
	{"flow delete", "a: {x: 1, v: 2, z: 3}\n", del("a.v"), "a: {x: 1, z: 3}\n"},
	{"flow null", "a: {x: , z: 3}\n", set("a.x.k", 1), "a: {x: {k: 1}, z: 3}\n"},
	{"flow reorder", "f: [a, {b: 1}, c, ]\n", reorder("f", 2, 0, 1), "f: [c, a, {b: 1}, ]\n"},
	{"flow after the marker", "--- {a: 1}\n", set("b", 2), "--- {a: 1, b: 2}\n"},
	{
		"JSON", "{\n\t\"a\": 1,\n\t\"b\": 2\n}\n", set("c.d", "x"),
		"{\n\t\"a\": 1,\n\t\"b\": 2,\n\t\"c\": {\"d\": \"x\"}\n}\n",
	},
	{"JSON's own escapes", `{"a\/": "\ud83d\ude00\t", "b": 1}`, set("b", 2), `{"a\/": "\ud83d\ude00\t", "b": 2}`},
	{"a key that is not a string", "a: 1\non: 2\n", del("true"), "a: 1\n"},
	{"JSON last key", "{\n  \"a\": 1,\n  \"b\": 2\n}", del("b"), "{\n  \"a\": 1\n}"},
	{"through an alias", "a: &r\n  x: 1\nb: *r\n", set("b.z", 2), "a: &r\n  x: 1\nb:\n  x: 1\n  z: 2\n"},
	{"inside an anchor", "a: &r\n  x: 1\nb: *r # c\n", set("a.z", 2), "a: &r\n  x: 1\n  z: 2\nb: # c\n  x: 1\n"},
	{"an anchored key", "a: &r 3\nb: *r\n", del("a"), "b: 3\n"},
	{"an anchor moved after its alias", "l:\n- &r a\n- *r\n- b\n", reorder("l", 1, 2, 0), "l:\n- a\n- b\n- &r a\n"},
	{"override a merge", "a: &r {x: 1}\nb:\n  <<: *r\n", set("b.x", 2), "a: &r {x: 1}\nb:\n  <<: *r\n  x: 2\n"},
	{
		"delete from a merge", "a: &r {x: 1, z: 2}\nb:\n  <<: *r\n", del("b.x"),
		"a: &r {x: 1, z: 2}\nb:\n  <<:\n    z: 2\n",
	},
	{
		"an item of a List", "kind: List\nitems:\n- kind: A\n  a: 1\n- kind: B\n", del("a"),
		"kind: List\nitems:\n- kind: A\n- kind: B\n",
	},
	{
		"encoded afresh when splicing fails", "# Source: x\na: >\n  p\n    q\nb: [k: 1]\n", set("b.0.m", 2),
		"# Source: x\na: |\n  p\n    q\nb:\n- k: 1\n  m: 2\n",
	},
}

func TestEditsChangeOnlyTheirLines(t *testing.T) {
	for _, c := range spliceCases {
		t.Run(c.name, func(t *testing.T) {
			s := read(t, c.in)
			if err := Apply(c.edit(s.Objects[0])); err != nil {
				t.Fatal(err)
			}
			got, err := s.Bytes()
			if err != nil || string(got) != c.want {
				t.Errorf("got %q, %v\nwant %q", got, err, c.want)
			}
		})
	}
}

func TestEditsLandWholeOrNotAtAll(t *testing.T) {
	const in = "a: 1\nb: text\nl: [x]\n"
	for want, bad := range map[string]change{
		"b is a string":   set("b.c", 1),
		"l is a list":     set("l.key", 1),
		"l[4] is missing": del("l.4"),
		"z is missing":    rename("z", "w"),
		"no order":        reorder("l", 1),
	} {
		s := read(t, in)
		err := Apply(del("a")(s.Objects[0]), bad(s.Objects[0]))
		if got, _ := s.Bytes(); err == nil || !strings.Contains(err.Error(), want) || string(got) != in {
			t.Errorf("want %q and no change, got %v and %q", want, err, got)
		}
	}
}

func TestUnverifiableDocumentRefusesEdits(t *testing.T) {
	const in = "a: 1\nb: .nan\n" // has no JSON, so Kubernetes cannot read it
	s := read(t, in)
	if err := Apply(del("a")(s.Objects[0])); err != nil {
		t.Fatal(err)
	}
	if out, err := s.Bytes(); err == nil {
		t.Fatalf("wrote %q", out)
	}
	s.Revert()
	if Apply(del("a")(s.Objects[0])) == nil {
		t.Error("the document took an edit again")
	}
	if out, err := s.Bytes(); err != nil || string(out) != in {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestFailedEditsLeaveTheirBatchAsItWas(t *testing.T) {
	s := read(t, "l: [a, b]\nk: text\n")
	o, batch := s.Objects[0], Batch{}
	before := o.Get("l")
	for i, edits := range [][]Edit{
		{set("l.0", "x")(o)},
		{set("l.1", "lost")(o), set("k.inner", 1)(o)},
		{set("l.2", "z")(o)},
	} {
		if err := batch.Apply(edits...); (err != nil) != (i == 1) {
			t.Fatalf("edits %d: %v", i, err)
		}
	}
	if got, err := s.Bytes(); err != nil || string(got) != "l: [x, b, z]\nk: text\n" ||
		Inline(before.Any()) != "[a, b]" {
		t.Errorf("got %q, %v; the value read before is now %v", got, err, before.Any())
	}
}

// The edit removes the value that Kubernetes reads otherwise, so only the check
// of the input can notice it.
func TestInputThatKubernetesReadsOtherwiseIsNotEdited(t *testing.T) {
	for _, in := range []string{"a: .nan\nb: 1\n", "a: {~: x}\nb: 1\n", "a: {1: x, \"1\": z}\nb: 1\n"} {
		s := read(t, in)
		if err := Apply(del("a")(s.Objects[0])); err != nil {
			t.Fatal(err)
		}
		if out, err := s.Bytes(); err == nil {
			t.Errorf("%q became %q", in, out)
		}
	}
}

// A parser reads only the first document of a text, so verification alone would pass each of these.
func TestADocumentIsNotWrittenSoThatItRunsIntoAnother(t *testing.T) {
	d := read(t, "a: 1\n---\nb: 2\n").documents[0]
	for body, want := range map[string]bool{"a: 2\n": true, "a: 2": false, "a: 2\n---\nc: 3\n": false} {
		if got := d.isValidRewrite([]byte(body), build(map[string]any{"a": int64(2)})); got != want {
			t.Errorf("%q: got %v", body, got)
		}
	}
}
