package scaling

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A Workload is an object that runs pods.
type Workload struct {
	*Object
	// Template is the workload that holds the pod template: this one, or the
	// one that a Rollout's workloadRef names. It is nil if that is not here.
	Template *Workload
	// UsedBy is the Rollout whose workloadRef names this workload, and which runs its pods, or nil.
	UsedBy *Workload

	release                     *Release
	podLabels                   labels.Set
	underKEDA                   bool
	pod, podResources, replicas memo[manifest.Value]
	containers                  memo[[]Container]
	selection                   *Selection
}

func (w *Workload) followWorkloadRef() {
	ref := w.Get("spec", "workloadRef")
	if w.Kind != kindRollout || !ref.IsSet() {
		return
	}
	w.Template = nil
	if template := w.release.Resolve(w.Object, ref).Workload; template != nil && template.Kind != kindRollout {
		w.Template, template.UsedBy = template, w
	}
}

// ScalesDownTemplate reports whether a Rollout empties the Deployment that it takes its template from.
func (w *Workload) ScalesDownTemplate() bool {
	when := w.Get("spec", "workloadRef", "scaleDown").Str()
	scalesDown := when != "" && when != "never"
	return w.Kind == kindRollout && scalesDown
}

// BeforeEdits returns a view of the workload without the edits that are being checked. It is no part of the release.
func (w *Workload) BeforeEdits() *Workload {
	object := *w.Object
	object.Object = w.AtCheckpoint()
	before := &Workload{Object: &object, release: w.release}
	switch w.Template {
	case nil:
	case w:
		before.Template = before
	default:
		before.Template = w.Template.BeforeEdits()
	}
	return before
}

// LacksRequest reports whether a metric has no request in the workload's own pods to divide their use by.
func (w *Workload) LacksRequest(m Metric) bool {
	return m.NeedsRequest() && w.Resources(m.Name).lacksRequest(m.Container)
}

// IsUpgraded reports whether Helm changes the workload in place, and its pods are meant to stay.
func (w *Workload) IsUpgraded() bool {
	if w.Outside || w.IsHook() {
		return false
	}
	return w.LongRunning()
}

// SetsReplicas reports whether the workload has spec.replicas, and is not parked at 0.
func (w *Workload) SetsReplicas() bool { return w.Replicas().Exists() && !w.Parked() }

// WhenScaled returns a StatefulSet's policy for the claims of the pods that it takes away.
func (w *Workload) WhenScaled() manifest.Value {
	return w.Get("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
}

// DeletesVolumes reports whether scaling down deletes those claims.
func (w *Workload) DeletesVolumes() bool { return w.WhenScaled().Str() == "Delete" }

// LongRunning reports whether the pods are meant to stay, unlike a Job's.
func (w *Workload) LongRunning() bool { return w.Info.Role != Finite }

// Scalable reports whether an autoscaler can set the workload's count.
func (w *Workload) Scalable() bool { return w.Info.Role == Scalable }

// Replicas returns spec.replicas.
func (w *Workload) Replicas() manifest.Value {
	return w.replicas.get(w.Object, func() manifest.Value { return w.Get("spec", "replicas") })
}

// Parked reports whether a count of 0 keeps the workload without pods. That
// switches an HPA off, but KEDA scales a workload up from it.
func (w *Workload) Parked() bool {
	if !w.Scalable() || w.underKEDA {
		return false
	}
	count, ok := w.Replicas().Int()
	return ok && count == 0
}

// Suspended reports whether a Job or CronJob is told to start no pods.
func (w *Workload) Suspended() bool {
	if w.LongRunning() {
		return false
	}
	return w.Get("spec", "suspend").Any() == true || w.jobSpec().Get("parallelism").Text() == "0"
}

// jobSpec returns the spec of a Job, or of the Jobs that a CronJob makes.
func (w *Workload) jobSpec() manifest.Value {
	if w.Kind == "CronJob" {
		return w.Get("spec", "jobTemplate", "spec")
	}
	return w.Get("spec")
}

// Pod returns the pod template, with its metadata and spec.
func (w *Workload) Pod() manifest.Value {
	if w.Template != nil && w.Template != w {
		return w.Template.Pod()
	}
	return w.pod.get(w.Object, w.readPod)
}

func (w *Workload) readPod() manifest.Value {
	switch w.Kind {
	case "Pod":
		return w.Root()
	case "CronJob":
		return w.Get("spec", "jobTemplate", "spec", "template")
	}
	return w.Get("spec", "template")
}

// A Container is one of a pod template's containers.
type Container struct {
	manifest.Value
	Name string
	// Index is the place among the pod's containers, the regular ones first.
	Index int
	// resources is kept, since most of what is asked of a container is below it.
	resources manifest.Value
	// Counted marks those that an autoscaler measures: regular containers and
	// native sidecars.
	Counted bool
	Init    bool
}

// Containers returns all of the pod's containers, the regular ones first. The slice is shared.
func (w *Workload) Containers() []Container {
	if w.Template != nil && w.Template != w {
		return w.Template.Containers()
	}
	return w.containers.get(w.Object, w.readContainers)
}

func (w *Workload) readContainers() []Container {
	var all []Container
	spec := w.Pod().Get("spec")
	for _, list := range []string{"containers", "initContainers"} {
		for _, v := range spec.Get(list).Items() {
			if v.Kind() != manifest.Map {
				continue
			}
			c := Container{Value: v, Name: v.Get("name").Text(), Index: len(all), Init: list == "initContainers"}
			c.resources = v.Get("resources")
			c.Counted = !c.Init || v.Get("restartPolicy").Str() == "Always"
			all = append(all, c)
		}
	}
	return all
}

// Counted returns the containers that a metric on the named container
// measures, or for "" a metric on the whole pod. The slice is the caller's.
func (w *Workload) Counted(name string) []Container {
	return slices.DeleteFunc(slices.Clone(w.Containers()), func(c Container) bool {
		isOther := name != "" && c.Name != name
		return !c.Counted || isOther
	})
}
