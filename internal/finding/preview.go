package finding

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/hpafix/hpafix/internal/scaling"
)

// A Setting is the overlay that gives one field of an autoscaler a value, as an argument of Textf. The command that
// is printed for a release carries out the settings in its findings' advice.
type Setting struct {
	Autoscaler *scaling.Autoscaler
	Spec       map[string]any
}

func (s Setting) String() string { return s.Autoscaler.OverlayOf(s.Spec, "") }

func (t Text) settings() (settings []Setting) {
	for _, arg := range t.args {
		switch arg := arg.(type) {
		case Setting:
			settings = append(settings, arg)
		case Text:
			settings = append(settings, arg.settings()...)
		}
	}
	return settings
}

// A Preview shows what the fixes of one Helm release would change, and deploys nothing.
type Preview struct {
	Owner scaling.Owner
	// Lines are for a shell. The last one is the command, and those before it write its overlays.
	Lines []string
}

// Previews returns one for each Helm release of some findings.
func Previews(findings []*Finding, host Host) (previews []Preview) {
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
		previews = append(previews, Preview{owner, previewLines(byOwner[owner], host)})
	}
	return previews
}

// previewLines leaves CHART to the user, since Helm does not record where a chart came from.
func previewLines(findings []*Finding, host Host) (lines []string) {
	owner := findings[0].Owner()
	var version string
	var flags, problems []string
	var settings []Setting
	sized := map[string][]string{} // the names of the autoscalers that need suggest, by namespace
	for _, f := range findings {
		if f.Autoscaler != nil {
			version = f.Autoscaler.DeployedBy(owner).ChartVersion
		}
		if flags == nil {
			flags = slices.Clone(f.Fix.Flags)
		}
		if f.Fix.NeedsSizing {
			sized[f.Autoscaler.Namespace] = append(sized[f.Autoscaler.Namespace], f.Autoscaler.Name)
			problems = append(problems, f.Fault(Shell))
		}
		settings = append(settings, f.Fix.Advice.settings()...)
	}
	for _, namespace := range slices.Sorted(maps.Keys(sized)) {
		names := slices.Compact(slices.Sorted(slices.Values(sized[namespace])))
		file := overlayName(owner, append(problems, namespace))
		suggest := host.Hpafix(slices.Concat([]string{"suggest"}, names, []string{"-n", namespace})...)
		lines = append(lines, suggest+" > "+Quote(file))
		flags = append(flags, "--overlay", file)
	}
	if documents := overlayDocuments(settings, owner); len(documents) > 0 {
		file := overlayName(owner, documents)
		lines = append(lines, Quote("echo", documents[0])+" > "+Quote(file))
		for _, document := range documents[1:] {
			lines = append(lines, Quote("echo", "--- "+document)+" >> "+Quote(file))
		}
		flags = append(flags, "--overlay", file)
	}
	return append(lines, host.Line(slices.Concat([]string{
		"helm", "hpafix", "diff", "upgrade", owner.Name, "CHART", "-n", owner.Namespace,
		"--version", cmp.Or(version, "VERSION"), "--reuse-values",
	}, flags)...))
}

// overlayName names a file after what it is for. A release remembers its overlays by file name, so with a fixed
// name a new file would undo the fix of an earlier report.
func overlayName(owner scaling.Owner, purpose []string) string {
	sum := sha256.Sum256(fmt.Append(nil, purpose))
	return fmt.Sprintf("%s-%x.yaml", owner.Name, sum[:3])
}

// overlayDocuments returns one line for each autoscaler, with all its settings.
func overlayDocuments(settings []Setting, owner scaling.Owner) (documents []string) {
	var autoscalers []*scaling.Autoscaler
	specs := map[*scaling.Autoscaler]map[string]any{}
	for _, s := range settings {
		if specs[s.Autoscaler] == nil {
			autoscalers = append(autoscalers, s.Autoscaler)
		}
		specs[s.Autoscaler] = merged(specs[s.Autoscaler], s.Spec)
	}
	for _, a := range autoscalers {
		namespace := a.Namespace
		if namespace == owner.Namespace {
			namespace = ""
		}
		documents = append(documents, a.OverlayOf(specs[a], namespace))
	}
	return documents
}

// merged returns the fields of two patches. The later one wins, and a null stays, since it removes a field.
func merged(earlier, later map[string]any) map[string]any {
	both := map[string]any{}
	maps.Copy(both, earlier)
	for key, value := range later {
		if inner, isMap := value.(map[string]any); isMap {
			present, _ := both[key].(map[string]any)
			value = merged(present, inner)
		}
		both[key] = value
	}
	return both
}
