package manifest

import (
	"bytes"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/hpafix/hpafix/internal/testkit"
)

func FuzzSplit(f *testing.F) {
	for _, input := range testkit.ScriptInputs(f) {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if !bytes.Equal(bytes.Join(slices.Collect(Split(text)), nil), text) {
			t.Fatal("the pieces are not the text")
		}
		// Sniffing may save a parse, but never hide an object.
		wanted := func(kind string) bool { return kind == "Deployment" || IsList(kind) }
		all, err := Read("in", text, AnyKind)
		if err != nil {
			return
		}
		some, err := Read("in", text, wanted)
		testkit.Must(t, err)
		count := 0
		for _, o := range all.Objects {
			if o.Get("kind").Str() == "Deployment" {
				count++
			}
		}
		for _, o := range some.Objects {
			if o.Get("kind").Str() == "Deployment" {
				count--
			}
		}
		if count != 0 {
			t.Fatalf("sniffing hid %d objects", count)
		}
	})
}

// places returns every value below v, in order.
func places(v Value) []Value {
	all := v.Children()
	for _, place := range v.Children() {
		all = append(all, places(place)...)
	}
	return all
}

func FuzzSplice(f *testing.F) {
	for _, c := range spliceCases {
		for choice := range byte(6) {
			f.Add([]byte(c.in), []byte{choice, choice})
		}
	}
	for _, input := range testkit.ScriptInputs(f) {
		for document := range Split(input) {
			f.Add(document, []byte{9, 1, 4, 2, 7, 3})
		}
	}
	f.Fuzz(func(t *testing.T, text, choices []byte) {
		s, err := Read("in", text, func(kind string) bool { return !IsList(kind) })
		if err != nil || len(s.documents) != 1 || len(s.Objects) != 1 || len(text) > 2000 {
			return
		}
		want, err := testkit.Decode(s.documents[0].body)
		if err != nil || !reflect.DeepEqual(want, s.Objects[0].Root().Any()) {
			return // such a document is never written
		}
		for choices = choices[:min(len(choices), 8)]; len(choices) >= 2; choices = choices[2:] {
			all := places(s.Objects[0].Root())
			if len(all) == 0 {
				break
			}
			at := all[int(choices[0])%len(all)]
			edit, argument := chooseEdit(at, choices[1])
			if at.Object().Get(at.Path()...).node == at.node && Apply(edit) == nil {
				want = testkit.Edited(want, string(edit.Op), edit.Path, argument)
			}
		}
		out, err := s.Bytes()
		if err != nil {
			return // a refusal does no harm
		}
		got, err := testkit.Decode(out[len(s.documents[0].marker):])
		if err != nil || !reflect.DeepEqual(got, want) || len(slices.Collect(Split(out))) != 1 {
			t.Fatalf("wrote %q (%v)\nwhich means %#v\nnot %#v", out, err, got, want)
		}
	})
}

func chooseEdit(at Value, choice byte) (edit Edit, argument any) {
	items := len(at.Items())
	switch choice % 6 {
	case 0:
		return at.Delete(), nil
	case 1:
		if at.Parent().Kind() == Map && at.Key() != "renamed" {
			return at.Rename("renamed"), "renamed"
		}
	case 2:
		order := make([]int, items)
		for i := range order {
			order[i] = items - 1 - i
		}
		return at.Reorder(order), order
	case 3:
		return at.Get(strconv.Itoa(items)).Set("new"), "new"
	case 4:
		nested := map[string]any{"list": []any{nil, "two\nlines\n"}}
		return at.Set(nested), nested
	}
	return at.Set("no"), "no"
}
