package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Layer merges two configs, and top takes precedence. Lists are joined with top's entries last, so that skipping one
// more rule does not switch another back on. The exception is Only: top's replaces base's, and the rules that it names
// are taken out of base's Skip.
func Layer(base, top Config) Config {
	requests := map[string]string{}
	maps.Copy(requests, base.Requests)
	maps.Copy(requests, top.Requests)
	if len(top.Only) > 0 {
		base.Only = nil
		base.Skip = slices.DeleteFunc(slices.Clone(base.Skip), func(rule string) bool {
			return slices.Contains(top.Only, rule)
		})
	}
	return Config{Report: cmp.Or(top.Report, base.Report), Options: Options{
		Requests:     requests,
		RequestsFrom: slices.Concat(base.RequestsFrom, top.RequestsFrom),
		Overlays:     slices.Concat(base.Overlays, top.Overlays),
		Chart:        cmp.Or(top.Chart, base.Chart),
		Values:       slices.Concat(base.Values, top.Values),
		Set:          slices.Concat(base.Set, top.Set),
		With:         slices.Concat(base.With, top.With),
		Add:          slices.Concat(base.Add, top.Add),
		Container:    cmp.Or(top.Container, base.Container),
		Namespace:    cmp.Or(top.Namespace, base.Namespace),
		KubeVersion:  cmp.Or(top.KubeVersion, base.KubeVersion),
		DropReplicas: cmp.Or(top.DropReplicas, base.DropReplicas),
		Skip:         slices.Concat(base.Skip, top.Skip),
		Only:         slices.Concat(base.Only, top.Only),
		Autoscalers:  slices.Concat(base.Autoscalers, top.Autoscalers),
	}}
}

// SplitCommas returns the words of some comma-separated lists.
func SplitCommas(lists []string) []string {
	var words []string
	for _, list := range lists {
		for word := range strings.SplitSeq(list, ",") {
			word = strings.TrimSpace(word)
			if word != "" {
				words = append(words, word)
			}
		}
	}
	return words
}

// ParseRequests reads lists such as cpu=100m,memory=128Mi.
func ParseRequests(lists []string) (map[string]string, error) {
	requests := map[string]string{}
	for _, pair := range SplitCommas(lists) {
		name, amount, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("%q is not of the form cpu=AMOUNT or memory=AMOUNT", pair)
		}
		requests[strings.TrimSpace(name)] = amount
	}
	return requests, nil
}
