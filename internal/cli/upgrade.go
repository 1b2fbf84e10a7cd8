package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/wrapper"
)

func declareAdoption(f *pflag.FlagSet) *adoption {
	a := &adoption{}
	f.BoolVarP(&a.yes, "yes", "y", false, "adopt a running release without asking; required without a terminal")
	f.StringVar(&a.backup, "backup", "",
		"before adopting, save Helm's records to this `FILE`, which then holds the release's Secrets")
	return a
}

// changeCommand is install and upgrade.
func changeCommand(in *invocation, f *pflag.FlagSet) func() error {
	j, a := declareHelmJob(in, f), declareAdoption(f)
	return j.run(func(ctx context.Context, w *wrapper.Wrapper) error {
		change, c, err := j.prepare(ctx, w)
		if err != nil {
			return err
		}
		if err := j.judgeAndPlan(ctx, change); err != nil {
			return err
		}
		if err := j.showPlainConfig(change); err != nil {
			return err
		}
		if change.Adoption != nil {
			a.dryRun, a.canAsk = j.intent.DryRun, isTerminal(os.Stdin)
			a.show = func(lines ...string) error {
				printLines(os.Stderr, lines...)
				return nil
			}
			if err := a.carryOut(ctx, change.Name(), c, change.Adoption, whatFollows(change)); err != nil {
				return err
			}
		}
		return change.Act(ctx)
	})
}

// whatFollows ends an adoption's plan.
func whatFollows(change *wrapper.Change) []string {
	effects := change.Effects()
	if len(effects) == 0 {
		return []string{"No pod is touched, by this or by the apply that follows."}
	}
	lines := []string{"That touches no pod. In the apply that follows:"}
	for _, effect := range effects {
		lines = append(lines, "  "+effect)
	}
	return lines
}

func diffUpgradeCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := declareHelmJob(in, f)
	declareAdoption(f) // so that it takes the very line of the upgrade
	return j.run(func(ctx context.Context, w *wrapper.Wrapper) error {
		change, _, err := j.prepare(ctx, w)
		if err != nil {
			return err
		}
		// What would stop the upgrade comes after the diff, which may explain it.
		stop := j.judgeAndPlan(ctx, change)
		diff, err := change.Diff()
		if err != nil {
			return err
		}
		return cmp.Or(write(diff), stop)
	})
}

func (j *helmJob) prepare(ctx context.Context, w *wrapper.Wrapper) (*wrapper.Change, *cluster.Cluster, error) {
	c, err := j.in.connect(j.connection)
	if err != nil {
		// Helm has the better word for it, and for arguments that are wrong besides.
		_, helmErr := w.Helm.Preview(ctx, w.Command)
		return nil, nil, cmp.Or(helmErr, err)
	}
	w.Command = w.Command.With("namespace", c.Namespace)
	change, err := w.Prepare(ctx, c, j.intent)
	return change, c, err
}

// judgeAndPlan shows the findings, and returns an error if they or the guard stop the run.
func (j *helmJob) judgeAndPlan(ctx context.Context, change *wrapper.Change) error {
	run, err := j.in.publish(change.Outcome, false)
	if err != nil {
		return err
	}
	news, routine := change.News()
	if routine != "" {
		j.in.console.notice(routine)
	}
	j.in.console.log(news, run.Host)
	if j.in.console.quiet { // what an upgrade would lose is told even then
		for _, f := range change.Losses() {
			say(os.Stderr, report.Line(f, run.Host))
		}
	}
	if err := j.verdict(run); err != nil {
		return err
	}
	return change.Plan(ctx)
}

func (j *helmJob) showPlainConfig(change *wrapper.Change) error {
	config, err := change.PlainConfig()
	switch {
	case err != nil || config == "" || j.in.console.quiet:
	case j.intent.DryRun:
		say(os.Stderr,
			"the plain --post-renderer hpafix needs these files, beside the same options, to give these objects:")
		printLines(os.Stderr, strings.Split(strings.TrimSpace(config), "\n")...)
	default:
		say(os.Stderr,
			"the plain --post-renderer hpafix would give other objects; add --dry-run to see the config that it needs.")
	}
	return err
}

func printLines(to *os.File, lines ...string) {
	for _, line := range lines {
		_, _ = fmt.Fprintln(to, report.Printable(line))
	}
}
