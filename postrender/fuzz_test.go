package postrender_test

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hpafix/hpafix/internal/flux/patch"
	"github.com/hpafix/hpafix/internal/report"
	. "github.com/hpafix/hpafix/internal/testkit"
	"github.com/hpafix/hpafix/postrender"
)

func TestAFieldOfAnyTypeNeverBlocksARelease(t *testing.T) {
	var inputs [][]byte
	scripts := ScriptInputs(t)
	for _, name := range slices.Sorted(maps.Keys(scripts)) {
		if all, _ := Objects(scripts[name]); slices.ContainsFunc(all,
			func(o any) bool { return At(o, "spec.scaleTargetRef") != nil }) &&
			!bytes.Contains(scripts[name], []byte("hpafix/skip")) {
			inputs = append(inputs, scripts[name])
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		options := withRequests
		options.Container = rapid.SampledFrom([]string{"", "app"}).Draw(t, "container")
		var input []byte
		for _, object := range objects(t, inputs[rapid.IntRange(0, len(inputs)-1).Draw(t, "input")]) {
			path := rapid.SampledFrom(pathsIn(object)).Draw(t, "path")
			object = Edited(object, "set", path,
				pick(t, "null", "text", "-5", "0.5", "true", "[]", "{}", "[null, 1]", "{name: [a]}"))
			input = append(input, "---\n"+toJSON(object)+"\n"...)
		}
		result := repair(t, options, input)
		requireConverged(t, options, result.Manifests())
		if before, after := objects(t, input), objects(t, result.Manifests()); len(before) != len(after) {
			t.Fatalf("%d objects became %d", len(before), len(after))
		}
	})
}

// pathsIn returns the path of every value below this one.
func pathsIn(value any) (paths [][]string) {
	inner, _ := value.(map[string]any)
	if list, ok := value.([]any); ok {
		inner = map[string]any{}
		for i, item := range list {
			inner[strconv.Itoa(i)] = item
		}
	}
	for _, step := range slices.Sorted(maps.Keys(inner)) {
		for _, rest := range append(pathsIn(inner[step]), nil) {
			paths = append(paths, slices.Concat([]string{step}, rest))
		}
	}
	return paths
}

func FuzzFilter(f *testing.F) {
	for _, input := range ScriptInputs(f) {
		f.Add(input, false)
		f.Add(input, true)
	}
	f.Fuzz(func(t *testing.T, input []byte, onContainer bool) {
		options := withRequests
		if onContainer {
			options.Container = "app"
		}
		renderer, err := postrender.New(options)
		Must(t, err)
		result, err := renderer.Repair(postrender.File{Name: "in.yaml", Content: input})
		if err != nil {
			if !strings.HasPrefix(err.Error(), "in.yaml:") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		outcome := outcomeOf(t, options, input)
		run := report.Run{Report: outcome.Report}
		_, _ = patch.Block(outcome) // may refuse, but not panic
		if len(run.Text(report.Style{Width: 40})) == 0 {
			t.Fatal("no report")
		}
		file := result.Files[0]
		if !slices.ContainsFunc(result.Findings, func(f postrender.Finding) bool { return f.Fixed }) {
			if !bytes.Equal(file.Before, file.After) {
				t.Fatalf("changed with no repair:\n%s", file.After)
			}
			return
		}
		requireConverged(t, options, file.After)
		if before, err := Objects(file.Before); err == nil && len(before) != len(objects(t, file.After)) {
			t.Fatalf("the number of objects changed:\n%s", file.After)
		}
	})
}
