package cluster

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic/fake"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

func TestRaiseLeavesACountThatHasChangedSinceItWasRead(t *testing.T) {
	id := resid.NewResIdWithNamespace(resid.Gvk{Group: "apps", Kind: "Deployment"}, "web", "shop")
	for name, c := range map[string]struct{ read, now, want int64 }{
		"unchanged":           {read: 2, now: 2, want: 5},
		"scaled up meanwhile": {read: 2, now: 7, want: 7},
		"parked meanwhile":    {read: 2, now: 0, want: 0},
		"to be started":       {read: 0, now: 0, want: 5},
	} {
		cluster := &Cluster{Client: fake.NewSimpleDynamicClient(runtime.NewScheme(), &unstructured.Unstructured{
			Object: map[string]any{
				"apiVersion": "apps/v1", "kind": "Deployment", "spec": map[string]any{"replicas": c.now},
				"metadata": map[string]any{"name": "web", "namespace": "shop"},
			},
		})}
		isRaised, err := cluster.Raise(t.Context(), id, c.read, 5)
		if err != nil {
			t.Fatal(err)
		}
		live, err := cluster.Workload(t.Context(), id)
		if err != nil {
			t.Fatal(err)
		}
		if live.Replicas() != c.want || isRaised != (c.want == 5) {
			t.Errorf("%s: %d replicas, raised: %v", name, live.Replicas(), isRaised)
		}
	}
}
