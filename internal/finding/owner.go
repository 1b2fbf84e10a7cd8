package finding

import (
	"fmt"

	"github.com/hpafix/hpafix/internal/scaling"
)

// Owner returns what deploys the faulty object, or else its autoscaler, if they are running.
func (f *Finding) Owner() scaling.Owner {
	if f.Object == nil || !f.Object.Live() || len(f.Others) > 0 {
		return scaling.Owner{}
	}
	// A pod, and the HPA that KEDA makes, are changed through what made them.
	isMade := f.Autoscaler != nil &&
		(f.Object.Kind == "Pod" || f.Autoscaler.IsKEDA() && f.Object.Kind == "HorizontalPodAutoscaler")
	if owner := f.Object.Owner(); f.Autoscaler == nil || owner.Tool != "" && !isMade {
		return owner
	}
	return f.Autoscaler.Owner()
}

// Where names the owner and how it is changed, since an edit in the cluster would be undone. It may be "".
func (f *Finding) Where() string {
	owner := f.Owner()
	byFilter := len(f.Remedy.Edits) > 0 || f.Remedy.Advice.namesOption()
	switch {
	case owner.Tool == "":
		return ""
	case f.Remedy.OutsideRelease:
		return fmt.Sprintf("It belongs to %s.", owner)
	case owner.Tool == scaling.Helm && byFilter:
		return fmt.Sprintf("It belongs to %s: run `helm hpafix upgrade %s CHART -n %s`.", owner, owner.Name,
			owner.Namespace)
	case owner.Tool == scaling.Helm:
		return fmt.Sprintf("It belongs to %s: change its values, and run `helm upgrade %s CHART -n %s`.", owner,
			owner.Name, owner.Namespace)
	case owner.Tool == scaling.Flux && byFilter:
		return fmt.Sprintf("It belongs to %s: set it in spec.values, or write its patches with `hpafix flux`.", owner)
	case owner.Tool == scaling.Flux:
		return fmt.Sprintf("It belongs to %s: set it in spec.values.", owner)
	case byFilter:
		return fmt.Sprintf("It belongs to %s: set it in the values, or in hpafix.yaml under the hpafix plugin.", owner)
	}
	return fmt.Sprintf("It belongs to %s: set it in the application's values.", owner)
}
