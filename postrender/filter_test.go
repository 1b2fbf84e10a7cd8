package postrender_test

import (
	"bytes"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	. "github.com/hpafix/hpafix/internal/testkit"
	"github.com/hpafix/hpafix/postrender"
)

func throughKio(t *testing.T, input []byte, filters ...kio.Filter) []byte {
	var out bytes.Buffer
	Must(t, kio.Pipeline{
		Inputs: []kio.Reader{&kio.ByteReader{Reader: bytes.NewReader(input)}}, Filters: filters, Outputs: []kio.Writer{
			kio.ByteWriter{Writer: &out},
		},
	}.Execute())
	return out.Bytes()
}

func TestAsFilterItMakesThePostRenderersRepairs(t *testing.T) {
	renderer, err := postrender.New(withRequests)
	Must(t, err)
	inputs := ScriptInputs(t)
	for _, name := range []string{
		"api-version/old.yaml", "field-types/hpa.yaml", "requests/reach.yaml", "replicas/in.yaml",
		"spellings/anchors.yaml",
	} {
		want := throughKio(t, repair(t, withRequests, inputs[name]).Manifests())
		if difference := Difference(objects(t, want),
			objects(t, throughKio(t, inputs[name], renderer))); difference != "" || bytes.Equal(want, inputs[name]) {
			t.Errorf("%s: %s", name, difference)
		}
	}
}

func TestAsFilterItKeepsCommentsAndReadsNodesWithoutTags(t *testing.T) {
	renderer, err := postrender.New(withRequests)
	Must(t, err)
	nodes, err := kio.FromBytes([]byte(strings.Replace(rendered, "maxReplicas: 5", `maxReplicas: "5" # agreed`, 1)))
	Must(t, err)
	Must(t, nodes[1].PipeE(yaml.SetField("kind", yaml.NewScalarRNode("Deployment"))))
	nodes[1].Field("kind").Value.YNode().Tag = ""
	_, err = renderer.Filter(nodes)
	Must(t, err)
	if hpa, workload := nodes[0].MustString(),
		nodes[1].MustString(); !strings.Contains(hpa, "maxReplicas: 5 # agreed") ||
		!strings.Contains(workload, "  requests:\n            cpu: 100m\n") || strings.Contains(workload, "replicas") {
		t.Errorf("got:\n%s%s", hpa, workload)
	}
}

func TestOptionsMayHoldTheirFiles(t *testing.T) {
	overlay := "spec: {template: {spec: {containers: [{resources: {requests: {cpu: 7m}}}]}}}"
	options := postrender.Options{Overlays: []string{"ours"}, Files: map[string][]byte{"ours": []byte(overlay)}}
	if output := repair(t, options, []byte(rendered)).Manifests(); !bytes.Contains(output, []byte("cpu: 7m")) {
		t.Errorf("got:\n%s", output)
	}
}

func TestEditsTellSameNameApart(t *testing.T) {
	renderer, err := postrender.New(withRequests)
	Must(t, err)
	result, err := renderer.Repair(postrender.File{Name: "a.yaml", Content: []byte(rendered)},
		postrender.File{Name: "b.yaml", Content: []byte(rendered)})
	Must(t, err)
	edited := map[postrender.Position]postrender.Object{}
	for _, f := range result.Findings {
		for _, e := range f.Edits {
			edited[e.Position] = e.Object
		}
	}
	for _, file := range []string{"a.yaml", "b.yaml"} {
		if got := edited[postrender.Position{File: file, Line: 8, Column: 1}]; got.String() != "Deployment web" {
			t.Errorf("%s: the edited objects are %v", file, edited)
		}
	}
}
