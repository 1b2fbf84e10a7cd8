package finding

import (
	"cmp"
	"fmt"
	"slices"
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
	return f.toDo(host, func() string { return preview([]*Finding{f}, host) })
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
	isCommand := len(f.Fix.Edits)+len(f.Fix.Flags) > 0 || f.Fix.NeedsSizing || f.Fix.ByDeploying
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

// Previews returns a sentence for each Helm release of some findings, with the one command that serves them all.
func Previews(findings []*Finding, host Host) (sentences []string) {
	var owners []scaling.Owner
	byOwner := map[scaling.Owner][]*Finding{}
	for _, f := range findings {
		if owner := f.Owner(); owner.Tool == scaling.Helm && !f.Fix.OutsideRelease {
			if byOwner[owner] == nil {
				owners = append(owners, owner)
			}
			byOwner[owner] = append(byOwner[owner], f)
		}
	}
	for _, owner := range owners {
		sentences = append(sentences,
			fmt.Sprintf("For %s, preview with %s. To deploy, repeat its last part without diff.", owner,
				preview(byOwner[owner], host)))
	}
	return sentences
}

// preview returns the command that shows what the fixes of one release would change, and deploys nothing. Helm
// does not record where a chart came from.
func preview(findings []*Finding, host Host) string {
	owner, version := findings[0].Owner(), ""
	var flags, sized []string
	var namespace string
	for _, f := range findings {
		if f.Autoscaler != nil {
			version = f.Autoscaler.DeployedBy(owner).ChartVersion
		}
		if flags == nil {
			flags = f.Fix.Flags
		}
		if f.Fix.NeedsSizing && cmp.Or(namespace, f.Autoscaler.Namespace) == f.Autoscaler.Namespace {
			sized, namespace = append(sized, f.Autoscaler.Name), f.Autoscaler.Namespace
		}
	}
	diff := slices.Concat([]string{
		"helm", "hpafix", "diff", "upgrade", owner.Name, "CHART", "-n", owner.Namespace,
		"--version", cmp.Or(version, "VERSION"), "--reuse-values",
	}, flags)
	if len(sized) == 0 {
		return "`" + host.Line(diff...) + "`"
	}
	// Pass the saved config too, or this file could replace a remembered one of its name that sizes other workloads.
	folder, file := owner.Name+".options", owner.Name+".suggested.yaml"
	slices.Sort(sized)
	return fmt.Sprintf("`%s && %s > %s && %s`",
		host.Hpafix("get", owner.Name, "-n", owner.Namespace, "--output-dir", folder),
		host.Hpafix(slices.Concat([]string{"suggest"}, slices.Compact(sized), []string{"-n", namespace})...),
		Quote(file),
		host.Line(append(diff, "--config", folder+"/hpafix.yaml", "--overlay", file)...))
}
