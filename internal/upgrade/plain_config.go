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
func (u *Upgrade) PlainConfig() (string, error) {
	plain, err := u.release.Rules.Engine.Repair(engine.ClusterInfo{}, u.rendered.File)
	if err != nil || len(compare.Objects(u.revision(u.Outcome), u.revision(plain))) == 0 {
		return "", err
	}
	config := map[string]any{"namespace": u.release.Rules.Info.Namespace}
	if version := u.Outcome.Release.Version; !version.Assumed {
		config["kubeVersion"] = fmt.Sprint("1.", version.Minor)
	}
	var files []string
	if requests := u.Outcome.AddedRequests(nil); requests != nil {
		config["requestsFrom"] = []any{"hpafix-requests.yaml"}
		files = append(files, "# hpafix-requests.yaml\n"+string(requests))
	}
	if info := neighboursAsText(u.release.Neighbours); info != "" {
		config["with"], files = []any{"hpafix-cluster.yaml"}, append(files, "# hpafix-cluster.yaml\n"+info)
	}
	return "# hpafix.yaml\n" + string(manifest.Marshal(config)) + strings.Join(files, ""), nil
}

// neighboursAsText leaves out a ScaledObject's triggers but for cpu and memory, since they may hold credentials.
func neighboursAsText(neighbours *manifest.Stream) string {
	var documents []string
	for _, o := range neighbours.Objects {
		spec, _ := o.Get("spec").Any().(map[string]any)
		triggers, _ := spec["triggers"].([]any)
		for i, trigger := range o.Get("spec", "triggers").Items() {
			if scaler := trigger.Get("type").Str(); scaler != scaling.CPU && scaler != scaling.Memory {
				triggers[i] = map[string]any{
					"type": "external", "name": trigger.Get("name").Text(), "metadata": map[string]any{},
				}
			}
		}
		documents = append(documents, string(engine.Stub(o, spec)))
	}
	return strings.Join(documents, "")
}
