package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	. "github.com/hpafix/hpafix/internal/testkit"
)

func TestPrometheusThroughTheProxy(t *testing.T) {
	var queries atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		queries.Add(1)
		if r.URL.Path != "/api/v1/namespaces/monitoring/services/prometheus:9090/proxy/api/v1/query_range" ||
			!strings.Contains(r.FormValue("query"), `namespace="a\"}"`) {
			t.Errorf("asked %s", r.URL)
		}
		_, _ = fmt.Fprint(w, `{"status": "success", "data": {"result": []}}`)
	}))
	defer server.Close()
	prometheus, err := (&Cluster{config: &rest.Config{Host: server.URL}}).Prometheus("monitoring/prometheus:9090")
	Must(t, err)
	_, err = prometheus.History(t.Context(), `a"}`, time.Hour, func(float64) {})
	if err != nil || queries.Load() != 2 {
		t.Errorf("%d queries, %v; want one for cpu and one for memory", queries.Load(), err)
	}
}
