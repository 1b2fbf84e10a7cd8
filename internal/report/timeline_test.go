package report

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/testkit"
	"github.com/hpafix/hpafix/internal/timeline"
)

// curveOf spreads some values over a curve. NaN is a gap.
func curveOf(values ...float64) (curve timeline.Curve) {
	for _, value := range values {
		curve = append(curve, slices.Repeat(timeline.Curve{{Low: value, High: value}}, 720/len(values))...)
	}
	return curve
}

// timelinesOf has one eventful timeline for each name, which is also that of its metric.
func timelinesOf(length time.Duration, curve timeline.Curve, names ...string) Timelines {
	from := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	r := Timelines{Interval: timeline.Interval{From: from, To: from.Add(length)}, Warnings: names}
	hour := timeline.Interval{From: from.Add(time.Hour), To: from.Add(2 * time.Hour)}
	for _, name := range names {
		stream := manifest.FromValues("", map[string]any{
			"apiVersion": scaling.V2, "kind": "HorizontalPodAutoscaler", "metadata": map[string]any{"name": name},
		})
		outcome := &timeline.Outcome{Cores: 1.5, Curve: curve, Counts: []timeline.Count{{Time: from, Pods: 2}}}
		r.All = append(r.All, &timeline.Timeline{
			Autoscaler: scaling.NewRelease(stream.Objects, nil, "shop").Autoscalers[0], Settings: name,
			Source: timeline.FromSeries, Interval: r.Interval, Pods: curve, Min: curve, Max: curve,
			Notes:    []string{name},
			Readings: []timeline.ReadingCurve{{Metric: timeline.Metric{Name: name}, Reading: curve, Target: curve}},
			Changes: []timeline.Change{{
				Time: from, Until: hour.From, From: timeline.UnknownCount, To: 12, Rollout: true,
				Cause: timeline.ByMetric, Metric: name, Why: name + " rose",
			}},
			Periods: []timeline.Period{{Interval: hour, State: timeline.AtMaximum, Detail: name}},
			Gaps:    []timeline.Interval{hour},
			Replay:  &timeline.Replay{Current: outcome, Overlay: outcome, IsChanged: true, Limits: []string{name}},
		})
	}
	return r
}

func rendered(t *testing.T, r Timelines, format string) string {
	text, err := r.Render(format, Style{})
	testkit.Must(t, err)
	return string(text)
}

func TestTimelineText(t *testing.T) {
	const night = 12 * time.Hour
	curve := curveOf(2, 12, math.NaN(), 4)
	unseen := curveOf(math.NaN())
	long := strings.Repeat("checkout-", 7)
	for name, c := range map[string]struct {
		Timelines
		want string
	}{
		"none": {timelinesOf(night, curve), "no autoscaler"},
		"a change": {timelinesOf(night, curve, "web"),
			`00:00  \? → 12  web rose, during a rollout \(in steps over 1h\)`},
		"a gap": {timelinesOf(night, curve, "web"), `(?s)─╴ *\n.*╶─.*01:00 +no data for 1h`},
		"several days": {timelinesOf(14*night, curve, "web"),
			`Jan 03 00:00 +Jan 05 00:00(?s:.*)Jan 01 01:00 +at the maximum`},
		"large numbers": {timelinesOf(night, curveOf(0.001, 3e9), "web"), `3000000000 ┤`},
		"a flat curve":  {timelinesOf(night, curveOf(0), "web"), `0 ┼─{70}`},
		"only gaps":     {timelinesOf(night, unseen, "web"), `0 ┤\n`},
		"rows": {timelinesOf(night, curve, "web", "api"),
			`shop/web +2-12  ▂▂▂▂████    ▃▃▃▃  1h at the maximum`},
		"rows of gaps":   {timelinesOf(night, unseen, "web", "api"), `shop/api +\? +1h at`},
		"a long name":    {timelinesOf(night, curve, long), long},
		"long rows":      {timelinesOf(night, curve, long, "api"), `(?s)` + long + `.*REPLAYED.*` + long},
		"control":        {timelinesOf(night, curve, "a\x1b[2J\nb"), `shop/a\\x1b\[2J\\nb`},
		"control in row": {timelinesOf(night, curve, "a\x1b[2J\tb", "api"), `shop/a\\x1b\[2J\\tb`},
	} {
		t.Run(name, func(t *testing.T) {
			text := rendered(t, c.Timelines, "text")
			isFaulty := func(line string) bool { return utf8.RuneCountInString(line) > 80 || Printable(line) != line }
			if !regexp.MustCompile(c.want).MatchString(text) || slices.ContainsFunc(strings.Split(text, "\n"),
				isFaulty) {
				t.Errorf("want %s in 80 printable columns:\n%s", c.want, text)
			}
			if page := rendered(t, c.Timelines, "html"); regexp.MustCompile(`NaN|Inf\b|Zgotmpl`).MatchString(page) {
				t.Errorf("the page has a value that cannot be drawn:\n%s", page)
			}
		})
	}
}

func TestTimelineJSON(t *testing.T) {
	const (
		hour    = `"from": "2026-01-01T01:00:00Z", "to": "2026-01-01T02:00:00Z"`
		outcome = `{"pods": 0, "cores": 1.5, "short": 0, "rescales": 0,
			"counts": [{"time": "2026-01-01T00:00:00Z", "pods": 2}]}`
		want = `{"from": "2026-01-01T00:00:00Z", "to": "2026-01-01T03:00:00Z", "warnings": ["web"], "autoscalers": [{
			"kind": "HorizontalPodAutoscaler", "namespace": "shop", "name": "web", "source": "kube-state-metrics",
			"changes": [{"time": "2026-01-01T00:00:00Z", "until": "2026-01-01T01:00:00Z", "from": null, "to": 12,
				"rollout": true, "cause": "metric", "metric": "web", "explanation": "web rose"}],
			"periods": [{` + hour + `, "state": "at-maximum"}], "gaps": [{` + hour + `}], "notes": ["web"],
			"replay": {"current": ` + outcome + `, "overlay": ` + outcome + `, "limits": ["web"]}}]}`
	)
	values := make([]any, 2)
	testkit.Must(t, json.Unmarshal([]byte(want), &values[0]))
	testkit.Must(t, json.Unmarshal([]byte(rendered(t, timelinesOf(3*time.Hour, curveOf(2), "web"), "json")),
		&values[1]))
	if difference := testkit.Difference(values[:1], values[1:]); difference != "" {
		t.Error(difference)
	}
}

func TestTimelinePageStandsAlone(t *testing.T) {
	const name = `"></svg><script src=x></script><img src=x>` + "\x1b"
	page := rendered(t, timelinesOf(12*time.Hour, curveOf(2, 12), name, "api"), "html")
	if found := regexp.MustCompile(`//|url\(|@import|\x1b`).FindString(page); found != "" {
		t.Errorf("the page has %q", found)
	}
	root, err := html.Parse(strings.NewReader(page))
	testkit.Must(t, err)
	var text string
	for node := range root.Descendants() {
		if node.Type == html.TextNode {
			text += node.Data
		}
		loads := func(a html.Attribute) bool { return a.Key == "src" || a.Key == "href" && a.Val[0] != '#' }
		if node.Data == "script" || slices.ContainsFunc(node.Attr, loads) {
			t.Errorf("the page has %s %v", node.Data, node.Attr)
		}
	}
	if !strings.Contains(text, "shop/"+Printable(name)) {
		t.Errorf("the name is not in the page's text:\n%s", text)
	}
}
