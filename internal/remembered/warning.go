package remembered

import (
	"cmp"
	"fmt"
	"os"
	"strconv"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
)

// Rule is the rule name that is shown on the findings about what an upgrade loses.
const Rule = "upgrade"

// Commands returns the two commands that restore the options that were left behind, or nil if the options are gone.
// Helm does not record where a chart came from, so the user must fill in CHART.
func (s State) Commands(host finding.Host) []string {
	if s.LeftBehind.Options == nil {
		return nil
	}
	revision := strconv.Itoa(s.LeftBehind.Revision)
	// Each release and revision has a folder of its own, since get overwrites no file.
	folder := fmt.Sprintf("%s.%s.options-%s", s.Namespace, s.Release, revision)
	return []string{
		host.Hpafix("get", s.Release, "-n", s.Namespace, "--revision", revision, "--output-dir", folder),
		host.Hpafix("upgrade", s.Release, "CHART", "-n", s.Namespace, "--version", cmp.Or(s.ChartVersion, "VERSION"),
			"--reuse-values", "--config", folder+"/"+ConfigName),
	}
}

// Warning returns a finding that names the options that were left behind, and says how to restore them.
func (s State) Warning(host finding.Host) *finding.Finding {
	// The fault is in no object of the release, and every finding needs a place.
	place := manifest.FromValues("release "+s.Namespace+"/"+s.Release, map[string]any{"name": s.Release})
	f := &finding.Finding{Rule: Rule, Severity: finding.Warning, At: place.Objects[0].Root()}
	problem := fmt.Sprintf("an upgrade without `helm hpafix` has left behind the options of release %s in namespace %s",
		s.Release, s.Namespace)
	forget := finding.Config.As(os.DevNull)
	if s.LeftBehind.Options == nil {
		f.Problem = finding.Textf("%s. They were in revision %d, which is pruned or cannot be read.", problem,
			s.LeftBehind.Revision)
		return f.Advise("Give them again in the next upgrade. To forget them, upgrade once with %s.", forget)
	}
	f.Problem = finding.Textf("%s. They are in revision %d, and are not reused: %s.", problem, s.LeftBehind.Revision,
		s.LeftBehind.Options.Summary())
	commands := s.Commands(host)
	return f.Advise("To bring them back, run `%s && %s`. To forget them, upgrade once with %s.",
		commands[0], commands[1], forget)
}

// LastWarning is Warning for an upgrade that gives other options, after which the earlier ones are no longer reported.
func (s State) LastWarning(host finding.Host) *finding.Finding {
	f := s.Warning(host)
	const last = "This upgrade gives other options, so this is the last warning."
	commands := s.Commands(host)
	if commands == nil {
		return f.Advise(last)
	}
	return f.Advise(last+" To put the earlier ones in their place, run `%s && %s`.", commands[0], commands[1])
}
