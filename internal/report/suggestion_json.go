package report

import (
	"math"
	"time"

	"github.com/hpafix/hpafix/internal/suggest"
)

// These types are a promise to programs: fields may be added, and none changed. Amounts are in cores or bytes.
type (
	sizingJSON struct {
		Source    string       `json:"source"`
		Warnings  []string     `json:"warnings"`
		Workloads []adviceJSON `json:"workloads"`
		Total     struct {
			Today     priceJSON `json:"today"`
			Suggested priceJSON `json:"suggested"`
		} `json:"total"`
	}
	adviceJSON struct {
		Namespace  string           `json:"namespace"`
		Kind       string           `json:"kind"`
		Name       string           `json:"name"`
		Autoscaler string           `json:"autoscaler"`
		Metrics    []suggestionJSON `json:"metrics"`
		Today      *forecastJSON    `json:"today,omitempty"`
		Suggested  *forecastJSON    `json:"suggested,omitempty"`
		// RescaleRatio divides the suggestion's rescales by today's, if there are any.
		RescaleRatio *float64    `json:"rescaleRatio,omitempty"`
		Calm         *tuningJSON `json:"calm,omitempty"`
		Caveats      []string    `json:"caveats,omitempty"`
	}
	tuningJSON struct {
		Min          int64         `json:"minReplicas,omitempty"`
		Window       float64       `json:"scaleDownWindowSeconds"`
		IsInForce    bool          `json:"unchanged"`
		Without      *forecastJSON `json:"without"`
		RescaleRatio *float64      `json:"rescaleRatio,omitempty"`
	}
	suggestionJSON struct {
		Resource  string            `json:"resource"`
		Container string            `json:"container,omitempty"`
		Readings  int               `json:"readings"`
		From      time.Time         `json:"from,omitzero"`
		To        time.Time         `json:"to,omitzero"`
		IsSample  bool              `json:"sample"`
		Usual     float64           `json:"usual"`
		Peak      float64           `json:"peak"`
		Today     float64           `json:"today"`
		Suggested float64           `json:"suggested"`
		Serves    bool              `json:"unchanged"`
		Reason    string            `json:"reason,omitempty"`
		Requests  map[string]string `json:"requests,omitempty"`
		Caveats   []string          `json:"caveats,omitempty"`
	}
	priceJSON struct {
		Pods   float64 `json:"pods"`
		Cores  float64 `json:"reservedCores"`
		Memory float64 `json:"reservedBytes"`
		// These are the parts of Cores and Memory that are used without a request.
		UnrequestedCores  float64 `json:"unrequestedCores,omitempty"`
		UnrequestedMemory float64 `json:"unrequestedBytes,omitempty"`
	}
	forecastJSON struct {
		priceJSON
		Fewest    int64   `json:"fewestPods"`
		Most      int64   `json:"mostPods"`
		AtMaximum float64 `json:"shareAtMaximum"`
	}
)

func thousandths(x float64) float64 { return math.Round(x*1000) / 1000 }

func priceOf(f suggest.Forecast) priceJSON {
	return priceJSON{
		Pods: thousandths(f.Pods), Cores: thousandths(f.Cores), Memory: math.Round(f.Memory),
		UnrequestedCores: thousandths(f.UnrequestedCores), UnrequestedMemory: math.Round(f.UnrequestedMemory),
	}
}

func rescaleRatio(before, after suggest.Forecast) *float64 {
	if before.Rescales == 0 {
		return nil
	}
	return new(thousandths(float64(after.Rescales) / float64(before.Rescales)))
}

func forecastOf(f suggest.Forecast) *forecastJSON {
	return &forecastJSON{priceJSON: priceOf(f), Fewest: f.Fewest, Most: f.Most, AtMaximum: thousandths(f.AtMaximum)}
}

// JSON gives the same advice as Overlay.
func (s Sizing) JSON() ([]byte, error) {
	out := sizingJSON{Source: s.Source, Warnings: append([]string{}, s.Warnings...), Workloads: []adviceJSON{}}
	today, fresh, _ := s.total()
	out.Total.Today = priceOf(today)
	out.Total.Suggested = priceOf(fresh)
	for _, advice := range s.Advice {
		w := advice.Autoscaler.Target().Workload
		entry := adviceJSON{
			Namespace: w.Namespace, Kind: w.Kind, Name: w.Name, Autoscaler: advice.Autoscaler.Name,
			Caveats: advice.Caveats,
		}
		if advice.HasData() {
			entry.Today = forecastOf(advice.Today)
			entry.Suggested = forecastOf(advice.New)
			entry.RescaleRatio = rescaleRatio(advice.Today, advice.New)
		}
		if tuning := advice.Tuning; tuning != nil {
			entry.Calm = &tuningJSON{
				Min: tuning.Min, Window: tuning.Window.Seconds(), IsInForce: tuning.IsInForce,
				Without: forecastOf(tuning.Without), RescaleRatio: rescaleRatio(tuning.Without, advice.New),
			}
		}
		for _, m := range advice.Suggestions {
			entry.Metrics = append(entry.Metrics, suggestionJSON{
				Resource: m.Metric.Name, Container: m.Metric.Container, Readings: m.Readings, From: m.From, To: m.To,
				IsSample: m.IsSample(), Usual: thousandths(m.Usual), Peak: thousandths(m.Peak),
				Today:     thousandths(m.Today),
				Suggested: thousandths(m.New), Serves: m.Serves, Reason: m.Reason,
				Requests: m.Requests, Caveats: m.Caveats,
			})
		}
		out.Workloads = append(out.Workloads, entry)
	}
	return IndentedJSON(out)
}
