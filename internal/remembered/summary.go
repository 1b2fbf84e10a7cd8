package remembered

import (
	"maps"
	"slices"
	"strings"
)

// Summary gives the options in a few words. It leaves out the chart's values, which may be passwords.
func (r *Record) Summary() string {
	var parts []string
	add := func(option string, words ...string) {
		if text := strings.Join(words, ","); text != "" {
			parts = append(parts, option+" "+text)
		}
	}
	mention := func(option string, count int) {
		if count > 0 {
			parts = append(parts, option)
		}
	}
	var requests []string
	for _, name := range slices.Sorted(maps.Keys(r.Requests)) {
		requests = append(requests, name+"="+r.Requests[name])
	}
	add("requests", requests...)
	mention("requests from a file", len(r.RequestsFrom))
	mention("kept requests", len(r.KeptRequests))
	add("overlays", baseNames(r.Overlays)...)
	add("add", baseNames(r.Add)...)
	mention("helm-toolkit values", len(r.Chart)+len(r.Values)+len(r.Set))
	add("container", r.Container)
	add("skip", r.Skip...)
	mention("settings for autoscalers", len(r.Autoscalers))
	return strings.Join(parts, "; ")
}
