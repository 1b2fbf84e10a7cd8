package sizing

import (
	"fmt"
	"maps"
	"path"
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

// blocks maps each key under pod.resources to its requests. Nested keys are joined with "-", and "_" becomes "-".
type blocks map[string]map[string]Amount

// ReadToolkit merges values as Helm does, and finds helm-toolkit's pod.resources among them.
func ReadToolkit(reader *manifest.Reader, chart string, files, sets []string) (*Toolkit, error) {
	v, err := readValues(reader, chart, files, sets)
	if err != nil {
		return nil, err
	}
	t := &Toolkit{charts: map[string]blocks{}}
	return t, t.search(v, v.merged, nil)
}

// search looks for a disabled pod.resources in scope, and in each map below it, since any may be a subchart's values.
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

// isTrue reports whether a switch is on. Unlike a template, it also takes the strings "false" and "0" for off.
func isTrue(value any) bool {
	return !slices.Contains([]string{"<nil>", "false", "0", ""}, fmt.Sprint(value))
}

// read adds the blocks in resources, which is the map at key below the path base.
func (b blocks) read(v values, resources map[string]any, base, key []string) error {
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		block, ok := resources[name].(map[string]any)
		if !ok || name == "jobs" {
			continue
		}
		key := slices.Concat(key, []string{name})
		_, hasRequests := block["requests"]
		_, hasLimits := block["limits"]
		if !hasRequests && !hasLimits {
			if err := b.read(v, block, base, key); err != nil {
				return err
			}
			continue
		}
		amounts, err := readBlock(v, block, slices.Concat(base, key))
		if err != nil {
			return err
		}
		b[joinKey(key)] = amounts
		// agent.dhcp serves a workload named dhcp-agent.
		slices.Reverse(key)
		if _, taken := b[joinKey(key)]; !taken {
			b[joinKey(key)] = amounts
		}
	}
	return nil
}

func joinKey(key []string) string { return strings.ReplaceAll(strings.Join(key, "-"), "_", "-") }

func readBlock(v values, block map[string]any, at manifest.Path) (map[string]Amount, error) {
	amounts := map[string]Amount{}
	requests, _ := block["requests"].(map[string]any)
	for _, name := range measuredResources {
		if requests[name] == nil {
			continue
		}
		text := fmt.Sprint(requests[name])
		amount, err := parseAmount(text, finding.Textf("the chart's %s", at))
		if err != nil {
			return nil, v.errorAt(slices.Concat(at, manifest.Path{"requests", name}), text, err)
		}
		amounts[name] = amount
	}
	return amounts, nil
}

// Request implements Source.
func (t *Toolkit) Request(w *scaling.Workload, c scaling.Container, name string) Answer {
	found := t.charts[strings.Join(subchartOf(w.Template), "/")]
	for _, key := range candidateKeys(w.Template, c) {
		if amounts, ok := found[key]; ok {
			return Answer{Amount: amounts[name]}
		}
	}
	return Answer{}
}

// subchartOf returns the path of the values of the subchart that rendered a workload. That is a and b for
// top/charts/a/charts/b/templates/x.yaml, and is empty for the top chart.
func subchartOf(w *scaling.Workload) (names []string) {
	steps := strings.Split(w.Source(), "/")
	for i := 1; i+1 < len(steps) && steps[i] == "charts"; i += 2 {
		names = append(names, steps[i+1])
	}
	return names
}

// candidateKeys lists the keys that a chart may use for a container, likeliest first.
func candidateKeys(w *scaling.Workload, c scaling.Container) []string {
	prefix, unprefixed, _ := strings.Cut(w.Name, "-")
	containerKeys := []string{c.Name, strings.TrimPrefix(c.Name, prefix+"-")}
	if c.Index != mainContainer(w).Index {
		return containerKeys
	}
	// A chart may reuse its main container's name in several workloads, each with its own key.
	workloadKeys := []string{w.Name, unprefixed}
	keys := slices.Concat(workloadKeys, containerKeys)
	if !sharesAWord(w, c) {
		keys = slices.Concat(containerKeys, workloadKeys)
	}
	for i := strings.LastIndex(unprefixed, "-"); i > 0; i = strings.LastIndex(unprefixed, "-") {
		unprefixed = unprefixed[:i]
		keys = append(keys, unprefixed)
	}
	// A chart with one service, named after the chart, calls it the server.
	chart := path.Base(strings.Split(w.Source(), "/templates/")[0])
	if strings.HasSuffix(w.Name, chart) || prefix == w.Name {
		keys = append(keys, "server")
	}
	return keys
}

// mainContainer returns the container that the workload is named after. That is
// not always the first: a proxy may be listed before it.
func mainContainer(w *scaling.Workload) scaling.Container {
	for _, c := range w.Containers() {
		if !c.Init && sharesAWord(w, c) {
			return c
		}
	}
	return w.Containers()[0]
}

func sharesAWord(w *scaling.Workload, c scaling.Container) bool {
	return slices.ContainsFunc(strings.Split(c.Name, "-"), func(word string) bool {
		return slices.Contains(strings.Split(w.Name, "-"), word)
	})
}
