package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

const queryRange = "/api/v1/query_range"

// A Prometheus answers range queries.
type Prometheus struct {
	name  string
	query func(context.Context, url.Values) ([]byte, error)
}

// Prometheus takes a URL, or NAMESPACE/SERVICE:PORT for the API server's proxy.
func (c *Cluster) Prometheus(address string) (*Prometheus, error) {
	service := regexp.MustCompile(`^([a-z0-9-]+)/((?:https:)?[a-z0-9-]+:[a-z0-9-]+)$`).FindStringSubmatch(address)
	if service != nil {
		path := fmt.Sprintf("/api/v1/namespaces/%s/services/%s/proxy%s", service[1], service[2], queryRange)
		return &Prometheus{address, func(ctx context.Context, query url.Values) ([]byte, error) {
			return c.Get(ctx, path, query)
		}}, nil
	}
	base, err := url.Parse(address)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" {
		return nil, errors.New("--prometheus takes a URL such as http://localhost:9090, or NAMESPACE/SERVICE:PORT")
	}
	return &Prometheus{base.Host, func(ctx context.Context, query url.Values) ([]byte, error) {
		target := base.JoinPath(queryRange)
		target.RawQuery = query.Encode()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
		if err != nil {
			return nil, err
		}
		response, err := (&http.Client{Timeout: requestTimeout}).Do(request)
		if err != nil {
			return nil, errors.Unwrap(err) // without the long URL
		}
		defer func() { _ = response.Body.Close() }()
		body, err := manifest.ReadAll("its answer", response.Body, 0)
		if err == nil && response.StatusCode != http.StatusOK {
			err = errors.New(response.Status)
		}
		return body, err
	}}, nil
}

// History reads cAdvisor's series for a namespace, or for "" for all. Prometheus
// adds up each workload's pods, those that have since gone too, so the number of
// queries depends on the period alone.
func (p *Prometheus) History(
	ctx context.Context, namespace string, since time.Duration, progress Progress,
) (*sizing.History, error) {
	const points, pointsAQuery = 2016, 288 // a week, and a day, of five minutes
	step := max(since/points, time.Minute).Round(time.Minute)
	window := fmt.Sprintf("[%ds]", int(max(step, 5*time.Minute).Seconds()))
	filter := `{container!="",container!="POD"}`
	if namespace != "" {
		filter = strings.Replace(filter, "}", ",namespace="+strconv.Quote(namespace)+"}", 1)
	}
	// The inner max is for a container that is scraped twice.
	byStem := func(across, series string) string {
		return fmt.Sprintf(`%s by (namespace, stem, container) (label_replace(max by (namespace, pod, `+
			`container) (%s), "stem", %q, "pod", %q))`,
			across, series, sizing.StemTemplate, sizing.PodPattern)
	}
	queries := map[string]string{
		scaling.CPU:    byStem("sum", "rate(container_cpu_usage_seconds_total"+filter+window+")"),
		scaling.Memory: byStem("max", "max_over_time(container_memory_working_set_bytes"+filter+window+")"),
	}
	history, end := &sizing.History{Source: "Prometheus"}, time.Now().Truncate(step)
	for start := end.Add(-since); !start.After(end); start = start.Add(pointsAQuery * step) {
		progress(1 - float64(end.Sub(start))/float64(since))
		last := min(start.Add((pointsAQuery-1)*step).Unix(), end.Unix())
		for name, query := range queries {
			values := url.Values{"query": {query}, "start": {fmt.Sprint(start.Unix())}, "end": {
				fmt.Sprint(last),
			}, "step": {fmt.Sprint(step.Seconds())}}
			if err := p.read(ctx, values, name, history); err != nil {
				return nil, fmt.Errorf("cannot query Prometheus at %s: %w", p.name, err)
			}
		}
	}
	return history, nil
}

func (p *Prometheus) read(ctx context.Context, query url.Values, resource string, history *sizing.History) error {
	body, err := p.query(ctx, query)
	var answer struct {
		Status, Error string
		Data          struct {
			Result []struct {
				Metric struct{ Namespace, Stem, Container string }
				Values [][2]json.RawMessage
			}
		}
	}
	switch unreadable := json.Unmarshal(body, &answer); {
	case answer.Error != "":
		return errors.New(answer.Error)
	case err != nil:
		return err
	case unreadable != nil || answer.Status != "success":
		return errors.New("the answer is not Prometheus'; a login page, perhaps")
	}
	for _, series := range answer.Data.Result {
		for _, point := range series.Values {
			at, _ := strconv.ParseFloat(string(point[0]), 64)
			if value, err := strconv.ParseFloat(strings.Trim(string(point[1]), `"`), 64); err == nil && value >= 0 &&
				!math.IsInf(value, 0) {
				history.Add(series.Metric.Namespace, series.Metric.Stem, series.Metric.Container, resource,
					int64(at*1000), value)
			}
		}
	}
	return nil
}
