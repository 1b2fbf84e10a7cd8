package timeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	. "github.com/hpafix/hpafix/internal/testkit"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// A row is one scrape, by the names of its columns. NaN stands for no sample, and a nil row for a lost scrape.
type row map[string]float64

// table reads scrapes such as "count cpu | 4 70 x3 | 8 -". The first row names the columns, "x3" repeats a row, "-" is
// no sample, and "lost" is no scrape. A column that is left out is that of a settled workload with 2 to 20 pods.
func table(text string) (rows []row) {
	lines := strings.Split(text, "|")
	columns := strings.Fields(lines[0])
	last := row{"gen": 0, "count": -1}
	for _, line := range lines[1:] {
		cells, repeats, _ := strings.Cut(line, "x")
		var r row
		if !strings.Contains(cells, "lost") {
			r = row{"gen": last["gen"], "min": 2, "max": 20, "inactive": 0}
			for i, cell := range strings.Fields(cells) {
				r[columns[i]], _ = strconv.ParseFloat(strings.Replace(cell, "-", "NaN", 1), 64)
			}
			if r["count"] != last["count"] && r["gen"] == last["gen"] {
				r["gen"]++
			}
			for _, column := range []string{"pods", "ready", "updated", "desired", "current"} {
				if _, isStated := r[column]; !isStated {
					r[column] = r["count"]
				}
			}
			last = r
		}
		times, _ := strconv.Atoi(strings.TrimSpace(repeats))
		for range max(times, 1) {
			rows = append(rows, r)
		}
	}
	return rows
}

const hpaPrefix = "kube_horizontalpodautoscaler_"

var seriesNames = map[string]string{
	"count": "kube_deployment_spec_replicas", "gen": "kube_deployment_metadata_generation",
	"pods": "kube_deployment_status_replicas", "ready": "kube_deployment_status_replicas_ready",
	"updated": "kube_deployment_status_replicas_updated", "inactive": hpaPrefix + "status_condition",
	"min": hpaPrefix + "spec_min_replicas", "max": hpaPrefix + "spec_max_replicas",
	"current": hpaPrefix + "status_current_replicas", "desired": hpaPrefix + "status_desired_replicas",
}

// A scraper is one source of the series about a story. Any column without a series of its own is a metric: cpu and
// memory have a target of 80%, lag has a value of 100, and the others have an average of 100.
type scraper struct {
	rows []row
	// first is the time of the first row, and every is 30 seconds unless it is set.
	first, every time.Duration
	// rename has pairs of texts to replace in the series' names and labels.
	rename []string
}

func (s scraper) at(i int) time.Time {
	return start.Add(s.first + time.Duration(i)*cmp.Or(s.every, 30*time.Second))
}

// shards keeps the workload's series of one scraper, and the HPA's of another.
func shards(ofWorkload, ofHPA scraper) []scraper {
	ofWorkload.rename = []string{hpaPrefix, "other_"}
	ofHPA.rename = []string{"kube_deployment", "other"}
	return []scraper{ofWorkload, ofHPA}
}

// addTo keys the samples by their labels, which are written NAME=VALUE with spaces between them.
func (s scraper) addTo(series map[string][][2]any) {
	own := map[string][][2]any{}
	for i, r := range s.rows {
		add := func(labels string, value float64) {
			if !math.IsNaN(value) {
				own[labels] = append(own[labels], [2]any{s.at(i).Unix(), fmt.Sprint(value)})
			}
		}
		for column, value := range r {
			if name, isKnown := seriesNames[column]; isKnown {
				add(name+" "+strings.Split(name, "_")[1]+"=web", value)
				continue
			}
			targetType := map[string]string{"cpu": "utilization", "memory": "utilization", "lag": "value"}[column]
			labels := " horizontalpodautoscaler=web metric_name=" + column + " metric_target_type=" + cmp.Or(targetType,
				"average")
			add(hpaPrefix+"status_target_metric"+labels, value)
			add(hpaPrefix+"spec_target_metric"+labels, cmp.Or(map[string]float64{"utilization": 80}[targetType], 100))
		}
	}
	for labels, samples := range own {
		labels = strings.NewReplacer(s.rename...).Replace("__name__=" + labels + " namespace=shop")
		series[labels] = append(series[labels], samples...)
	}
}

// read serves some scrapers' series as a Prometheus does, and returns the timeline up to the last one's end.
func read(t *testing.T, objects string, scrapers ...scraper) *Timeline {
	t.Helper()
	series := map[string][][2]any{}
	for _, s := range scrapers {
		s.addTo(series)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		matchers := map[string]*regexp.Regexp{}
		for _, m := range regexp.MustCompile(`(\w+)=~?"(.*?)"`).FindAllStringSubmatch(r.FormValue("query"), -1) {
			matchers[m[1]] = regexp.MustCompile("^(" + m[2] + ")$")
		}
		var result []any
		for text, samples := range series {
			labels := map[string]string{}
			for label := range strings.FieldsSeq(text) {
				name, value, _ := strings.Cut(label, "=")
				labels[name] = value
			}
			unmet := maps.Clone(matchers)
			maps.DeleteFunc(unmet, func(name string, m *regexp.Regexp) bool { return m.MatchString(labels[name]) })
			if len(unmet) == 0 {
				result = append(result, map[string]any{"metric": labels, "values": samples})
			}
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"status": "success", "data": map[string]any{"result": result}})
	}))
	defer server.Close()
	prometheus, err := new(cluster.Cluster).Prometheus(cluster.PrometheusOptions{Address: server.URL})
	Must(t, err)
	last := scrapers[len(scrapers)-1]
	reader := Reader{Prometheus: prometheus, Interval: Interval{start, last.at(len(last.rows))}}
	timelines, err := reader.Read(t.Context(), []*scaling.Autoscaler{autoscalerIn(t, objects)})
	Must(t, err)
	return timelines[0]
}

func autoscalerIn(t *testing.T, objects string) *scaling.Autoscaler {
	t.Helper()
	stream, err := manifest.Read("the objects", []byte(objects), manifest.AnyKind)
	Must(t, err)
	return scaling.NewRelease(stream.Objects, nil, "shop").Autoscalers[0]
}

const (
	cpu      = `{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}`
	memory   = `{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 80}}}`
	queue    = `{type: External, external: {metric: {name: queue}, target: {type: AverageValue, averageValue: 100}}}`
	workload = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 4,
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec:
  {containers: [{name: app, image: web, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}}`
)

// hpa returns a workload and its HPA, with some metrics and a behavior that may be "".
func hpa(metrics, behavior string) string {
	return workload + `
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web, uid: a}, spec: {minReplicas: 2,
  maxReplicas: 20, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, metrics: [` + metrics + `],
  behavior: ` + cmp.Or(behavior, "null") + "}}\n"
}
