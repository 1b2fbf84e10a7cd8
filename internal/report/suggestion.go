package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/suggest"
	"github.com/hpafix/hpafix/internal/usage"
)

// A Sizing is a run of suggest.
type Sizing struct {
	// Source names where the use was measured, and Warnings are about the data from there.
	Source   string
	Warnings []string
	Advice   []*suggest.Advice
}

// Overlay writes the suggestions as overlays, under comments with the evidence and the price. It
// restates requests that already serve, so that it can take the place of an earlier overlay.
func (s Sizing) Overlay() []byte {
	var b strings.Builder
	for _, advice := range s.Advice {
		b.WriteString("---\n")
		writeComments(&b, s.evidence(advice))
		writeRequests(&b, advice)
		writeTuning(&b, advice)
	}
	if today, fresh, count := s.total(); count > 0 {
		b.WriteString("\n")
		writeComments(&b, []string{
			fmt.Sprintf("In total, on average, for the workloads with data (%d):", count),
			fmt.Sprintf("  today      %.1f pods, %s", today.Pods, reserved(today)),
			fmt.Sprintf("  suggested  %.1f pods, %s", fresh.Pods, reserved(fresh)),
		})
	}
	writeComments(&b, s.Warnings)
	return []byte(b.String())
}

func (s Sizing) total() (today, fresh suggest.Forecast, count int) {
	add := func(sum *suggest.Forecast, f suggest.Forecast) {
		sum.Pods += f.Pods
		sum.Cores += f.Cores
		sum.Memory += f.Memory
		sum.UnrequestedCores += f.UnrequestedCores
		sum.UnrequestedMemory += f.UnrequestedMemory
	}
	for _, advice := range s.Advice {
		if advice.HasData() {
			add(&today, advice.Today)
			add(&fresh, advice.New)
			count++
		}
	}
	return today, fresh, count
}

func writeComments(b *strings.Builder, lines []string) {
	for _, line := range lines {
		b.WriteString("# " + Printable(line) + "\n")
	}
}

func writeRequests(b *strings.Builder, advice *suggest.Advice) {
	w := advice.Autoscaler.Target().Workload
	requests := map[string]map[string]any{}
	for _, s := range advice.Suggestions {
		for container, amount := range s.Requests {
			if requests[container] == nil {
				requests[container] = map[string]any{}
			}
			requests[container][s.Metric.Name] = amount
		}
	}
	if len(requests) == 0 {
		return
	}
	fmt.Fprintf(b, "kind: %s\nmetadata: %s\nspec:\n  template:\n    spec:\n", w.Kind,
		manifest.Inline(map[string]any{"name": w.Name, "namespace": w.Namespace}))
	list := ""
	for _, c := range w.Containers() {
		if requests[c.Name] == nil {
			continue
		}
		if own := c.Parent().Key(); own != list {
			list = own
			fmt.Fprintf(b, "      %s:\n", list)
		}
		fmt.Fprintf(b, "        - name: %s\n          resources:\n            requests: %s\n", manifest.Inline(c.Name),
			manifest.Inline(requests[c.Name]))
	}
}

// writeTuning writes the overlay of the autoscaler, if --calm has one.
func writeTuning(b *strings.Builder, advice *suggest.Advice) {
	a := advice.Autoscaler
	tuning := advice.Tuning
	if tuning == nil {
		return
	}
	metadata := map[string]any{"name": a.Name, "namespace": a.Namespace}
	if tuning.Min > 0 {
		metadata["annotations"] = map[string]any{suggest.MinimumAnnotation: fmt.Sprint(tuning.Min)}
	}
	fmt.Fprintf(b, "---\nkind: %s\nmetadata: %s\nspec:\n", a.Kind, manifest.Inline(metadata))
	if least, _ := a.Bounds(); tuning.Min > 0 {
		fmt.Fprintf(b, "  %s: %d\n", least.Key(), tuning.Min)
	}
	indent := "  "
	for _, key := range a.Behavior().Path()[1:] {
		fmt.Fprintf(b, "%s%s:\n", indent, key)
		indent += "  "
	}
	fmt.Fprintf(b, "%sscaleDown: {stabilizationWindowSeconds: %.0f}\n", indent, tuning.Window.Seconds())
}

func (s Sizing) evidence(advice *suggest.Advice) []string {
	a := advice.Autoscaler
	w := a.Target().Workload
	least, most := a.Bounds()
	lines := []string{
		fmt.Sprintf("%s %s/%s, which %s scales from %d to %d pods", w.Kind, w.Namespace, w.Name, a.Object, least.Count,
			most.Count),
	}
	if advice.HasData() {
		lines = append(lines, s.period(advice.Load()))
	}
	for _, suggestion := range advice.Suggestions {
		lines = append(lines, s.metricComments(suggestion)...)
	}
	if advice.HasData() {
		lines = append(lines, comparison(advice)...)
		lines = append(lines, tuningComments(advice)...)
	}
	return append(lines, advice.Caveats...)
}

func (s Sizing) period(l usage.Load) string {
	const layout = "2006-01-02 15:04"
	if l.IsSample() {
		return fmt.Sprintf(
			"A SAMPLE of only %s from %s (readings: %d), up to %s UTC. It has not seen the load rise or fall.",
			l.Covered.Round(time.Second), s.Source, l.Readings, l.To.Format(layout))
	}
	return fmt.Sprintf("Measured by %s over %.1f days, from %s to %s UTC.", s.Source, l.Covered.Hours()/24,
		l.From.Format(layout), l.To.Format(layout))
}

func (s Sizing) metricComments(m *suggest.Suggestion) []string {
	name := m.Metric.Name
	if m.Readings == 0 {
		return []string{fmt.Sprintf("%s: %s has no data on these pods, so nothing is suggested.", name, s.Source)}
	}
	amount := func(use float64) string { return scaling.Format(name, use) }
	who := "all pods together use"
	if name == scaling.Memory {
		who = "a pod uses"
	}
	use := fmt.Sprintf("%s usually, and %s at the peak", amount(m.Usual), amount(m.Peak))
	if name == scaling.CPU && !m.IsSample() {
		use = amount(m.Quiet) + " when quiet, " + use
	}
	lines := []string{fmt.Sprintf("%s: %s %s.", name, who, use)}
	percent, _ := m.Metric.Percent()
	scales := fmt.Sprintf("At %d%% it scales above %s a pod.", percent, amount(m.Threshold()))
	switch {
	case m.Requests == nil:
	case m.Serves:
		lines = append(lines, fmt.Sprintf("  Today's request serves, and stays at %s. %s", amount(m.Today), scales))
	case m.Today == 0:
		lines = append(lines, fmt.Sprintf("  Request: missing today, %s suggested. %s", amount(m.New), scales))
	default:
		lines = append(lines,
			fmt.Sprintf("  Request: %s today, %s suggested. %s", amount(m.Today), amount(m.New), scales))
	}
	if m.Requests != nil && !m.Serves {
		lines = append(lines, "  Why: "+m.Reason)
	}
	for _, caveat := range m.Caveats {
		lines = append(lines, "  "+caveat)
	}
	return lines
}

// Sparkline draws the cpu load of an advice's workload, or returns "".
func Sparkline(advice *suggest.Advice, width int) string {
	outline := advice.Outline
	if len(outline) == 0 {
		return ""
	}
	bars := []rune("▁▂▃▄▅▆▇█")
	columns := min(max(width-36, 10), len(outline))
	peak := slices.Max(outline)
	var line []rune
	for i := range columns {
		highest := slices.Max(outline[i*len(outline)/columns : (i+1)*len(outline)/columns])
		line = append(line, bars[min(int(highest/max(peak, 1e-9)*float64(len(bars))), len(bars)-1)])
	}
	return fmt.Sprintf("%s\n  cpu  %s  up to %s\n",
		Printable(advice.Autoscaler.Namespace+"/"+advice.Autoscaler.Target().Name),
		string(line), scaling.Format(scaling.CPU, peak))
}
