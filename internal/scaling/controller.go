package scaling

import (
	"slices"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/manifest"
)

// This file reads manifests into the numbers that the model of the controller takes.

// ToleranceFrom is the first minor version of Kubernetes that keeps an HPA's tolerance by default.
const ToleranceFrom = 35

// Settings returns the autoscaler's bounds and behavior. It assumes the cluster's default tolerance and scale-down
// window, which are flags of the controller and appear in no object.
func (a *Autoscaler) Settings() *controller.Settings {
	least, most := a.Bounds()
	settings := controller.Defaults(least.Count, most.Count)
	settings.HasBehavior = a.Behavior().IsSet()
	settings.Up = a.readRules(a.Behavior().Get("scaleUp"), settings.Up)
	settings.Down = a.readRules(a.Behavior().Get("scaleDown"), settings.Down)
	return &settings
}

// readRules returns the default rules of one direction, with what behavior states in their place.
func (a *Autoscaler) readRules(stated manifest.Value, rules controller.Rules) controller.Rules {
	if tolerance, ok := Quantity(stated.Get("tolerance")); ok && a.release.Version.Minor >= ToleranceFrom {
		rules.Tolerance = tolerance.AsApproximateFloat64()
	}
	if seconds, ok := stated.Get("stabilizationWindowSeconds").Int(); ok {
		rules.Window = time.Duration(seconds) * time.Second
	}
	if selected := stated.Get("selectPolicy").Str(); selected != "" {
		rules.Select = controller.SelectPolicy(selected)
	}
	var policies []controller.Policy
	for _, policy := range stated.Get("policies").Items() {
		value, _ := policy.Get("value").Int()
		seconds, _ := policy.Get("periodSeconds").Int()
		policies = append(policies, controller.Policy{
			Value:     value,
			IsPercent: policy.Get("type").Str() == "Percent",
			Period:    time.Duration(seconds) * time.Second,
		})
	}
	if len(policies) > 0 {
		rules.Policies = policies
	}
	return rules
}

// Model returns the metric as the model of the controller takes it. A target that cannot be read is 0.
func (m Metric) Model() controller.Metric {
	model := controller.Metric{Kind: m.kind()}
	if percent, isPercent := m.Percent(); isPercent {
		model.Target = float64(percent)
		model.IsUtilization = true
	} else if target, ok := Quantity(m.TargetValue); ok && m.TargetType != Utilization {
		model.Target = target.AsApproximateFloat64()
	}
	return model
}

func (m Metric) kind() controller.Kind {
	switch {
	case m.Type.OnResource() && m.Name == CPU:
		return controller.CPU
	case m.Type.OnResource(), m.Type == Pods:
		return controller.PerPod
	case m.TargetType == Value:
		return controller.Value
	}
	return controller.Total
}

// Startup returns how long the workload's new pods take. It is the median over the running pods, or half a minute
// if no pod shows its start-up time or the workload is nil.
func (w *Workload) Startup() controller.Startup {
	const (
		assumed = 30 * time.Second
		// A pod that became ready later than this has more likely recovered from a failure.
		longest = 10 * time.Minute
		// This is how long metrics-server measures cpu by default.
		metricsWindow = 15 * time.Second
	)
	startup := controller.Startup{Ready: assumed, Settle: metricsWindow}
	if w == nil {
		return startup
	}
	var taken []time.Duration
	for _, pod := range w.Pods() {
		ready := pod.Condition("Ready")
		if !w.Made(pod) || ready.Status != "True" {
			continue
		}
		took := (pod.Age() - Age(ready.Get("lastTransitionTime"))).Round(time.Second)
		if 0 <= took && took <= longest {
			taken = append(taken, took)
		}
	}
	if len(taken) > 0 {
		slices.Sort(taken)
		startup.Ready = taken[len(taken)/2]
	}
	return startup
}
