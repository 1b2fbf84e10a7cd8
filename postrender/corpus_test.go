package postrender_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	. "github.com/hpafix/hpafix/internal/testkit"
	"github.com/hpafix/hpafix/postrender"
)

func TestCorpusChangesOnlyWhereRepaired(t *testing.T) {
	left := map[string]int{}
	for _, file := range Releases(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			input := Read(t, file)
			result := repair(t, withRequests, input)
			requireOnlyEdits(t, withRequests, result)

			mayChange, edited := map[string]bool{}, map[string]bool{}
			for _, a := range result.Autoscalers {
				mayChange[a.Object.String()], mayChange[a.Target.String()] = true, true
			}
			for _, f := range result.Findings {
				if !f.Fixed {
					left[f.Rule+" "+string(f.Severity)]++
				}
				for _, e := range f.Edits {
					edited[e.Object.Kind+"/"+e.Object.Name] = true
					if !mayChange[e.Object.String()] && (e.Object.Kind != "Pod" ||
						!strings.Contains(f.Problem, "hook") && !strings.Contains(f.Problem, "helm test")) {
						t.Errorf("%s is neither an autoscaler, a target nor a hook", e.Object)
					}
				}
			}
			before, after := bytes.Split(input, []byte("\n---")), bytes.Split(result.Manifests(), []byte("\n---"))
			for i := range before {
				if bytes.Equal(before[i], after[i]) {
					continue
				}
				object := objects(t, after[i])[0]
				if !edited[ID(object)] || bytes.Count(before[i], []byte("#")) != bytes.Count(after[i], []byte("#")) {
					t.Errorf("%s changed beyond its repairs", ID(object))
				}
				decodeHPA(t, object)
			}
		})
	}
	// Each of these is true of its chart. One more is a false alarm until shown otherwise.
	want := map[string]int{
		"bounds error": 1, "disruption-budget warning": 1, "request-tiny warning": 1, "selector-overlap error": 2,
		"selector-overlap info": 5, "shared-volume warning": 4, "target-ref warning": 2,
	}
	if !maps.Equal(left, want) {
		t.Errorf("findings left: %v\nwant %v", left, want)
	}
}

func TestCorpusApacheGetsItsMaintainersFix(t *testing.T) {
	input := Read(t, Corpus(t, "reports/bitnami-apache-11.2.17.yaml"))
	output := repair(t, postrender.Options{}, input).Manifests()
	got, want := objects(t, output), objects(t, Read(t, Corpus(t, "reports/bitnami-apache-upstream-fix.yaml")))
	for id, path := range map[string]string{
		"Deployment/rel-apache": "spec.replicas", "HorizontalPodAutoscaler/rel-apache": "spec.metrics",
	} {
		if Find(got, id) == nil || !reflect.DeepEqual(At(Find(got, id), path), At(Find(want, id), path)) {
			t.Errorf("%s of %s differs", path, id)
		}
	}
	changed := regexp.MustCompile(`(?m)^[-+] `).FindAllString(udiff.Unified("a", "b", string(input), string(output)),
		-1)
	if len(changed) != 5 {
		t.Errorf("%d lines changed, want replicas and two names swapped", len(changed))
	}
}

func TestCorpusIndexerPercentagesBecomeUtilization(t *testing.T) {
	// This render has requests; the chart's reporters had none.
	input := regexp.MustCompile(`resources:\n +limits:\n +cpu: 750m\n.*\n +requests:\n.*\n.*\n`).
		ReplaceAll(Read(t, Corpus(t, "reports/dataone-indexer-cpu-memory.yaml")), []byte("resources: {}\n"))
	errorsLeft := func(result *postrender.Result) (messages []string) {
		hpa := Find(objects(t, result.Manifests()), "HorizontalPodAutoscaler/rel-d1index")
		for _, target := range []string{"spec.metrics.0.resource.target", "spec.metrics.1.resource.target"} {
			if got := fmt.Sprint(At(hpa, target)); got != "map[averageUtilization:80 type:Utilization]" {
				t.Errorf("%s is %s", target, got)
			}
		}
		for _, f := range result.Findings {
			if !f.Fixed && f.Severity == postrender.Error {
				messages = append(messages, f.Message())
			}
		}
		return messages
	}
	if left := errorsLeft(repair(t, postrender.Options{}, input)); len(left) != 2 ||
		!strings.Contains(left[0], "Options.Requests = cpu=") {
		t.Errorf("without requests: %q", left)
	}
	if left := errorsLeft(repair(t, withRequests, input)); len(left) > 0 {
		t.Errorf("with requests: %q", left)
	}
}

func TestCorpusToolkitKeysAreTheChartsOwn(t *testing.T) {
	truths, err := filepath.Glob(Corpus(t, "reports/*.truth.json"))
	if err != nil || len(truths) != 7 {
		t.Fatalf("found %v, %v", truths, err)
	}
	for _, file := range truths {
		base := strings.TrimSuffix(file, ".truth.json")
		var truth map[string]map[string]struct{ Key string }
		Must(t, json.Unmarshal(Read(t, file), &truth))
		values, cpuOf := distinctValues(t, base+".values.yaml")
		whole := Read(t, base+".yaml")
		chart, autoscalers := withoutAutoscalers(t, whole)

		for _, result := range []*postrender.Result{
			repair(t, postrender.Options{Values: []string{values}}, whole),
			repair(t, postrender.Options{Values: []string{values}, With: []string{autoscalers}}, chart),
		} {
			all, checked := objects(t, result.Manifests()), 0
			for _, a := range result.Autoscalers {
				id := a.Target.Kind + "/" + a.Target.Name
				containers, _ := At(Find(all, id), "spec.template.spec.containers").([]any)
				for _, c := range containers {
					key := truth[id][fmt.Sprint(At(c, "name"))].Key
					if got := At(c, "resources.requests.cpu"); got != cpuOf[key] || At(c, "resources.limits") != nil {
						t.Errorf("%s has %v, want the request of %s alone, %s", id, At(c, "resources"), key, cpuOf[key])
					}
					checked++
				}
			}
			if checked == 0 {
				t.Errorf("%s: no container was checked", file)
			}
		}
	}
}

// distinctValues rewrites a values file so that each key has its own cpu request.
func distinctValues(t *testing.T, file string) (rewritten string, cpuOf map[string]string) {
	values, err := Decode(Read(t, file))
	Must(t, err)
	cpuOf = map[string]string{}
	var mark func(block any, key []string)
	mark = func(block any, key []string) {
		if requests, ok := At(block, "requests").(map[string]any); ok {
			cpu := fmt.Sprintf("%dm", 101+len(cpuOf))
			requests["cpu"], cpuOf[strings.Join(key, ".")] = cpu, cpu
		} else if inner, ok := block.(map[string]any); ok {
			for name, block := range inner {
				mark(block, slices.Concat(key, []string{name}))
			}
		}
	}
	mark(At(values, "pod.resources"), nil)
	text, err := yaml.Marshal(values)
	Must(t, err)
	return Write(t, t.TempDir(), "values.yaml", text), cpuOf
}

func withoutAutoscalers(t *testing.T, release []byte) (rest []byte, autoscalersFile string) {
	documents, err := Documents(release)
	Must(t, err)
	var autoscalers []byte
	for _, document := range documents {
		document = append(document, "---\n"...)
		if bytes.Contains(document, []byte("\nkind: HorizontalPodAutoscaler")) {
			autoscalers = append(autoscalers, document...)
		} else {
			rest = append(rest, document...)
		}
	}
	return rest, Write(t, t.TempDir(), "hpa.yaml", autoscalers)
}
