package report

import (
	"bytes"
	"encoding/json"

	"github.com/hpafix/hpafix/postrender"
)

// The JSON report is a promise to programs: fields may be added, and no more.
type (
	jsonReport struct {
		Findings    []jsonFinding    `json:"findings"`
		Autoscalers []jsonAutoscaler `json:"autoscalers"`
		Error       string           `json:"error,omitempty"`
	}
	jsonObject struct {
		Kind      string `json:"kind"`
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	}
	jsonFinding struct {
		Rule     string              `json:"rule"`
		Severity postrender.Severity `json:"severity"`
		jsonObject
		Source  string `json:"source"`
		File    string `json:"file"`
		Line    int    `json:"line"`
		Message string `json:"message"`
		Fixed   bool   `json:"fixed"`
	}
	jsonAutoscaler struct {
		jsonObject
		Target      jsonObject        `json:"target"`
		MinReplicas int64             `json:"minReplicas"`
		MaxReplicas int64             `json:"maxReplicas"`
		Metrics     []string          `json:"metrics"`
		Status      postrender.Status `json:"status"`
	}
)

// JSON is the report for programs.
func (r Run) JSON() ([]byte, error) {
	report := jsonReport{Findings: []jsonFinding{}, Autoscalers: []jsonAutoscaler{}}
	if r.Err != nil {
		report.Error = r.Err.Error()
	}
	for _, f := range r.Findings {
		report.Findings = append(report.Findings, jsonFinding{f.Rule, f.Severity, jsonObject(f.Object), f.Source, f.File, f.Line, f.Message(), f.Fixed})
	}
	for _, a := range r.Autoscalers {
		metrics := append([]string{}, a.Metrics...)
		report.Autoscalers = append(report.Autoscalers, jsonAutoscaler{jsonObject(a.Object), jsonObject(a.Target), a.MinReplicas, a.MaxReplicas, metrics, a.Status})
	}
	return indented(report)
}

func indented[T any](report T) ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(report)
	return b.Bytes(), err
}
