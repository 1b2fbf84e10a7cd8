package fixes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

var sidecarRequests = Rule{
	Name:    "sidecar-requests",
	Summary: "Reports an injected sidecar whose request is not stated.",
	Symptom: "`FailedGetResourceMetric` names a container that is not in the chart, such as `linkerd-proxy`, " +
		"`daprd` or `istio-proxy`.",
	Cause: "Injected sidecars count towards a pod's utilization, and take their requests from annotations. " +
		"Linkerd and Dapr have none by default. Istio has defaults, but setting any one of its resource annotations " +
		"wipes them all.",
	Skips: "It is silent for metrics on a named container, where a LimitRange or pod-level value covers the " +
		"sidecar, and for Istio with its defaults. Injection by namespace is seen only if the Namespace is in the " +
		"input or in `--with`. A mesh-wide default cannot be seen: skip the rule if you have one.",
	kind:  finding.PodRequest,
	phase: finding.Diagnose,
	run:   eachAutoscaler(checkSidecars),
}

// An injector is a webhook that adds a container to pods.
type injector struct {
	name, container string
	isOn            func(pod, namespace manifest.Value) bool
	// annotations holds, for each resource, the annotation that sets the request and then the one for the limit.
	annotations map[string][]string
	hasDefaults bool
	// inherits is set if a namespace's annotations apply to its pods.
	inherits bool
}

var injectors = []injector{
	{
		name: "Istio", container: "istio-proxy", isOn: istioIsOn, hasDefaults: true,
		annotations: map[string][]string{
			scaling.CPU:    {"sidecar.istio.io/proxyCPU", "sidecar.istio.io/proxyCPULimit"},
			scaling.Memory: {"sidecar.istio.io/proxyMemory", "sidecar.istio.io/proxyMemoryLimit"},
		},
	},
	{
		name: "Linkerd", container: "linkerd-proxy", inherits: true,
		isOn: func(pod, namespace manifest.Value) bool {
			mode := cmp.Or(pod.Get("annotations", "linkerd.io/inject").Text(),
				namespace.Get("annotations", "linkerd.io/inject").Text())
			return mode == "enabled" || mode == "ingress"
		},
		annotations: map[string][]string{
			scaling.CPU:    {"config.linkerd.io/proxy-cpu-request", "config.linkerd.io/proxy-cpu-limit"},
			scaling.Memory: {"config.linkerd.io/proxy-memory-request", "config.linkerd.io/proxy-memory-limit"},
		},
	},
	{
		name: "Dapr", container: "daprd",
		isOn: func(pod, _ manifest.Value) bool { return isYes(pod.Get("annotations", "dapr.io/enabled").Text()) },
		annotations: map[string][]string{
			scaling.CPU:    {"dapr.io/sidecar-cpu-request", "dapr.io/sidecar-cpu-limit"},
			scaling.Memory: {"dapr.io/sidecar-memory-request", "dapr.io/sidecar-memory-limit"},
		},
	},
}

// states reports whether the metadata of a pod or its namespace give the sidecar a request or a limit for a resource.
func (i injector) states(resource string, pod, namespace manifest.Value) bool {
	return slices.ContainsFunc(i.annotations[resource], func(name string) bool {
		isInherited := i.inherits && namespace.Get("annotations", name).Text() != ""
		return isInherited || pod.Get("annotations", name).Text() != ""
	})
}

func istioIsOn(pod, namespace manifest.Value) bool {
	byNamespace := namespace.Get("labels", "istio-injection").Text()
	if byNamespace == "disabled" {
		return false
	}
	if byLabel := pod.Get("labels", "sidecar.istio.io/inject").Text(); byLabel != "" {
		return isYes(byLabel)
	}
	selected := byNamespace == "enabled" ||
		cmp.Or(pod.Get("labels", "istio.io/rev").Text(), namespace.Get("labels", "istio.io/rev").Text()) != ""
	// Only labels make the API server call the webhook, so the annotation alone injects nothing. But if the namespace
	// is not in the input, the annotation suggests that it has such a label.
	if byAnnotation := pod.Get("annotations", "sidecar.istio.io/inject").Text(); byAnnotation != "" {
		mayBeSelected := selected || !namespace.Exists()
		return isYes(byAnnotation) && mayBeSelected
	}
	return selected
}

func isYes(text string) bool {
	return slices.Contains([]string{"true", "yes", "y", "on", "1"}, strings.ToLower(text))
}

func checkSidecars(s *subject) {
	w := s.pods()
	if w == nil || len(w.Pods()) > 0 { // The rule pod-requests checks running pods.
		return
	}
	pod := w.Pod().Get("metadata")
	var namespace manifest.Value
	// Only some of a cluster's namespaces are read, and a finding must not come and go with that.
	if o := s.pass.release.NamespaceOf(w); o != nil && !s.pass.Running {
		namespace = o.Get("metadata")
	}
	for _, i := range injectors {
		isInTemplate := len(w.Counted(i.container)) > 0
		if !i.isOn(pod, namespace) || isInTemplate {
			continue
		}
		statesAny := i.states(scaling.CPU, pod, namespace) || i.states(scaling.Memory, pod, namespace)
		if i.hasDefaults && !statesAny {
			continue
		}
		var missing []string
		for _, m := range s.Metrics() {
			if !isPodUtilization(m) {
				continue
			}
			if i.states(m.Name, pod, namespace) || s.Computes(m) {
				continue
			}
			resources := w.Resources(m.Name)
			if _, byDefault := resources.Default(scaling.Requests); !byDefault && !resources.HasPodLevel() {
				missing = append(missing, i.annotations[m.Name][0])
			}
		}
		slices.Sort(missing)
		if len(missing) > 0 {
			s.report(finding.Warning, pod.Get("annotations"),
				"%s injects the container %s with no request stated, so %s may be unable to compute its utilization.",
				i.name, i.container, s.Object).
				Advise("Annotate the pods with %s, or scale on the application alone with %s.",
					enumerate(slices.Compact(missing)), finding.Container)
		}
	}
}
