package helm

import (
	"fmt"
	"slices"
	"strconv"
)

// An Intent is what an install, upgrade or rollback asks for, as far as it concerns the pods.
type Intent struct {
	// Upgrade is set for every verb but install. Helm then compares with a stored revision, if there is one.
	Upgrade bool
	DryRun  bool
	// Replace is --force or --force-replace.
	Replace bool
	// RollsBack is --atomic or --rollback-on-failure.
	RollsBack      bool
	ForceConflicts bool
	// ReusesName is install's --replace.
	ReusesName bool
	// HidesSecrets is --hide-secret in a dry run of Helm 3. Helm hides only the chart's Secrets, so hpafix must hide
	// those that it adds.
	HidesSecrets bool
	// KnowsServerSide is set from Helm 4 on.
	KnowsServerSide bool
	// serverSide is the value of --server-side. Anything but a boolean means auto.
	serverSide string
}

// IsServerSide reports whether Helm applies server-side. Under --server-side=auto, Helm keeps the method of an earlier
// revision, which wasServerSide gives.
func (i Intent) IsServerSide(wasServerSide bool) bool {
	on, err := strconv.ParseBool(i.serverSide)
	if err != nil {
		return wasServerSide
	}
	return on
}

// forceFlags are the names of one flag in Helm 3 and in Helm 4.
var forceFlags = []string{"force", "force-replace"}

// ReadIntent reads the flags that a plan depends on, as a Helm of this major version would. In the command line that it
// returns, --dry-run and --force have one spelling if they are on, and are left out if they are off.
func (l CommandLine) ReadIntent(major int) (CommandLine, Intent, error) {
	dryRun, err := l.dryRun(major)
	if err != nil {
		return l, Intent{}, err
	}
	if err := l.checkForceFlags(); err != nil {
		return l, Intent{}, err
	}
	intent := Intent{
		Upgrade:        l.Verb != "install",
		DryRun:         dryRun != "",
		Replace:        l.IsOn(forceFlags...),
		RollsBack:      l.IsOn("atomic", "rollback-on-failure"),
		ForceConflicts: l.IsOn("force-conflicts"),
		ReusesName:     l.IsOn("replace"),
		serverSide:     "false",
	}
	forceFlag := "force"
	if major > 3 {
		forceFlag = "force-replace"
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
		l = l.With(forceFlag, "true")
	}
	return l, intent, nil
}

// checkForceFlags refuses a value that is not a boolean. Helm cannot refuse it, because ReadIntent rewrites the flag.
func (l CommandLine) checkForceFlags() error {
	for _, w := range l.words {
		if !w.hasValue || !slices.Contains(forceFlags, w.flag) {
			continue
		}
		if _, err := strconv.ParseBool(w.value); err != nil {
			return fmt.Errorf("--%s takes true or false, and not %q", w.flag, w.value)
		}
	}
	return nil
}

// dryRun returns the value of --dry-run to pass to Helm, or "" for a real run.
func (l CommandLine) dryRun(major int) (string, error) {
	w, given := l.last("dry-run")
	if !given {
		return "", nil
	}
	// Helm 3's rollback has a boolean flag, where the other commands take client or server.
	isBooleanFlag := l.Verb == "rollback" && major == 3
	whenOn := "client"
	if isBooleanFlag {
		whenOn = "true"
	}
	switch {
	case !w.hasValue, w.value == "true":
		return whenOn, nil
	case w.value == "client", w.value == "server":
		return w.value, nil
	case w.value == "false", w.value == "none":
		return "", nil
	case w.value == "" && major == 3:
		return "", nil
	}
	// Only a boolean flag and Helm 4 accept the other spellings of a boolean, such as 1 or False.
	acceptsAnyBoolean := isBooleanFlag || major > 3
	on, err := strconv.ParseBool(w.value)
	if err != nil || !acceptsAnyBoolean {
		return "", fmt.Errorf("--dry-run takes none, client or server, and not %q", w.value)
	}
	if on {
		return whenOn, nil
	}
	return "", nil
}
