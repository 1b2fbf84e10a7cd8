package action_test

import (
	"encoding/json"
	"io"
	"time"

	"helm.sh/helm/v3/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/resource"
)

// An applier is Helm 3's client, which waits for no pod, and under HELM_MAJOR=4 applies server-side.
type applier struct {
	kube.Interface
	forceConflicts bool
}

func newApplier(client kube.Interface, forceConflicts bool) applier {
	kube.ManagedFieldsManager = "helm"
	return applier{client, forceConflicts}
}

func (applier) Wait(kube.ResourceList, time.Duration) error { return nil }

func (a applier) Build(r io.Reader, _ bool) (kube.ResourceList, error) {
	return a.Interface.Build(r, false)
}

func (a applier) Create(resources kube.ResourceList) (*kube.Result, error) {
	if !isHelm4() {
		return a.Interface.Create(resources)
	}
	return a.Update(nil, resources, false)
}

func (a applier) Update(original, target kube.ResourceList, replace bool) (*kube.Result, error) {
	if !isHelm4() || replace {
		return a.Interface.Update(original, target, replace)
	}
	for _, info := range target {
		body, err := json.Marshal(info.Object)
		if err == nil {
			_, err = resource.NewHelper(info.Client, info.Mapping).
				Patch(info.Namespace, info.Name, types.ApplyPatchType,
					body, &metav1.PatchOptions{FieldManager: "helm", Force: &a.forceConflicts})
		}
		if err != nil {
			return &kube.Result{}, err
		}
	}
	return a.Interface.Update(original.Difference(target), nil, false)
}
