package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/scaling"
)

// webhookReads returns the containers on which KEDA's webhook wants a request for a cpu or memory trigger. It checks
// only the regular containers of Deployments and StatefulSets. Before 2.21 it reads no pod-level value.
func (s *subject) webhookReads(m scaling.Metric) []scaling.Container {
	if !s.IsKEDA() || !m.IsCPUOrMemory() {
		return nil
	}
	w := s.pods()
	if w == nil || !w.Info.CheckedByKEDA {
		return nil
	}
	return slices.DeleteFunc(w.Counted(m.Container), func(c scaling.Container) bool { return c.Init })
}

func (s *subject) webhookGaps(m scaling.Metric, resources scaling.PodResources) []scaling.Container {
	return slices.DeleteFunc(s.webhookReads(m), func(c scaling.Container) bool { return !resources.IsGap(c) })
}

// webhookZeros returns the containers that state 0, which KEDA's webhook treats as a missing request.
func (s *subject) webhookZeros(m scaling.Metric, resources scaling.PodResources) []scaling.Container {
	return slices.DeleteFunc(s.webhookReads(m), func(c scaling.Container) bool {
		request, _ := resources.Request(c)
		limit, _ := resources.Limit(c)
		_, byDefault := resources.Default(scaling.Requests)
		hasRequestFromElsewhere := byDefault || s.hasPodLevelRequest(m)
		isZero := request.IsZero() && limit.IsZero()
		statesZero := isZero && !resources.IsGap(c)
		return hasRequestFromElsewhere || !statesZero
	})
}

// hasPodLevelRequest reports whether the pod's own request satisfies the webhook of KEDA 2.21 and later.
func (s *subject) hasPodLevelRequest(m scaling.Metric) bool {
	request, _ := s.pods().Resources(m.Name).PodLevel(scaling.Requests)
	return m.Container == "" && request.Sign() > 0
}

// lacksWebhookRequest reports whether every version of the webhook refuses a trigger.
func (s *subject) lacksWebhookRequest(m scaling.Metric) bool {
	if len(s.webhookReads(m)) == 0 || s.hasPodLevelRequest(m) {
		return false
	}
	resources := s.pods().Resources(m.Name)
	return len(s.webhookGaps(m, resources))+len(s.webhookZeros(m, resources)) > 0
}
