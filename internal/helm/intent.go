package helm

import (
	"fmt"
	"slices"
	"strconv"
)

// An Intent is what an install, upgrade or rollback asks for, as far as it concerns the pods.
type Intent struct {
	// Upgrade is set if Helm compares with a stored revision, where there is one.
	Upgrade, DryRun bool
	// Replace is --force or --force-replace.
	Replace bool
	// RollsBack is --atomic or --rollback-on-failure.
	RollsBack      bool
	ForceConflicts bool
	// ReusesName is install's --replace.
	ReusesName bool
	// HidesSecrets is --hide-secret on Helm 3. That hides only the chart's Secrets, so hpafix must hide its own.
	HidesSecrets bool
	// KnowsServerSide is set from Helm 4 on.
	KnowsServerSide bool
	// serverSide is true, false or auto.
	serverSide string
}

// IsServerSide reports whether Helm applies server-side, given whether it did for the revision that it follows.
func (i Intent) IsServerSide(before bool) bool {
	on, err := strconv.ParseBool(i.serverSide)
	return on || err != nil && before
}

// ReadIntent reads the flags that a plan rests on, as a Helm of this major version would. In the
// command line that it returns, each is spelled one way if it is on, and left out if not.
func (l CommandLine) ReadIntent(major int) (CommandLine, Intent, error) {
	dryRun, err := l.dryRun(major)
	if err != nil {
		return l, Intent{}, err
	}
	forceFlags := []string{"force", "force-replace"}
	for _, w := range l.words {
		if _, err := strconv.ParseBool(w.value); err != nil && w.hasValue && slices.Contains(forceFlags, w.flag) {
			return l, Intent{}, fmt.Errorf("--%s takes true or false, and not %q", w.flag, w.value)
		}
	}
	intent := Intent{
		Upgrade: l.Verb != "install", DryRun: dryRun != "", Replace: l.IsOn(forceFlags...),
		RollsBack: l.IsOn("atomic", "rollback-on-failure"), ForceConflicts: l.IsOn("force-conflicts"),
		ReusesName: l.IsOn("replace"), serverSide: "false",
	}
	if major > 3 {
		intent.KnowsServerSide = true
		intent.serverSide = l.Value("server-side")
	} else {
		intent.HidesSecrets = intent.DryRun && l.IsOn("hide-secret")
	}
	l = l.Without("dry-run").Without(forceFlags...)
	if intent.DryRun {
		l = l.With("dry-run", dryRun)
	}
	if intent.Replace {
		l = l.With(map[int]string{3: "force", 4: "force-replace"}[major], "true")
	}
	return l, intent, nil
}

// dryRun returns client, server, or "" for a real run.
func (l CommandLine) dryRun(major int) (string, error) {
	w, given := l.last("dry-run")
	on, notBoolean := strconv.ParseBool(w.value)
	isBoolean := notBoolean == nil && (major > 3 || w.value == "true" || w.value == "false")
	switch {
	case l.Verb == "rollback" && major == 3 && (!w.hasValue || notBoolean == nil): // whose flag is a boolean
		return map[bool]string{true: "true"}[l.IsOn("dry-run")], nil
	case w.value == "client", w.value == "server":
		return w.value, nil
	case given && !w.hasValue, isBoolean && on:
		return "client", nil
	case !given, isBoolean, w.value == "none", w.value == "" && major == 3:
		return "", nil
	}
	return "", fmt.Errorf("--dry-run takes none, client or server, and not %q", w.value)
}
