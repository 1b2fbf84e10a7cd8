//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// A madeSeries is one of kube-state-metrics. Each of its labels ends in a comma.
type madeSeries struct {
	kind, suffix, labels string
	value                func(scrape int) float64
}

func (s madeSeries) name() string { return "kube_" + s.kind + "_" + s.suffix }

// stateSeries tell of a load that doubles for ten minutes in each half hour, and takes 4 pods to 8.
var stateSeries = func() []madeSeries {
	const hpa, cpu = "horizontalpodautoscaler", `metric_name="cpu",metric_target_type=`
	during := func(first, last int, then, otherwise float64) func(int) float64 {
		return func(i int) float64 {
			if first <= i%60 && i%60 <= last {
				return then
			}
			return otherwise
		}
	}
	always := func(value float64) func(int) float64 { return during(0, 0, value, value) }
	count := during(11, 39, 8, 4)
	use := func(i int) float64 { return during(10, 29, 640, 320)(i) / count(i) }
	return []madeSeries{
		{"deployment", "spec_replicas", "", count},
		{"deployment", "metadata_generation", "", func(i int) float64 { return float64(1 + (i+49)/60 + (i+20)/60) }},
		{"deployment", "status_replicas", "", count},
		{"deployment", "status_replicas_ready", "", count},
		{"deployment", "status_replicas_updated", "", count},
		{hpa, "spec_min_replicas", "", always(2)},
		{hpa, "spec_max_replicas", "", always(20)},
		{hpa, "status_current_replicas", "", count},
		{hpa, "status_desired_replicas", "", count},
		{hpa, "status_condition", `condition="ScalingActive",status="false",`, always(0)},
		{hpa, "spec_target_metric", cpu + `"utilization",`, always(80)},
		{hpa, "status_target_metric", cpu + `"utilization",`, use},
		{hpa, "status_target_metric", cpu + `"average",`, func(i int) float64 { return use(i) / 500 }},
	}
}()

func TestTimelineCommandsOfTheManual(t *testing.T) {
	t.Parallel()
	r := newRelease(t, theCluster(t), "Deployment", healthy...)
	r.upgrade("4", filtered()...)

	// The conditions that the query must leave out would each read as a time without a metric.
	one := func(int) float64 { return 1 }
	series := append([]madeSeries{
		{"horizontalpodautoscaler", "status_condition", `condition="ScalingActive",status="true",`, one},
		{"horizontalpodautoscaler", "status_condition", `condition="ScalingLimited",status="false",`, one},
	}, stateSeries...)
	const scrapes = 12 * 60 * 2
	end := time.Now()
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, s := range series {
			for i := range scrapes {
				_, _ = fmt.Fprintf(w, "%s{%snamespace=%q,%s=\"shop\"} %g %d\n", s.name(), s.labels, r.namespace, s.kind,
					s.value(i), end.UnixMilli()-int64(scrapes-i)*30_000)
			}
		}
	}))
	defer exporter.Close()
	config := fmt.Appendf(nil,
		"scrape_configs: [{job_name: state, scrape_interval: 2s, static_configs: [{targets: [%q]}]}]",
		exporter.Listener.Addr())
	address := freeAddresses(t, 1)[0]
	// It takes samples that are up to half a block old, so one scrape backfills the night.
	r.cluster.start(t, tool("current", "prometheus"), "--config.file="+Write(t, r.dir, "prometheus.yaml", config),
		"--web.listen-address="+address, "--storage.tsdb.path="+filepath.Join(r.dir, "prometheus"),
		"--storage.tsdb.min-block-duration=2d", "--storage.tsdb.max-block-duration=2d")
	Write(t, r.dir, "tuning.yaml",
		[]byte("{kind: HorizontalPodAutoscaler, metadata: {name: shop}, spec: {maxReplicas: 30}}"))

	manual := strings.ReplaceAll(string(Read(t, filepath.Join(Root(), "docs", "timeline.md"))), "localhost:9090",
		address)
	commands := regexp.MustCompile(`(?m)^hpafix (timeline [^>\n]*)`).FindAllStringSubmatch(manual, -1)
	wants := []string{"4 → 8  cpu rose to 160%", "pods, replayed under the overlay", "<td>cpu was at 40%"}
	if len(commands) != len(wants) {
		t.Fatalf("the manual has the commands %q", commands)
	}
	for i, command := range commands {
		eventually(t, func() error {
			output, err := r.live(strings.Fields(strings.Replace(command[1], "-n shop", "", 1))...)
			if !strings.Contains(output, wants[i]) || strings.Contains(output, "without a metric") {
				return fmt.Errorf("%s: want %q and no failure (%w):\n%s", command[0], wants[i], err, output)
			}
			return nil
		})
	}
}
