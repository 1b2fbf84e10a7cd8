package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/postrender"
)

// loadConfig reads the config file, if one is named.
func (s *settings) loadConfig() (config, error) {
	if path := s.configPath(); path != "" {
		return readConfigFile(path)
	}
	return config{}, nil
}

// resolveOptions layers the flags over a config.
func (in *invocation) resolveOptions(base config) (postrender.Options, error) {
	flags := config{in.options, in.reportFile}
	flags.Skip, flags.Only = splitCommas(flags.Skip), splitCommas(flags.Only)
	var err error
	if flags.Requests, err = parseRequests(in.requests); err != nil {
		err = fmt.Errorf("--requests: %w", err)
	}
	resolved := layer(base, flags)
	in.reportFile = resolved.reportFile
	return resolved.Options, err
}

// layer lets top win. Lists add up, with top's entries last, where they take
// precedence: to skip one more rule must not switch another back on.
func layer(base, top config) config {
	requests := map[string]string{}
	maps.Copy(requests, base.Requests)
	maps.Copy(requests, top.Requests)
	if len(top.Only) > 0 {
		base.Only = nil
		base.Skip = slices.DeleteFunc(slices.Clone(base.Skip), func(rule string) bool { return slices.Contains(top.Only, rule) })
	}
	return config{reportFile: cmp.Or(top.reportFile, base.reportFile), Options: postrender.Options{
		Requests:     requests,
		RequestsFrom: slices.Concat(base.RequestsFrom, top.RequestsFrom),
		Overlays:     slices.Concat(base.Overlays, top.Overlays),
		Chart:        cmp.Or(top.Chart, base.Chart),
		Values:       slices.Concat(base.Values, top.Values),
		Set:          slices.Concat(base.Set, top.Set),
		With:         slices.Concat(base.With, top.With),
		Container:    cmp.Or(top.Container, base.Container),
		Namespace:    cmp.Or(top.Namespace, base.Namespace),
		KubeVersion:  cmp.Or(top.KubeVersion, base.KubeVersion),
		Skip:         slices.Concat(base.Skip, top.Skip),
		Only:         slices.Concat(base.Only, top.Only),
		Autoscalers:  slices.Concat(base.Autoscalers, top.Autoscalers),
	}}
}

func splitCommas(lists []string) []string {
	var words []string
	for _, list := range lists {
		for word := range strings.SplitSeq(list, ",") {
			if word = strings.TrimSpace(word); word != "" {
				words = append(words, word)
			}
		}
	}
	return words
}

func parseRequests(lists []string) (map[string]string, error) {
	requests := map[string]string{}
	for _, pair := range splitCommas(lists) {
		name, amount, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("%q is not of the form cpu=AMOUNT or memory=AMOUNT", pair)
		}
		requests[strings.TrimSpace(name)] = amount
	}
	return requests, nil
}
