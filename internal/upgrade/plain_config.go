package upgrade

import (
	"fmt"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// PlainConfig returns the files that the plain post-renderer needs to give the same objects as this run, or "" if it
// needs none. The files lift no guard. So the post-renderer may still keep replicas, or stop, where this run goes ahead
// because it knows the deployed revision.
func (u *Upgrade) PlainConfig() (string, error) {
	plain, err := u.release.Rules.Engine.Repair(engine.ClusterInfo{}, u.postRendered.File)
	if err != nil {
		return "", err
	}
	differing := compare.Objects(u.revision(u.Outcome), u.revision(plain))
	if len(differing) == 0 {
		return "", nil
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
		config["with"] = []any{"hpafix-cluster.yaml"}
		files = append(files, "# hpafix-cluster.yaml\n"+info)
	}
	return "# hpafix.yaml\n" + string(manifest.Marshal(config)) + strings.Join(files, ""), nil
}

// neighboursAsText returns the manifests of the cluster's objects that affect the release. A ScaledObject's triggers
// may hold credentials, so each is replaced with a placeholder, unless it is for cpu or memory.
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
