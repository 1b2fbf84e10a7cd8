//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// BenchmarkTimelineForAFleet reads twelve hours of 200 autoscalers, scraped every 30 seconds, from a placeholder for
// Prometheus.
func BenchmarkTimelineForAFleet(b *testing.B) {
	const services, scrapes = 200, 12 * 60 * 2
	prometheus := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		end, _ := strconv.Atoi(r.FormValue("time"))
		var series []string
		for _, s := range stateSeries {
			if !strings.Contains(r.FormValue("query"), s.name()) {
				continue
			}
			var points []string
			for i := range scrapes {
				points = append(points, fmt.Sprintf(`[%d.123,"%g"]`, end-30*(scrapes-i), s.value(i)))
			}
			labels := regexp.MustCompile(`(\w+)=`).ReplaceAllString(s.labels, `"$1":`)
			for _, found := range regexp.MustCompile(`shop-(\d+)`).FindAllStringSubmatch(r.FormValue("query"), -1) {
				i, _ := strconv.Atoi(found[1])
				series = append(series, fmt.Sprintf(`{"metric":{%s"__name__":%q,"namespace":%q,%q:%q},"values":[%s]}`,
					labels, s.name(), fleetNamespace(i), s.kind, found[0], strings.Join(points, ",")))
			}
		}
		_, _ = fmt.Fprintf(w, `{"status":"success","data":{"result":[%s]}}`, strings.Join(series, ","))
	}))
	defer prometheus.Close()

	var overlay []byte
	for i := range services {
		overlay = fmt.Appendf(overlay,
			"---\n{kind: HorizontalPodAutoscaler, metadata: {name: shop-%d}, spec: {minReplicas: 6}}\n", i)
	}
	command := []string{"timeline", "-A", "--prometheus", prometheus.URL, "--kubeconfig", fleet(b, services, 10)}
	for _, c := range []struct{ name, flag, want string }{
		{"text", "--output=text", "48 changes"},
		{"html", "--output=html", "cpu rose to 160%"},
		{"overlay", "--overlay=" + Write(b, b.TempDir(), "overlay.yaml", overlay), "REPLAYED"},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				requireContains(b, measured(b, shell{}, slices.Concat(command, []string{c.flag})...), c.want,
					"shop-199")
			}
		})
	}
}
