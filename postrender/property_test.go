package postrender_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"pgregory.net/rapid"

	"github.com/hpafix/hpafix/internal/flux/patch"
	"github.com/hpafix/hpafix/internal/report"
	. "github.com/hpafix/hpafix/internal/testkit"
	"github.com/hpafix/hpafix/postrender"
)

// TestMain fixes rapid's seed. Pass -rapid.seed and -rapid.checks to explore.
func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "300")
	os.Exit(m.Run())
}

// forReleases checks a property of generated releases under generated options.
func forReleases(t *testing.T, property func(t *rapid.T, options postrender.Options, release []any)) {
	overlay := Write(t, t.TempDir(), "overlay.yaml",
		[]byte("spec: {template: {spec: {containers: [{name: logs, resources: {limits: {cpu: 1}}}, {resources: "+
			"{requests: {memory: 64Mi}}}]}}}"))
	rapid.Check(t, func(t *rapid.T) {
		property(t, postrender.Options{
			Requests: rapid.SampledFrom([]map[string]string{withRequests.Requests, {"cpu": "3"}, nil}).Draw(t,
				"requests"),
			Overlays:    rapid.SampledFrom([][]string{nil, {overlay}}).Draw(t, "overlays"),
			Container:   rapid.SampledFrom([]string{"", "", "app", "proxy"}).Draw(t, "container"),
			KubeVersion: rapid.SampledFrom([]string{"", "", "1.22"}).Draw(t, "version"),
			Skip: rapid.SampledFrom([][]string{nil, nil, {"api-version"}, {"field-types"}, {"target-ref"}}).
				Draw(t, "skip"),
		}, drawRelease(t))
	})
}

func TestOutputIsInputPlusReportedEdits(t *testing.T) {
	forReleases(t, func(t *rapid.T, options postrender.Options, release []any) {
		input := spell(t, release)
		result := repair(t, options, input)
		requireOnlyEdits(t, options, result)
		// A blank line that a deletion moves up to a |+ scalar would join its value.
		mayEncode := bytes.Contains(input, []byte("|+"))
		if output := result.Manifests(); !mayEncode &&
			bytes.Count(output, []byte(endComment)) != bytes.Count(input, []byte(endComment)) {
			t.Fatalf("a document was not spliced:\n%s\n%s", input, output)
		}
	})
}

// requireSameStatus checks that a run settles all: the output needs no repair, and is checked as the input was.
func requireSameStatus(t *rapid.T, options postrender.Options, release []any) {
	input := asJSON(release)
	first := repair(t, options, input)
	second := repair(t, options, first.Manifests())
	if !bytes.Equal(second.Manifests(), first.Manifests()) {
		t.Fatalf("a second run changed the output of:\n%s\n%s\n%s", input, messages(first), messages(second))
	}
	for i, a := range first.Autoscalers {
		if a.Status == postrender.Repaired {
			a.Status = postrender.Healthy
		}
		if got := second.Autoscalers[i].Status; got != a.Status {
			t.Fatalf("%s is %s, and in the output %s:\n%s\n%v\n%v", a.Object, a.Status, got, input, messages(first),
				messages(second))
		}
	}
}

func asJSON(release []any) (stream []byte) {
	for _, object := range release {
		stream = append(stream, "---\n"+toJSON(object)+"\n"...)
	}
	return stream
}

func TestOneRunConverges(t *testing.T) { forReleases(t, requireSameStatus) }

func TestOneRunRepairsSeveralFaultsUnderAQuota(t *testing.T) {
	overlay := func(name, cpu string) string {
		text := "{metadata: {name: %s}, spec: {template: {spec: {containers: [{name: app, resources: {requests: " +
			"{cpu: %s}}}]}}}}"
		return Write(t, t.TempDir(), "overlay.yaml", fmt.Appendf(nil, text, name, cpu))
	}
	overlays := []string{
		overlay("web", "110m"), overlay("web", "300m"), overlay("other", "50m"), overlay("other", "400m"),
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			other := pick(t,
				"{apiVersion: apps/v1, kind: Deployment, metadata: {name: other}, spec: {replicas: 2, template: "+
					"{spec: {containers: [{name: app, resources: {requests: {cpu: 100m}}}]}}}}")
			requireSameStatus(t, postrender.Options{
				Requests: rapid.SampledFrom([]map[string]string{nil, {"cpu": "400m"}, withRequests.Requests}).Draw(t,
					"requests"),
				Overlays: rapid.SliceOfN(rapid.SampledFrom(overlays), 0, 2).Draw(t, "overlays"),
			}, append(drawRisks(t), other))
		}
	})
}

func TestRepairsDependOnNeitherSpellingNorOrder(t *testing.T) {
	forReleases(t, func(t *rapid.T, options postrender.Options, release []any) {
		one := repair(t, options, spell(t, release))
		other := repair(t, options, spell(t, rapid.Permutation(release).Draw(t, "order")))
		if difference := Difference(objects(t, one.Manifests()), objects(t, other.Manifests())); difference != "" {
			t.Fatalf("%s\n%s\n%s", difference, one.Files[0].Before, other.Files[0].Before)
		}
	})
}

func TestPatchOfTheDiffGivesTheOutput(t *testing.T) {
	if _, err := exec.LookPath("patch"); err != nil && os.Getenv("HPAFIX_CORPUS") == "" {
		t.Skip("patch is not installed")
	}
	outer, dir := t, t.TempDir()
	forReleases(t, func(t *rapid.T, options postrender.Options, release []any) {
		input := spell(t, release)
		if rapid.Bool().Draw(t, "unterminated") {
			input = bytes.TrimRight(input[:bytes.LastIndex(input, []byte(endComment))], "\r\n")
		}
		result := outcomeOf(t, options, input)
		diff, err := report.Diff(result.Files...)
		file := Write(outer, dir, "in.yaml", input)
		patch := exec.Command("patch", "-p1", "--binary", "--fuzz=0")
		patch.Dir, patch.Stdin = dir, bytes.NewReader(diff)
		if out, patchErr := patch.CombinedOutput(); err != nil || patchErr != nil ||
			!bytes.Equal(Read(outer, file), result.Manifests()) {
			t.Fatalf("%v, %v: %s\n%s", err, patchErr, out, diff)
		}
	})
}

func TestFluxPatchesGiveTheOutput(t *testing.T) {
	forReleases(t, func(t *rapid.T, options postrender.Options, release []any) {
		input := asJSON(release)
		result := outcomeOf(t, options, input)
		block, blockErr := patch.Block(result)
		got, err := Flux(input, block)
		if difference := Difference(objects(t, result.Manifests()), got); blockErr != nil || err != nil ||
			difference != "" {
			t.Fatalf("%v, %v\n%s\n%s\n%s", blockErr, err, input, block, difference)
		}
	})
}

func messages(result *postrender.Result) (text string) {
	for _, f := range result.Findings {
		text += fmt.Sprintf("%s, repaired %v: %s\n", f.Severity, f.Fixed, f.Message())
	}
	return text
}
