package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/usage"
)

// Progress is told how much of a long wait is over, from 0 to 1.
type Progress func(done float64)

// Sample builds a history by polling the metrics API, which keeps none itself. It reads one namespace, or all for "".
func (c *Cluster) Sample(
	ctx context.Context, namespace string, duration time.Duration, progress Progress,
) (*usage.History, error) {
	// metrics-server has new figures every 15 seconds.
	intervals := max(int(duration/(15*time.Second)), 2)
	history := &usage.History{Source: "the metrics API", Period: duration, Step: duration / time.Duration(intervals)}
	start := time.Now()
	failures := 0
	for i := range intervals + 1 {
		at := start.Add(history.Step * time.Duration(i))
		for time.Until(at) > 0 {
			progress(float64(time.Since(start)) / float64(duration))
			select {
			case <-ctx.Done():
				return nil, ctx.Err()
			case <-time.After(min(time.Until(at), time.Second)):
			}
		}
		err := c.sampleOnce(ctx, namespace, at, history)
		if err == nil {
			continue
		}
		isPermanent := apierrors.IsNotFound(err) || IsForbidden(err)
		if i == 0 && isPermanent {
			return nil, err
		}
		failures++
		if failures > intervals { // Every reading has failed.
			return nil, err
		}
	}
	if failures > 0 {
		history.Warn(fmt.Sprintf("%d of %d readings of the metrics API failed.", failures, intervals+1))
	}
	return history, nil
}

func (c *Cluster) sampleOnce(ctx context.Context, namespace string, at time.Time, history *usage.History) error {
	path := "/apis/" + scaling.ResourceMetricsAPI + "/v1beta1/pods"
	if namespace != "" {
		path = "/apis/" + scaling.ResourceMetricsAPI + "/v1beta1/namespaces/" + namespace + "/pods"
	}
	body, err := c.Get(ctx, path, nil)
	if err != nil {
		return fmt.Errorf("the metrics API gives no sample, and --prometheus would need none: %w", err)
	}
	var list struct {
		Items []struct {
			Metadata   struct{ Namespace, Name string }
			Containers []struct {
				Name  string
				Usage map[string]resource.Quantity
			}
		}
	}
	if err := json.Unmarshal(body, &list); err != nil {
		return fmt.Errorf("the metrics API's answer cannot be read: %w", err)
	}
	for _, pod := range list.Items {
		stem := usage.Stem(pod.Metadata.Name)
		for _, container := range pod.Containers {
			for _, m := range usage.Measures {
				if use, isRead := container.Usage[m.Resource]; isRead {
					add := history.Recorder(pod.Metadata.Namespace, stem, container.Name, m)
					add(at.UnixMilli(), use.AsApproximateFloat64())
				}
			}
		}
	}
	return nil
}
