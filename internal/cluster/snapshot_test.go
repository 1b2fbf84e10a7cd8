package cluster

import (
	"maps"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestAPodKeepsOnlyTheAnnotationsThatAreRead(t *testing.T) {
	read := map[string]string{
		"helm.sh/hook": "test", "meta.helm.sh/release-name": "shop", "hpafix/skip": "requests",
		"argocd.argoproj.io/tracking-id": "shop:/Pod:default/shop",
	}
	all := maps.Clone(read)
	all["cni.projectcalico.org/podIP"] = "10.0.0.1/32"
	pod := &unstructured.Unstructured{Object: map[string]any{"kind": "Pod", "status": map[string]any{}}}
	pod.SetAnnotations(all)

	slim(pod)

	if got := pod.GetAnnotations(); !maps.Equal(got, read) {
		t.Errorf("kept %v, want %v", got, read)
	}
}
