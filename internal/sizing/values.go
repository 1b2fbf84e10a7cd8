package sizing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/hpafix/hpafix/internal/manifest"
)

// values are a chart's values, layered as Helm layers them. Helm's own code for
// that would more than double the program's size and start-up time.
type values struct {
	merged map[string]any
	// files are kept so that an error can give the line of a bad value.
	files []*manifest.Object
	chart string
}

func readValues(reader *manifest.Reader, chartPath string, files, sets []string) (values, error) {
	v := values{merged: map[string]any{}, chart: chartPath}
	for _, file := range files {
		stream, err := reader.Open(file, manifest.AnyKind)
		if err != nil {
			return v, err
		}
		for _, document := range slices.Concat(stream.Objects, stream.Lists) {
			layer, ok := document.Root().Any().(map[string]any)
			if !ok {
				return v, document.Root().Errorf("values are %s, not a map", document.Root().Kind())
			}
			v.merged = MergeValues(v.merged, layer)
			v.files = append(v.files, document)
		}
	}
	for _, set := range sets {
		// Helm's error would quote what follows a comma, which may be part of a password.
		if strvals.ParseInto(set, v.merged) != nil {
			key, _, _ := strings.Cut(set, "=")
			return v, fmt.Errorf("cannot set %.60q: write KEY=VALUE, with a backslash before each comma in the value",
				key)
		}
	}
	if chartPath != "" {
		c, err := loadChart(reader, chartPath)
		if err != nil {
			return v, fmt.Errorf("chart %s: %w", chartPath, err)
		}
		v.merged = MergeValues(DefaultValues(c), v.merged)
	}
	return v, nil
}

// DefaultValues returns a chart's own values, over those of its subcharts.
func DefaultValues(c *chart.Chart) map[string]any {
	subcharts := map[string]any{}
	for key, sub := range Subcharts(c) {
		subcharts[key] = DefaultValues(sub)
	}
	return MergeValues(subcharts, c.Values)
}

// MergeValues layers values as Helm does: it merges maps and replaces all else. A null stays, and reads as absent.
func MergeValues(base, top map[string]any) map[string]any {
	merged := maps.Clone(base)
	for key, value := range top {
		below, wasMap := merged[key].(map[string]any)
		if above, isMap := value.(map[string]any); isMap && wasMap {
			value = MergeValues(below, above)
		}
		merged[key] = value
	}
	return merged
}

// errorAt adds to err the values file and line that most likely set text at path.
func (v values) errorAt(path manifest.Path, text string, err error) error {
	for _, file := range slices.Backward(v.files) {
		value := file.Get(path...)
		mayMatch := value.Text() == text || value.Text() == ""
		if value.IsSet() && mayMatch {
			return value.Errorf("%w", err)
		}
	}
	if v.chart != "" {
		return fmt.Errorf("a value to set, or the values of chart %s: %s: %w", v.chart, path, err)
	}
	return fmt.Errorf("a value to set: %s: %w", path, err)
}
