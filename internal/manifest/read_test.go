package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func wantsA(kind string) bool { return kind == "A" || IsList(kind) }

func TestReadFindsEverySpellingOfAKind(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian,
		unicode.UseBOM).NewEncoder().String("kind: A\r\n---\r\nkind: A\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for in, want := range map[string]int{
		"kind: A\n---\nkind: B\n--- # c\nkind: 'A'\n---# c\nkind: A # c": 3,
		"a: \"x\nkind: B\n\"\n\"kind\": A\n":                             1,
		"a: \"x\nkind: A\n\"\nkind: B\n":                                 0,
		"kind: B\nkind: A\n":                                             1,
		"kind: B\n<<: {kind: A}\n":                                       1,
		"  kind: A\n":                                                    1,
		"kind:\n  A\n":                                                   1,
		"kind : A\n":                                                     1,
		"{\"kind\": \"A\"}{\"kind\": \"A\"}\n{\"kind\": \"A\"}":          3,
		"kind: B\n--- {kind: A}":                                         1,
		"%YAML 1.1\n---\nkind: A\n...\n%YAML 1.1\n---\nkind: A\n":        2,
		"kind: List\nitems:\n- kind: A\n- {kind: List, items: [{kind: A}]}\n-\n": 2,
		"\ufeffkind: A\n---\n\ufeffkind: A\n":                                    2,
		"# a\r# b\n---\n\ufeff\ufeff":                                            0,
		"# only a comment\n---\n---\n":                                           0,
		"kind: B\nbroken: [\n}{\n":                                               0,
		utf16:                                                                    2,
	} {
		s, err := Read("in.yaml", []byte(in), wantsA)
		if err != nil {
			t.Errorf("%q: %v", in, err)
			continue
		}
		if len(s.Objects) != want {
			t.Errorf("%q: %d objects, want %d", in, len(s.Objects), want)
		}
	}
}

func TestValuesReadAsKubernetesReadsThem(t *testing.T) {
	for _, in := range []string{
		"a: [yes, 'yes', No, on, y, ~, null, '', 0755, 0x10, 1_000, 1e3, 80.0, 0.5, -0, 2001-01-01, 1:30, !!str 1, " +
			"18446744073709551615]",
		"{on: 1, 2: b, a: 1, a: 2}",
		"{m: &m {a: 1, b: 1}, k: &k {a: 2, c: 2}, x: {a: 0, <<: [*m, *k], b: 3}}",
	} {
		s := read(t, in)
		if d := s.documents[0]; !kubernetesReadsAs(d.body, d.root) {
			t.Errorf("%s read as %v", in, s.Objects[0].Root().Any())
		}
	}
}

func TestReadErrorsNameThePlaceAndTheCause(t *testing.T) {
	bomb := "kind: A\na0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	for in, want := range map[string]string{
		"a: 1\n---\n# Source: c/t.yaml\nkind: A\nb:\n  c: 1\n d: 2\n": "in.yaml:7 (c/t.yaml): invalid YAML: " +
			"did not find expected key",
		"kind: A\nb:\n\tc: 1\n":         "in.yaml:3: invalid YAML: a tab in the indentation",
		"kind: A\npassword: *hunter2\n": "in.yaml:2: invalid YAML: an alias without an anchor",
		"kind: A\nb: caf\xe9\n": "in.yaml:2: invalid YAML: a control character, " +
			"or text that is not UTF-8",
		"k\x00i\x00n\x00d\x00":                                "UTF-16 without a byte order mark",
		"kind: B\r---\rkind: A\r":                             "lines must end in LF or CRLF",
		strings.Repeat("---\n", maxDocuments+1):               "limit of 100000 documents",
		"kind: A\nb: [" + strings.Repeat("1,", maxIndicators): "parsing limit",
		"kind: A\nb:\n" + strings.Repeat(strings.Repeat("- ", 400)+"\n", maxIndicators/400+1): "parsing limit",

		"kind: A\nb:\n  c:\u00a01\n  d: 2\n": "in.yaml:3: invalid YAML: a no-break space",
		"```yaml\nkind: A\n```\n":            "in.yaml:1: invalid YAML: a Markdown fence",
		"// why\n{\"kind\": \"A\"}\n":        "in.yaml:1: invalid YAML: a // comment",
		"kind: A\nb: &b [*b]\n":              "in.yaml:2: an alias inside its own anchor",

		bomb:                                  "alias expansion limit",
		"kind: A\nb: " + nested(maxDepth):     "nesting limit",
		"kind: A\nb: " + nested(100*maxDepth): "nesting limit",
	} {
		_, err := Read("in.yaml", []byte(in), wantsA)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q: got %v, want %q", in, err, want)
		}
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReadAllStopsAtTheLimit(t *testing.T) {
	if _, err := ReadAll("in", endless{}, 0); !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
	if data, err := ReadAll("in", io.LimitReader(endless{}, maxBytes), 0); err != nil || len(data) != maxBytes {
		t.Errorf("got %d bytes, %v", len(data), err)
	}
}

func TestJoinKeepsDocumentsApart(t *testing.T) {
	got := bytes.Join(Join([][]byte{[]byte("a: 1"), nil}, nil, [][]byte{nil, []byte("b: 2\n")},
		[][]byte{[]byte("---\nc: 3\n")}), nil)
	if want := "a: 1\n---\nb: 2\n---\nc: 3\n"; string(got) != want {
		t.Errorf("got %q", got)
	}
}

func TestLimitsHoldAcrossFiles(t *testing.T) {
	var r Reader
	half := []byte(strings.Repeat("---\n", maxDocuments/2+1))
	if _, err := r.Read("a.yaml", half, wantsA); err != nil {
		t.Fatal(err)
	}
	if _, err := r.Read("b.yaml", half, wantsA); !errors.Is(err, errDocumentLimit) {
		t.Errorf("got %v", err)
	}
}
