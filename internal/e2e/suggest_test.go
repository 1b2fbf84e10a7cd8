//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// A load is the cores that all pods use together, by the hour of the week.
type load func(hour float64) float64

// startPrometheus serves a week of cAdvisor's series for each namespace, from pods that are replaced daily.
func startPrometheus(t *testing.T, c *cluster, loads map[string]load) (url string) {
	const step, week, pods = 30 * time.Second, 7 * 24 * time.Hour, 2
	var cpu, memory strings.Builder
	start := time.Now().Add(-week).Truncate(step)
	for namespace, cores := range loads {
		for pod := range 7 * pods {
			day, seconds := time.Duration(pod/pods)*24*time.Hour, 0.0
			labels := fmt.Sprintf(`{namespace=%q,pod="shop-5d9c7-x%04d",container="app"}`, namespace, pod)
			for at := day; at <= day+24*time.Hour; at += step {
				fmt.Fprintf(&cpu, "container_cpu_usage_seconds_total%s %f %d\n", labels, seconds,
					start.Add(at).UnixMilli())
				fmt.Fprintf(&memory, "container_memory_working_set_bytes%s %d %d\n", labels, 200<<20,
					start.Add(at).UnixMilli())
				seconds += cores(at.Hours()) / pods * step.Seconds()
			}
		}
	}
	cadvisor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, cpu.String()+memory.String())
	}))
	t.Cleanup(cadvisor.Close)
	config := fmt.Appendf(nil,
		"scrape_configs: [{job_name: cadvisor, scrape_interval: 10s, static_configs: [{targets: [%q]}]}]",
		cadvisor.Listener.Addr())
	address := freeAddresses(t, 1)[0]
	// It takes samples that are up to half a block old, so one scrape backfills the week.
	c.start(t, tool("current", "prometheus"), "--config.file="+Write(t, c.dir, "prometheus.yaml", config),
		"--web.listen-address="+address,
		"--storage.tsdb.path="+filepath.Join(c.dir, "prometheus"), "--storage.tsdb.min-block-duration=20d",
		"--storage.tsdb.max-block-duration=20d")
	eventually(t, func() error {
		response, err := http.Get("http://" + address + "/api/v1/query?query=up==1")
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		if answer, _ := io.ReadAll(response.Body); !strings.Contains(string(answer), "cadvisor") {
			return fmt.Errorf("not scraped yet: %s", answer)
		}
		return nil
	})
	return "http://" + address
}

func TestSuggestedRequestsHoldThePeak(t *testing.T) {
	t.Parallel()
	const maximum = 20
	shapes := map[string]struct {
		load load
		peak int // millicores
	}{
		"steady": {func(float64) float64 { return 1.5 }, 1500},
		"daily":  {func(hour float64) float64 { return 2.2 - 1.8*math.Cos(hour/24*2*math.Pi) }, 4000},
		"spiky": {func(hour float64) float64 {
			return map[bool]float64{false: 0.3, true: 6}[math.Mod(hour, 31) > 30.5]
		}, 6000},
	}
	c, releases, loads := theCluster(t), map[string]*release{}, map[string]load{}
	for name, shape := range shapes {
		r := newRelease(t, c, "Deployment", "--set", fmt.Sprint("autoscaling.maxReplicas=", maximum))
		releases[name], loads[r.namespace] = r, shape.load
	}
	idle := newRelease(t, c, "Deployment", "--set", "autoscaling.minReplicas=1")
	loads[idle.namespace] = func(float64) float64 { return 0.05 }
	prometheus := startPrometheus(t, c, loads)
	requireReturnAfterABurst(t, idle, prometheus)
	for name, shape := range shapes {
		r := releases[name]
		r.upgrade("4", filtered("--requests=cpu=10m,memory=128Mi")...)
		overlay, err := r.live("suggest", "--prometheus", prometheus)
		Must(t, err)
		requireContains(t, overlay, "over 7.0 days", "a pod uses 200Mi")
		predicted, err := strconv.Atoi(
			regexp.MustCompile(`suggested  \d+ to (\d+) pods`).FindStringSubmatch(overlay)[1])
		Must(t, err)

		r.upgrade("4", filtered("--overlay="+Write(t, r.dir, "requests.yaml", []byte(overlay)))...)
		r.kubectl("rollout", "status", "deployment/shop")
		c.sharedLoad.Store(r.namespace, shape.peak)
		eventually(t, func() error {
			// Once use is within the controller's tolerance, it adds no more pods.
			status := r.hpa().Status
			for _, m := range status.CurrentMetrics {
				if m.Resource == nil || m.Resource.Name != "cpu" || m.Resource.Current.AverageUtilization == nil {
					continue
				}
				if use := *m.Resource.Current.AverageUtilization; use > 40 && use <= 88 &&
					int(status.DesiredReplicas) == len(r.pods()) {
					return nil
				}
			}
			return fmt.Errorf("not settled: %v", status)
		})
		got := len(r.pods())
		t.Logf("%s: %d pods at the peak, %d predicted", name, got, predicted)
		if got >= maximum || math.Abs(float64(got-predicted)) > max(1, float64(predicted)/10) {
			t.Errorf("%s: %d pods at the peak, and %d predicted by:\n%s", name, got, predicted, overlay)
		}

		screen, err := shell{}.onTerminal(t, "", hpafix, "suggest", "--prometheus", prometheus, "-n", r.namespace,
			"--kubeconfig", c.kubeconfig)
		Must(t, err)

		_, requests, _ := strings.Cut(overlay, "requests:")
		requests, _, _ = strings.Cut(requests, "\n")
		requireContains(t, screen, "Today's request serves", requests, "█")
	}
}

func TestSaturatedPodsScaleUpWithTheSuggestedRequests(t *testing.T) {
	for name, c := range map[string]struct {
		limits       string
		app, sidecar int // millicores
	}{"at a limit": {`{"cpu": "500m"}`, 500, 200}, "with one thread": {"{}", 1000, 250}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRelease(t, theCluster(t), "Deployment", noMemoryMetric, "--set-json=resources.limits="+c.limits,
				"--set=sidecar=true,autoscaling.maxReplicas=3")
			r.cluster.load.Store(r.namespace, c.app)
			r.cluster.sidecarLoad.Store(r.namespace, c.sidecar)
			r.mustWrap("4")
			r.awaitPods(minReplicas)
			overlay, err := r.live("suggest", "--sample=1s")
			Must(t, err)
			requireContains(t, overlay, "the maximum of 3 is too low")
			r.mustWrap("4", "--yes", "--set=autoscaling.maxReplicas=6",
				"--overlay", Write(t, r.dir, "requests.yaml", []byte(overlay)))
			r.awaitPods(6)
		})
	}
}

// requireReturnAfterABurst takes pods that idle at 25m and 200Mi, which no count lowers.
func requireReturnAfterABurst(t *testing.T, r *release, prometheus string) {
	r.cluster.load.Store(r.namespace, 25)
	r.cluster.memory.Store(r.namespace, "200Mi")
	r.upgrade("4", filtered("--requests=cpu=30m,memory=300Mi")...)
	overlay, err := r.live("suggest", "--prometheus", prometheus)
	Must(t, err)
	r.upgrade("4", filtered("--overlay="+Write(t, r.dir, "requests.yaml", []byte(overlay)))...)
	r.kubectl("rollout", "status", "deployment/shop")
	r.scaleDownAtOnce()
	r.putUnderLoad()
	r.awaitPods(maxReplicas)
	r.cluster.load.Store(r.namespace, 25)
	r.awaitPods(1)
	r.awaitHealthy()
}

func (r *release) scaleDownAtOnce() {
	r.patchHPA("behavior: {scaleDown: {stabilizationWindowSeconds: 0}}")
}

// BenchmarkSuggestForAFleet sizes 7,000 containers from a week of readings, which a placeholder for Prometheus makes
// up.
func BenchmarkSuggestForAFleet(b *testing.B) {
	prometheus := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, _ := strconv.Atoi(r.FormValue("start"))
		end, _ := strconv.Atoi(r.FormValue("end"))
		var points, series []string
		for at := start; at <= end; at += 300 {
			points = append(points, fmt.Sprintf(`[%d,"0.%d"]`, at, at%997))
		}
		for _, found := range regexp.MustCompile(`shop-(\d+)`).FindAllStringSubmatch(r.FormValue("query"), -1) {
			i, _ := strconv.Atoi(found[1])
			series = append(series,
				fmt.Sprintf(`{"metric":{"namespace":%q,"stem":"/%s//","container":"app"},"values":[%s]}`,
					fleetNamespace(i), found[0], strings.Join(points, ",")))
		}
		_, _ = fmt.Fprintf(w, `{"status":"success","data":{"result":[%s]}}`, strings.Join(series, ","))
	}))
	defer prometheus.Close()
	requireContains(b, measured(b, shell{}, "suggest", "-A", "--prometheus", prometheus.URL,
		"--kubeconfig", fleet(b, 7000, 1)), "with data (7000)")
}

func TestSuggestSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	r := newRelease(t, theCluster(t), "Deployment", healthy...)
	r.upgrade("4", filtered()...)
	r.awaitPods(minReplicas)
	overlay, err := r.live("suggest", "--sample=1s")
	Must(t, err)
	requireContains(t, overlay, "A SAMPLE of only 1s", "Today's request serves")
	_, err = r.live("suggest", "--prometheus=http://"+freeAddresses(t, 1)[0])
	requireContains(t, err, "exit status 2", "cannot query Prometheus", "connection refused")
	_, err = r.live("suggest", "--prometheus=monitoring/prometheus:9090")
	requireContains(t, err, "exit status 2", "cannot query Prometheus at monitoring/prometheus:9090")
}
