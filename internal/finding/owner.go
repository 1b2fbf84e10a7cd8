package finding

import (
	"fmt"
	"strings"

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

// ToDo gives the fix, and for a running object where to make it, since an edit in the cluster would be undone.
func (f *Finding) ToDo(host Host) string {
	return f.toDo(host, func() string {
		return "`" + strings.Join(previewLines([]*Finding{f}, host), " && ") + "`"
	})
}

// ToDoApartFromCommand is ToDo for a report that ends with Previews.
func (f *Finding) ToDoApartFromCommand(host Host) string {
	return f.toDo(host, func() string { return "its command below" })
}

func (f *Finding) toDo(host Host, command func() string) string {
	parts, owner := []string{f.Fix.Advice.For(host)}, f.Owner()
	if f.Fix.NeedsSizing && (owner.Tool != scaling.Helm || f.Fix.OutsideRelease) {
		parts = append(parts, fmt.Sprintf("`%s` sizes the request.",
			host.Hpafix("suggest", f.Autoscaler.Name, "-n", f.Autoscaler.Namespace)))
	}
	if f.Object != nil && f.Object.IsMadeByKEDA() && !f.Fix.OutsideRelease {
		parts = append(parts,
			fmt.Sprintf("Make any such change in %s, since KEDA overwrites its HPA.", f.Object.Maker()))
	}
	switch {
	case owner.Tool == "":
	case f.Fix.OutsideRelease:
		parts = append(parts, fmt.Sprintf("It belongs to %s.", owner))
	default:
		parts = append(parts, fmt.Sprintf("It belongs to %s: %s.", owner, f.wayIn(owner, command)))
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

func (f *Finding) wayIn(owner scaling.Owner, command func() string) string {
	hasChanges := len(f.Fix.Edits)+len(f.Fix.Flags)+len(f.Fix.Advice.settings()) > 0
	isCommand := hasChanges || f.Fix.NeedsSizing || f.Fix.ByDeploying
	byHpafix := isCommand || f.Fix.Advice.namesOption()
	switch {
	case owner.Tool == scaling.Helm && isCommand:
		return "preview the fix with " + command()
	case owner.Tool == scaling.Helm && byHpafix:
		return "add the option, or a --set for its values, to " + command()
	case owner.Tool == scaling.Helm:
		return "to change its values, add a --set to " + command()
	case owner.Tool == scaling.Flux && byHpafix:
		return "set it in spec.values, or write its patches with `hpafix flux`"
	case owner.Tool == scaling.Flux:
		return "set it in spec.values"
	case byHpafix:
		return "set it in the values, or in the hpafix plugin's config parameter"
	}
	return "set it in the application's values"
}
