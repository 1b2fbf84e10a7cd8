package finding

import (
	"fmt"
	"strings"

	"github.com/hpafix/hpafix/internal/scaling"
)

// Owner returns what deploys the faulty object, or else its autoscaler, if they are running.
func (f *Finding) Owner() scaling.Owner {
	isRunning := f.Object != nil && f.Object.Live()
	if !isRunning || len(f.Others) > 0 {
		return scaling.Owner{}
	}
	owner := f.Object.Owner()
	if f.Autoscaler == nil {
		return owner
	}
	// A pod, and the HPA that KEDA makes, are changed through what made them.
	isHPAOfKEDA := f.Autoscaler.IsKEDA() && f.Object.Kind == "HorizontalPodAutoscaler"
	isGenerated := f.Object.Kind == "Pod" || isHPAOfKEDA
	if owner.Tool == "" || isGenerated {
		return f.Autoscaler.Owner()
	}
	return owner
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
	parts := []string{f.Fix.Advice.For(host)}
	owner := f.Owner()
	// A preview's command already runs suggest.
	hasPreview := owner.Tool == scaling.Helm && !f.Fix.OutsideRelease
	if f.Fix.NeedsSizing && !hasPreview {
		parts = append(parts, fmt.Sprintf("`%s` sizes the request.",
			host.Hpafix("suggest", f.Autoscaler.Name, "-n", f.Autoscaler.Namespace)))
	}
	isMadeByKEDA := f.Object != nil && f.Object.IsMadeByKEDA()
	if isMadeByKEDA && !f.Fix.OutsideRelease {
		parts = append(parts,
			fmt.Sprintf("Make any such change in %s, since KEDA overwrites its HPA.", f.Object.Maker()))
	}
	switch {
	case owner.Tool == "":
	case f.Fix.OutsideRelease:
		parts = append(parts, fmt.Sprintf("It belongs to %s.", owner))
	default:
		parts = append(parts, fmt.Sprintf("It belongs to %s: %s.", owner, f.howToDeploy(owner, command)))
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

// isMadeByCommand reports whether the printed `helm hpafix` command makes the fix as it stands.
func (f Fix) isMadeByCommand() bool {
	if f.NeedsSizing || f.ByDeploying {
		return true
	}
	return len(f.Edits)+len(f.Flags)+len(f.Advice.settings()) > 0
}

// howToDeploy says, as a clause, how to make the fix with the tool that deploys the object.
func (f *Finding) howToDeploy(owner scaling.Owner, command func() string) string {
	isFixedByCommand := f.Fix.isMadeByCommand()
	byHpafix := isFixedByCommand || f.Fix.Advice.namesOption()
	switch {
	case owner.Tool == scaling.Helm && isFixedByCommand:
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
