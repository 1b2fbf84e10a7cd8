package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// Overlay writes one autoscaler's suggestions as an overlay, under comments with
// the evidence. It restates requests that already serve, so that it can take the
// place of an earlier overlay. source names where the use was measured.
func Overlay(suggestions []*sizing.Suggestion, source string) []byte {
	a, w := suggestions[0].Autoscaler, suggestions[0].Autoscaler.Target().Workload
	least, most := a.Bounds()
	lines := []string{
		fmt.Sprintf("%s %s/%s, which %s scales from %d to %d pods", w.Kind, w.Namespace, w.Name, a.Object, least.Count,
			most.Count),
	}
	requests := map[string]map[string]any{}
	for i, s := range suggestions {
		if len(s.Load) > 0 &&
			!slices.ContainsFunc(suggestions[:i], func(s *sizing.Suggestion) bool { return len(s.Load) > 0 }) {
			lines = append(lines, period(s, source))
		}
		lines = append(lines, evidence(s, source)...)
		for container, amount := range s.Requests {
			if requests[container] == nil {
				requests[container] = map[string]any{}
			}
			requests[container][s.Metric.Name] = amount
		}
	}
	var b strings.Builder
	b.WriteString("---\n")
	for _, line := range lines {
		b.WriteString("# " + Printable(line) + "\n")
	}
	if len(requests) == 0 {
		return []byte(b.String())
	}
	fmt.Fprintf(&b, "kind: %s\nmetadata: %s\nspec:\n  template:\n    spec:\n", w.Kind,
		manifest.Inline(map[string]any{"name": w.Name, "namespace": w.Namespace}))
	list := ""
	for _, c := range w.Containers() {
		if requests[c.Name] == nil {
			continue
		}
		if own := c.Parent().Key(); own != list {
			list = own
			fmt.Fprintf(&b, "      %s:\n", list)
		}
		fmt.Fprintf(&b, "        - name: %s\n          resources:\n            requests: %s\n", manifest.Inline(c.Name),
			manifest.Inline(requests[c.Name]))
	}
	return []byte(b.String())
}

func period(s *sizing.Suggestion, source string) string {
	const layout = "2006-01-02 15:04"
	if s.IsSample() {
		return fmt.Sprintf("A SAMPLE of only %s from %s, at %s UTC. It has not seen the load rise or fall.",
			s.To.Sub(s.From).Round(time.Second), source, s.To.Format(layout))
	}
	return fmt.Sprintf("Measured by %s over %.1f days, from %s to %s UTC.", source, s.To.Sub(s.From).Hours()/24,
		s.From.Format(layout), s.To.Format(layout))
}

func evidence(s *sizing.Suggestion, source string) []string {
	name := s.Metric.Name
	if len(s.Load) == 0 {
		return []string{fmt.Sprintf("%s: %s has no data on these pods, so nothing is suggested.", name, source)}
	}
	amount := func(use float64) string { return sizing.Format(name, use) }
	lines := []string{
		fmt.Sprintf("cpu: all pods together use %s when quiet, %s usually, and %s at the peak.", amount(s.Quiet),
			amount(s.Usual), amount(s.Peak)),
	}
	if name == scaling.Memory {
		lines = []string{
			fmt.Sprintf("memory: a pod uses %s usually, and %s at the peak.", amount(s.Usual), amount(s.Peak)),
		}
	}
	percent, _ := s.Metric.Percent()
	if threshold := fmt.Sprintf("  At %d%% it scales above %s a pod", percent, amount(s.Threshold)); s.Threshold > 0 &&
		name == scaling.Memory {
		lines = append(lines, threshold+".")
	} else if s.Threshold > 0 {
		lines = append(lines, fmt.Sprintf("%s: expect %d pods when quiet, %d usually, and %d at the peak.", threshold,
			s.Pods(s.Quiet), s.Pods(s.Usual), s.Pods(s.Peak)))
	}
	if s.Serves {
		lines = append(lines, "  Today's request serves, and is left as it is.")
	}
	for _, caveat := range s.Caveats {
		lines = append(lines, "  "+caveat)
	}
	return lines
}

// Sparklines draws a cpu suggestion's load, and the pods to expect under it.
func Sparklines(s *sizing.Suggestion, width int) string {
	if s.Metric.Name != scaling.CPU || s.Threshold == 0 {
		return ""
	}
	_, most := s.Autoscaler.Bounds()
	bars, columns := []rune("▁▂▃▄▅▆▇█"), min(max(width-36, 10), len(s.Load))
	bar := func(value, top float64) rune {
		return bars[min(int(value/max(top, 1e-9)*float64(len(bars))), len(bars)-1)]
	}
	var load, pods []rune
	for i := range columns {
		highest := slices.Max(s.Load[i*len(s.Load)/columns : (i+1)*len(s.Load)/columns])
		load = append(load, bar(highest, s.Peak))
		pods = append(pods, bar(float64(s.Pods(highest))-0.5, float64(most.Count)))
	}
	return fmt.Sprintf("%s\n  cpu   %s  up to %s\n  pods  %s  %d to %d, of at most %d\n",
		Printable(s.Autoscaler.Namespace+"/"+s.Autoscaler.Target().Name),
		string(load), sizing.Format(scaling.CPU, s.Peak), string(pods), s.Pods(slices.Min(s.Load)), s.Pods(s.Peak),
		most.Count)
}
