package cluster

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestAPodKeepsHowLongItTakesToStartAndNoProbeHeader(t *testing.T) {
	probe := map[string]any{"initialDelaySeconds": int64(60), "httpGet": map[string]any{"httpHeaders": "secret"}}
	ready := map[string]any{"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:01:00Z"}
	pod := &unstructured.Unstructured{Object: map[string]any{
		"kind":   "Pod",
		"spec":   map[string]any{"containers": []any{map[string]any{"readinessProbe": probe}}},
		"status": map[string]any{"conditions": []any{ready}},
	}}

	got := fmt.Sprint(slim(pod))

	for text, isWanted := range map[string]bool{"initialDelaySeconds:60": true, "00:01:00Z": true, "secret": false} {
		if strings.Contains(got, text) != isWanted {
			t.Errorf("want %q to be kept: %v, in %s", text, isWanted, got)
		}
	}
}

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
