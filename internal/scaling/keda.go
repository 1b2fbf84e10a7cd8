package scaling

import (
	"strconv"

	"github.com/hpafix/hpafix/internal/manifest"
)

// PausedAnnotation stops a ScaledObject from scaling.
const PausedAnnotation = "autoscaling.keda.sh/paused"

// Pause returns the annotation that pauses a ScaledObject, if one does. KEDA
// treats every value of paused as true unless it parses as false, and paused-replicas takes precedence.
func (a *Autoscaler) Pause() (annotation manifest.Value, paused bool) {
	if count := a.Annotation(PausedAnnotation + "-replicas"); count.Exists() {
		return count, a.IsKEDA()
	}
	return a.pausedBy(a.Annotation(PausedAnnotation))
}

// PauseOf is Pause for one direction, which KEDA calls in or out.
func (a *Autoscaler) PauseOf(direction string) (annotation manifest.Value, paused bool) {
	return a.pausedBy(a.Annotation(PausedAnnotation + "-scale-" + direction))
}

func (a *Autoscaler) pausedBy(annotation manifest.Value) (manifest.Value, bool) {
	if !a.IsKEDA() || !annotation.Exists() {
		return annotation, false
	}
	paused, err := strconv.ParseBool(annotation.Text())
	return annotation, paused || err != nil
}

// HPAConfig returns what a ScaledObject says of the HPA that KEDA makes from it.
func (a *Autoscaler) HPAConfig() manifest.Value {
	return a.Get("spec", "advanced", "horizontalPodAutoscalerConfig")
}

// HPAName returns the name of the HPA: the autoscaler's own, or the one that KEDA gives.
func (a *Autoscaler) HPAName() string {
	if !a.IsKEDA() {
		return a.Name
	}
	if name := a.HPAConfig().Get("name").Text(); name != "" {
		return name
	}
	return "keda-hpa-" + a.Name
}

// canMake reports whether KEDA makes an autoscaler of other's kind from one of this kind.
func (a *Autoscaler) canMake(other *Autoscaler) bool {
	if a.IsHTTP() {
		return !other.IsHTTP()
	}
	return a.IsKEDA() && !other.IsKEDA()
}

// AsksForTransfer reports whether a ScaledObject is annotated to take an existing HPA over.
func (a *Autoscaler) AsksForTransfer() bool {
	return a.Annotation("scaledobject.keda.sh/transfer-hpa-ownership").Text() == "true"
}

// takesOver reports whether KEDA makes an existing HPA this ScaledObject's own. A transfer works only if the
// ScaledObject states the HPA's name.
func (a *Autoscaler) takesOver(hpa *Autoscaler) bool {
	if !a.canMake(hpa) || a.HPAName() != hpa.Name {
		return false
	}
	isTransfer := a.AsksForTransfer() && a.HPAConfig().Get("name").IsSet()
	skipsValidation := hpa.Annotation("validations.keda.sh/hpa-ownership").Text() == "false"
	return isTransfer || skipsValidation
}

// leavesScalingToAnother reports whether an HTTPScaledObject only routes, beside a ScaledObject of the user's.
func (a *Autoscaler) leavesScalingToAnother() bool {
	return a.IsHTTP() && a.Annotation("httpscaledobject.keda.sh/skip-scaledobject-creation").Text() == "true"
}
