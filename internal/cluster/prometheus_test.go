package cluster

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/hpafix/hpafix/internal/scaling"
	. "github.com/hpafix/hpafix/internal/testkit"
	"github.com/hpafix/hpafix/internal/usage"
)

const emptyAnswer = `{"status": "success", "warnings": ["a store is down"], "data": {"result": []}}`

func history(t *testing.T, apiServer string, o PrometheusOptions) (*usage.History, error) {
	prometheus, err := (&Cluster{config: &rest.Config{Host: apiServer}}).Prometheus(o)
	if err != nil {
		return nil, err
	}
	workload := &scaling.Workload{Object: &scaling.Object{Name: "a.b", Namespace: `a"}`}}
	return prometheus.History(t.Context(), []*scaling.Workload{workload}, time.Now(), time.Hour, func(float64) {})
}

func TestPrometheusThroughTheProxy(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("%s needs another right", r.Method)
		}
		if r.URL.Path != "/api/v1/namespaces/monitoring/services/vm:8481/proxy/select/0/api/v1/query_range" ||
			!strings.Contains(r.FormValue("query"), `namespace=~"a\"\\}",pod=~"a\\.b-`) {
			t.Errorf("asked %s", r.URL)
		}
		_, _ = fmt.Fprint(w, emptyAnswer)
	}))
	defer server.Close()
	_, err := history(t, server.URL, PrometheusOptions{Address: "monitoring/vm:8481/select/0"})
	Must(t, err)
}

func TestPrometheusAsTeamsRunIt(t *testing.T) {
	var queries atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer hunter2" || r.Header.Get("X-Scope-OrgID") != "shop" ||
			r.FormValue("extra_label") != "a=b" ||
			!strings.Contains(r.FormValue("query"), `,cluster="prod",zone=~"a,b"}`) {
			t.Errorf("asked %s with %v", r.URL, r.Header)
		}
		if queries.Add(1) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		_, _ = fmt.Fprint(w, emptyAnswer)
	}))
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	got, err := history(t, "", PrometheusOptions{
		Address: server.URL + "?extra_label=a%3Db", Headers: []string{"X-Scope-OrgID: shop"}, Token: "hunter2\n",
		Selector: `{cluster=prod, zone=~"a,b"}`, CAFile: Write(t, t.TempDir(), "ca.pem", ca),
	})
	Must(t, err)
	if len(got.Warnings) != 1 || queries.Load() != 5 {
		t.Errorf("%d queries and %q; want one retry and one warning", queries.Load(), got.Warnings)
	}
}

func TestATokenGoesNowhereElse(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it followed") }))
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/moved") {
			http.Redirect(w, r, other.URL, http.StatusFound)
		} else {
			http.Error(w, "no such "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	for want, o := range map[string]PrometheusOptions{
		"redirects to":       {Address: server.URL + "/moved"},
		"no such Bearer ***": {Address: server.URL},
		"passes on no token": {Address: "monitoring/prometheus:9090"},
		"NAME: VALUE":        {Address: server.URL, Headers: []string{"hunter2"}},
		"not a list":         {Address: server.URL, Selector: `a="b"} or up{`},
	} {
		o.Token = "hunter2"
		if _, err := history(t, other.URL, o); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAQueryThatIsTooLargeIsSplit(t *testing.T) {
	for status, said := range map[int]string{
		422: "too many samples", 503: "query timed out", 504: "<html>", 524: "", 414: "",
		200: `{"status": "success", "data": {"result": [`,
	} {
		var steps atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			start, _ := strconv.ParseInt(r.FormValue("start"), 10, 64)
			end, _ := strconv.ParseInt(r.FormValue("end"), 10, 64)
			if end-start > 900 {
				http.Error(w, said, status)
				return
			}
			steps.Add((end-start)/300 + 1)
			_, _ = fmt.Fprint(w, emptyAnswer)
		}))
		_, err := history(t, "", PrometheusOptions{Address: server.URL})
		server.Close()
		if want := int64(13 * len(usage.Measures)); err != nil || steps.Load() != want {
			t.Errorf("after %d: %d steps, want %d: %v", status, steps.Load(), want, err)
		}
	}
}

func TestSeveralClustersAreNotAddedUp(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"status": "success", "data": {"result": [
			{"metric": {"cluster": "prod"}}, {"metric": {"cluster": "test"}}]}}`)
	}))
	defer server.Close()
	got, err := history(t, "", PrometheusOptions{Address: server.URL})
	Must(t, err)
	if len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "--prometheus-selector cluster=") {
		t.Errorf("got %q", got.Warnings)
	}
}

func TestQueriesGoByPOSTUnlessAGatewayRefusesThat(t *testing.T) {
	for _, refusal := range []int{0, 405, 403, 404, 400, 302} {
		var answered []string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodPost && refusal != 0:
				http.Redirect(w, r, r.URL.Path, refusal)
			case r.FormValue("query") == "":
				http.Error(w, "no query", http.StatusBadRequest)
			default:
				answered = append(answered, r.Method)
				_, _ = fmt.Fprint(w, emptyAnswer)
			}
		}))
		_, err := history(t, "", PrometheusOptions{Address: server.URL})
		server.Close()
		want := http.MethodGet
		if refusal == 0 {
			want = http.MethodPost
		}
		if err != nil || !slices.Equal(answered, slices.Repeat([]string{want}, len(usage.Measures))) {
			t.Errorf("after %d, it sent %v: %v", refusal, answered, err)
		}
	}
}

// A transportFunc stands for a server, so that a test can wait on a fake clock.
type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// slowHistory reads a day of some workloads from a server that never answers the queries that are too slow for it.
func slowHistory(t *testing.T, count int, isSlow func(query string) bool) (timeouts int, err error) {
	prometheus, err := new(Cluster).Prometheus(PrometheusOptions{Address: "http://localhost"})
	Must(t, err)
	prometheus.client.Transport = transportFunc(func(r *http.Request) (*http.Response, error) {
		if isSlow(r.FormValue("query")) {
			timeouts++
			<-r.Context().Done()
			return nil, r.Context().Err()
		}
		return &http.Response{StatusCode: 200, Request: r, Body: io.NopCloser(strings.NewReader(emptyAnswer))}, nil
	})
	var workloads []*scaling.Workload
	for i := range count {
		workloads = append(workloads, &scaling.Workload{Object: &scaling.Object{Name: fmt.Sprint("shop", i)}})
	}
	_, err = prometheus.History(t.Context(), workloads, time.Now(), 24*time.Hour, func(float64) {})
	return timeouts, err
}

func TestItsOwnTimeoutHalvesThisQueryAndTheLaterOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timeouts, err := slowHistory(t, 8, func(query string) bool {
			return strings.Contains(query, "shop0") && strings.Contains(query, "shop2")
		})
		if err != nil || timeouts != 2 {
			t.Errorf("%d timeouts, want those of 8 and of 4 workloads: %v", timeouts, err)
		}
	})
}

func TestTimeoutsHalveTheTimeOfALoneWorkloadAlsoLateInARun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		asked := 0
		timeouts, err := slowHistory(t, 40, func(string) bool {
			asked++
			return asked <= 7 || 20 <= asked && asked < 26
		})
		if err != nil || timeouts != 13 {
			t.Errorf("%d timeouts: %v", timeouts, err)
		}
	})
}

func TestQueriesGrowAgainAfterABurstOfTimeouts(t *testing.T) {
	var queries atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if queries.Add(1) <= 3 {
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		}
		_, _ = fmt.Fprintf(w, `{"status": "success", "warnings": ["store %d is down"]}`, queries.Load())
	}))
	defer server.Close()
	synctest.Test(t, func(t *testing.T) {
		prometheus := &Prometheus{giveUpAt: time.Now().Add(patience)}
		var sizes []int
		read := func(p part[int]) error {
			sizes = append(sizes, p.steps)
			time.Sleep(time.Second)
			if len(sizes) == 1 {
				return errTooSlow
			}
			return nil
		}
		for range 7 {
			Must(t, inHalves(prometheus, part[int]{items: []int{1}, steps: 8}, read))
		}
		if want := []int{8, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 8}; !slices.Equal(sizes, want) {
			t.Errorf("it asked for %v steps, want %v", sizes, want)
		}
	})
	got, err := history(t, "", PrometheusOptions{Address: server.URL})
	if err != nil || len(got.Warnings) != 3 {
		t.Errorf("got %+v, want the first three warnings: %v", got, err)
	}
}

func TestAServerThatNeverAnswersIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timeouts, err := slowHistory(t, 40, func(string) bool { return true })
		if !errors.Is(err, errTooSlow) || timeouts > 11 {
			t.Errorf("after %d timeouts: %v", timeouts, err)
		}
	})
}

func TestAFailureToConnectIsNotHalved(t *testing.T) {
	err := markTransportError(&net.OpError{Op: "dial", Err: context.DeadlineExceeded})
	if errors.Is(err, errTooSlow) {
		t.Errorf("got %v", err)
	}
}

func TestAPartialReplyIsNamed(t *testing.T) {
	for _, body := range []string{
		emptyAnswer,
		`{"status": "success", "isPartial": true, "data": {"result": [{"metric": {}, "values": null}]}}`,
		`{"status": "success", "data": {"result": [{"metric": {}, "values": [[1, "2"], [`,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprint(w, body)
		}))
		got, err := history(t, "", PrometheusOptions{Address: server.URL})
		server.Close()
		said := fmt.Sprint(err)
		if err == nil {
			said = strings.Join(got.Warnings, " ")
		}
		if !strings.Contains(said, "partial") {
			t.Errorf("for %s: %s", body, said)
		}
	}
}

func TestSamplesAreReadAsPrometheusWritesThem(t *testing.T) {
	var got Samples
	Must(t, json.Unmarshal([]byte(`[ [1767225600.123, "1.5e3"], [1767225630,"+Inf"] ]`), &got))
	if want := (Samples{{1767225600123, 1500}, {1767225630000, math.Inf(1)}}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
