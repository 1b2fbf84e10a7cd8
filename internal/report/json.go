package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// The JSON report is a promise to programs: fields may be added, but not changed or removed.
type (
	jsonReport struct {
		Findings     []jsonFinding    `json:"findings"`
		Autoscalers  []jsonAutoscaler `json:"autoscalers"`
		OtherScalers []jsonObject     `json:"otherScalers,omitempty"`
		Error        string           `json:"error,omitempty"`
	}
	jsonObject struct {
		Kind      string `json:"kind"`
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	}
	jsonFinding struct {
		Rule     string           `json:"rule"`
		Severity finding.Severity `json:"severity"`
		jsonObject
		Source  string     `json:"source"`
		File    string     `json:"file"`
		Line    int        `json:"line"`
		Message string     `json:"message"`
		Fixed   bool       `json:"fixed"`
		Owner   string     `json:"owner,omitempty"`
		Flux    jsonOrigin `json:"flux,omitzero"`
	}
	jsonOrigin struct {
		Cluster     string `json:"cluster,omitempty"`
		HelmRelease string `json:"helmRelease,omitempty"`
		File        string `json:"file,omitempty"`
		Line        int    `json:"line,omitempty"`
	}
	jsonAutoscaler struct {
		jsonObject
		Target      jsonObject    `json:"target"`
		MinReplicas int64         `json:"minReplicas"`
		MaxReplicas int64         `json:"maxReplicas"`
		Metrics     []string      `json:"metrics"`
		Status      engine.Status `json:"status"`
		Flux        jsonOrigin    `json:"flux,omitzero"`

		// Only a running autoscaler has these.
		CurrentReplicas *int64       `json:"currentReplicas,omitempty"`
		Explanation     string       `json:"explanation,omitempty"`
		Owner           jsonOwner    `json:"owner,omitzero"`
		HeldBy          scaling.Hold `json:"heldBy,omitempty"`
		LastChange      jsonChange   `json:"lastChange,omitzero"`
	}
	jsonChange struct {
		Time     time.Time `json:"time"`
		Replicas *int64    `json:"replicas,omitempty"`
		Reason   string    `json:"reason,omitempty"`
		Metric   string    `json:"metric,omitempty"`
	}
	jsonOwner struct {
		Tool      string `json:"tool"`
		Release   string `json:"release"`
		Namespace string `json:"namespace,omitempty"`
		Chart     string `json:"chart,omitempty"`
		Version   string `json:"version,omitempty"`
	}
)

// JSON is the report for programs.
func (r Run) JSON() ([]byte, error) {
	report := jsonReport{Findings: []jsonFinding{}, Autoscalers: []jsonAutoscaler{}}
	if r.Err != nil {
		report.Error = r.Err.Error()
	}
	for _, f := range r.Findings {
		report.Findings = append(report.Findings, r.findingOf(f))
	}
	for _, a := range r.Statuses {
		report.Autoscalers = append(report.Autoscalers, autoscalerOf(a))
	}
	for _, o := range r.OtherScalers() {
		report.OtherScalers = append(report.OtherScalers, identify(o.ID()))
	}
	return IndentedJSON(report)
}

func (r Run) findingOf(f *finding.Finding) jsonFinding {
	o := f.At.Object()
	at := cmp.Or(f.Template, finding.Place{File: o.File(), Line: f.At.Line()})
	return jsonFinding{
		Rule:       f.Rule,
		Severity:   f.Severity,
		jsonObject: identify(f.ObjectID()),
		Source:     o.Source(),
		File:       at.File,
		Line:       at.Line,
		Message:    r.inTense(f).Message(r.Host),
		Fixed:      f.Fixed,
		Owner:      f.Owner().String(),
		Flux:       originOf(f.Origin),
	}
}

func autoscalerOf(a engine.AutoscalerStatus) jsonAutoscaler {
	least, most := a.Bounds()
	standing, _ := a.Standing()
	last, _ := a.LastChange()
	return jsonAutoscaler{
		jsonObject:      identify(a.ID()),
		Target:          identify(a.TargetID()),
		MinReplicas:     least.Count,
		MaxReplicas:     most.Count,
		Metrics:         append([]string{}, a.Thresholds()...),
		Status:          a.Status,
		Flux:            originOf(a.Origin),
		CurrentReplicas: a.Count(),
		Explanation:     a.Explanation(),
		Owner:           ownerOf(a.Autoscaler),
		HeldBy:          standing.HeldBy,
		LastChange: jsonChange{
			Time: last.At.UTC(), Replicas: last.Size, Reason: last.Reason, Metric: last.Metric(),
		},
	}
}

func originOf(o finding.Origin) jsonOrigin {
	return jsonOrigin{Cluster: o.Cluster, HelmRelease: o.HelmRelease, File: o.File, Line: o.Line}
}

var jsonTools = map[scaling.Tool]string{scaling.Helm: "helm", scaling.Flux: "flux", scaling.ArgoCD: "argocd"}

func ownerOf(a *scaling.Autoscaler) jsonOwner {
	owner := a.Owner()
	if w := a.Target().Workload; owner.Tool == "" && w != nil {
		owner = w.Owner()
	}
	if owner.Tool == "" || !a.Live() {
		return jsonOwner{}
	}
	deployed := a.DeployedBy(owner)
	return jsonOwner{
		Tool:      jsonTools[owner.Tool],
		Release:   owner.Name,
		Namespace: owner.Namespace,
		Chart:     deployed.Chart,
		Version:   deployed.ChartVersion,
	}
}

func identify(id resid.ResId) jsonObject { return jsonObject{id.Kind, id.Namespace, id.Name} }

// IndentedJSON encodes a report as every command prints it.
func IndentedJSON[T any](report T) ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(report)
	return b.Bytes(), err
}
