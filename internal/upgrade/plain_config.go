package upgrade

import (
	"fmt"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// PlainConfig returns the files with which the plain post-renderer gives the
// same objects as this run, or "" if it does so already. They lift no guard, so it may
// still keep a count, or stop, where this run knows the deployed revision.
func (p *Plan) PlainConfig() (string, error) {
	plain, err := p.rules.Engine.Repair(engine.ClusterInfo{}, p.rendered.File)
	if err != nil || len(compare.Objects(p.revision(p.Outcome), p.revision(plain))) == 0 {
		return "", err
	}
	config := map[string]any{"namespace": p.rules.Info.Namespace}
	if version := p.Outcome.Release.Version; !version.Assumed {
		config["kubeVersion"] = fmt.Sprint("1.", version.Minor)
	}
	var files []string
	if requests := addedRequests(p.Outcome); requests != "" {
		config["requestsFrom"] = []any{"hpafix-requests.yaml"}
		files = append(files, "# hpafix-requests.yaml\n"+requests)
	}
	if info := p.neighboursAsText(); info != "" {
		config["with"], files = []any{"hpafix-cluster.yaml"}, append(files, "# hpafix-cluster.yaml\n"+info)
	}
	return "# hpafix.yaml\n" + string(manifest.Marshal(config)) + strings.Join(files, ""), nil
}

// addedRequests writes the requests that a run has added, as workloads that state nothing else.
func addedRequests(outcome *engine.Outcome) string {
	var documents []string
	for _, w := range outcome.Release.Workloads {
		var containers []any
		for _, c := range w.Counted("") {
			requests := c.Get("resources", "requests")
			if w.LongRunning() && w.Template == w && !compare.Same(requests, w.Unedited().Get(requests.Path()...)) {
				containers = append(containers,
					map[string]any{"name": c.Name, "resources": map[string]any{"requests": requests.Any()}})
			}
		}
		if containers != nil {
			documents = append(documents, stub(w.Object.Object,
				map[string]any{"template": map[string]any{"spec": map[string]any{"containers": containers}}}))
		}
	}
	return strings.Join(documents, "")
}

// neighboursAsText leaves out a ScaledObject's triggers but for cpu and memory, since they may hold credentials.
func (p *Plan) neighboursAsText() string {
	var documents []string
	for _, o := range p.neighbours.Objects {
		spec, _ := o.Get("spec").Any().(map[string]any)
		triggers, _ := spec["triggers"].([]any)
		for i, trigger := range o.Get("spec", "triggers").Items() {
			if scaler := trigger.Get("type").Str(); scaler != scaling.CPU && scaler != scaling.Memory {
				triggers[i] = map[string]any{
					"type": "external", "name": trigger.Get("name").Text(), "metadata": map[string]any{},
				}
			}
		}
		documents = append(documents, stub(o, spec))
	}
	return strings.Join(documents, "")
}

// stub writes an object as one line.
func stub(o *manifest.Object, spec map[string]any) string {
	return "---\n" + manifest.Inline(map[string]any{
		"apiVersion": o.APIVersion(), "kind": o.Kind(), "metadata": map[string]any{
			"name": o.Get("metadata", "name").Text(),
		}, "spec": spec,
	}) + "\n"
}
