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

// The JSON report is a promise to programs: fields may be added, and no more.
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
		o := f.At.Object()
		at := cmp.Or(f.Template, finding.Place{File: o.File(), Line: f.At.Line()})
		report.Findings = append(report.Findings,
			jsonFinding{
				f.Rule, f.Severity, identify(f.ObjectID()), o.Source(), at.File, at.Line, r.inTense(f).Message(r.Host),
				f.Fixed, f.Owner().String(), originOf(f.Origin),
			})
	}
	for _, v := range r.Statuses {
		least, most := v.Bounds()
		standing, _ := v.Standing()
		change, _ := v.LastChange()
		report.Autoscalers = append(report.Autoscalers,
			jsonAutoscaler{
				identify(v.ID()), identify(v.TargetID()), least.Count, most.Count,
				append([]string{}, v.Thresholds()...), v.Status, originOf(v.Origin), v.Count(), v.Explanation(),
				ownerOf(v.Autoscaler), standing.HeldBy,
				jsonChange{change.At.UTC(), change.Size, change.Reason, change.Metric()},
			})
	}
	for _, o := range r.OtherScalers() {
		report.OtherScalers = append(report.OtherScalers, identify(o.ID()))
	}
	return IndentedJSON(report)
}

func originOf(o finding.Origin) jsonOrigin {
	return jsonOrigin{o.Cluster, o.HelmRelease, o.File, o.Line}
}

func ownerOf(a *scaling.Autoscaler) jsonOwner {
	owner := a.Owner()
	if w := a.Target().Workload; owner.Tool == "" && w != nil {
		owner = w.Owner()
	}
	if owner.Tool == "" || !a.Live() {
		return jsonOwner{}
	}
	tool := map[scaling.Tool]string{scaling.Helm: "helm", scaling.Flux: "flux", scaling.ArgoCD: "argocd"}[owner.Tool]
	deployed := a.DeployedBy(owner)
	return jsonOwner{tool, owner.Name, owner.Namespace, deployed.Chart, deployed.ChartVersion}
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
