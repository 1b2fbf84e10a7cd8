package sizing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Toolkit holds the requests that helm-toolkit leaves out of a render: all of
// pod.resources.<key>, while pod.resources.enabled is false.
type Toolkit struct {
	// charts is keyed by subchart path: "" for the chart itself, "nova", "a/b".
	charts map[string]blocks
}

// blocks maps a key, with "-" for "_" and for nesting, to its requests.
type blocks map[string]map[string]Amount

// ReadToolkit layers values as Helm does and finds helm-toolkit's among them.
func ReadToolkit(reader *manifest.Reader, chart string, files, sets []string) (*Toolkit, error) {
	v, err := readValues(reader, chart, files, sets)
	if err != nil {
		return nil, err
	}
	t := &Toolkit{charts: map[string]blocks{}}
	return t, t.search(v, v.merged, nil)
}

func (t *Toolkit) search(v values, scope map[string]any, subchart []string) error {
	pod, _ := scope["pod"].(map[string]any)
	if resources, ok := pod["resources"].(map[string]any); ok && !isTrue(resources["enabled"]) {
		found := blocks{}
		if err := found.read(v, resources, slices.Concat(subchart, []string{"pod", "resources"}), nil); err != nil {
			return err
		}
		t.charts[strings.Join(subchart, "/")] = found
	}
	for _, key := range slices.Sorted(maps.Keys(scope)) {
		if inner, ok := scope[key].(map[string]any); ok {
			if err := t.search(v, inner, slices.Concat(subchart, []string{key})); err != nil {
				return err
			}
		}
	}
	return nil
}

// isTrue is a template's idea of truth.
func isTrue(value any) bool {
	return !slices.Contains([]string{"<nil>", "false", "0", ""}, fmt.Sprint(value))
}

func (b blocks) read(v values, resources map[string]any, base, key []string) error {
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		block, ok := resources[name].(map[string]any)
		if !ok || name == "jobs" {
			continue
		}
		key := slices.Concat(key, []string{name})
		_, hasRequests := block["requests"]
		if _, hasLimits := block["limits"]; !hasRequests && !hasLimits {
			if err := b.read(v, block, base, key); err != nil {
				return err
			}
			continue
		}
		amounts, err := readBlock(v, block, slices.Concat(base, key))
		if err != nil {
			return err
		}
		b[spell(key)] = amounts
		// agent.dhcp serves a workload named dhcp-agent.
		slices.Reverse(key)
		if _, taken := b[spell(key)]; !taken {
			b[spell(key)] = amounts
		}
	}
	return nil
}

func spell(key []string) string { return strings.ReplaceAll(strings.Join(key, "-"), "_", "-") }

func readBlock(v values, block map[string]any, path manifest.Path) (map[string]Amount, error) {
	amounts := map[string]Amount{}
	requests, _ := block["requests"].(map[string]any)
	for _, name := range measured {
		if requests[name] == nil {
			continue
		}
		text := fmt.Sprint(requests[name])
		amount, err := parseAmount(text, finding.Textf("the chart's %s", path))
		if err != nil {
			return nil, v.errorAt(slices.Concat(path, manifest.Path{"requests", name}), text, err)
		}
		amounts[name] = amount
	}
	return amounts, nil
}

// Request implements Source.
func (t *Toolkit) Request(w *scaling.Workload, c scaling.Container, name string) Answer {
	found := t.charts[subchartOf(w.Template.Source())]
	for _, key := range candidateKeys(w.Template.Name, c) {
		if amounts, ok := found[key]; ok {
			return Answer{Amount: amounts[name]}
		}
	}
	return Answer{}
}

// subchartOf turns top/charts/a/charts/b/templates/x.yaml into a/b.
func subchartOf(template string) string {
	var names []string
	steps := strings.Split(template, "/")
	for i := 1; i+1 < len(steps) && steps[i] == "charts"; i += 2 {
		names = append(names, steps[i+1])
	}
	return strings.Join(names, "/")
}

// candidateKeys lists the keys that a chart may use for a container, likeliest
// first. The workload's name comes before the container's: a chart may reuse
// one container name in several workloads, each with its own key.
func candidateKeys(workload string, c scaling.Container) []string {
	prefix, unprefixed, _ := strings.Cut(workload, "-")
	own := []string{c.Name, strings.TrimPrefix(c.Name, prefix+"-")}
	if c.Index > 0 {
		return own
	}
	keys := append([]string{workload, unprefixed}, own...)
	for i := strings.LastIndex(unprefixed, "-"); i > 0; i = strings.LastIndex(unprefixed, "-") {
		unprefixed = unprefixed[:i]
		keys = append(keys, unprefixed)
	}
	return keys
}
