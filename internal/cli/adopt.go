package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/report"
)

// adoptJob is `hpafix adopt`.
type adoptJob struct {
	*ruleFlags
	connection         *cluster.Connection
	dryRun, yes        bool
	ifExists, noBackup bool
	backup             string
}

func adoptCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := &adoptJob{ruleFlags: declareRuleFlags(in, f)}
	f.BoolVar(&j.dryRun, "dry-run", false, "show the plan and write nothing")
	f.BoolVarP(&j.yes, "yes", "y", false, "do not ask; required without a terminal")
	f.StringVar(&j.backup, "backup", "",
		"save the original records to this `FILE`, numbered if it exists (default hpafix-adopt-RELEASE-TIME.json)")
	f.BoolVar(&j.noBackup, "no-backup", false, "do not save the records, which hold the release's Secrets")
	f.BoolVar(&j.ifExists, "if-exists", false, "succeed if the release is not installed yet")
	j.connection = declareConnection(f)
	return j.run
}

func (j *adoptJob) run() error {
	if len(j.in.args) == 0 {
		return errors.New("adopt needs the release's name: hpafix adopt RELEASE [FILE...]")
	}
	if j.noBackup && j.backup != "" {
		return errors.New("--backup and --no-backup exclude each other")
	}
	ctx, name := context.Background(), j.in.args[0]
	c, plan, err := j.plan(ctx, name, j.in.args[1:])
	if j.ifExists && errors.Is(err, cluster.ErrNotFound) {
		return j.print("Release " + name + " is not installed: nothing to do.")
	}
	if err != nil {
		return err
	}
	where := describeRelease(name, c)
	if !plan.Autoscaled && len(j.in.args) == 1 {
		return j.print(where+": nothing to do, since no workload in it would lose its replicas.",
			"If the next upgrade turns autoscaling on, pass the coming render:",
			fmt.Sprintf("  %s | %s",
				finding.Quote("helm", "template", name, "CHART", "-n", c.Namespace, "-f", "VALUES"),
				c.Shell.Hpafix("adopt", name, stdinArg, "-n", c.Namespace, "--yes")))
	}
	if plan.Empty() && plan.Flux != nil {
		return j.print(append([]string{where + ": nothing to do in the cluster. If the patches are not yet committed:"},
			plan.NextSteps()...)...)
	}
	if plan.Empty() {
		return j.print(where + ": nothing to do.")
	}
	a := adoption{
		dryRun: j.dryRun, yes: j.yes, canAsk: isTerminal(os.Stdin) && !slices.Contains(j.in.args, stdinArg),
		show: j.print,
		backup: cmp.Or(j.backup,
			fmt.Sprintf("hpafix-adopt-%s-%s.json", name, time.Now().UTC().Format("20060102T150405.000"))),
	}
	if j.noBackup {
		a.backup = ""
	}
	if err := a.carryOut(ctx, name, c, plan, []string{"That touches no pod."}); err != nil || j.dryRun {
		return err
	}
	return j.print("Done. " + strings.Join(plan.NextSteps(), " "))
}

func (j *adoptJob) plan(ctx context.Context, name string, comingFiles []string) (*cluster.Cluster, *adopt.Plan, error) {
	layers, err := j.read()
	if err != nil {
		return nil, nil, err
	}
	input, err := j.in.readInputs(comingFiles)
	if err != nil {
		return nil, nil, err
	}
	if len(comingFiles) > 0 && input.IsBlank() {
		return nil, nil, errors.New("the coming render is empty")
	}
	connection := withHelmVariables(*j.connection, layers)
	if err := connection.CheckDriver(); err != nil {
		return nil, nil, err
	}
	c, err := j.in.connect(connection)
	if err != nil {
		return nil, nil, err
	}
	release, err := adopt.Open(ctx, c, name)
	if err != nil {
		return nil, nil, err
	}
	options := layers.merged().Options
	options.Namespace = release.Base.Namespace
	filter, err := engine.New(options, finding.Shell)
	if err != nil {
		return nil, nil, err
	}
	around := engine.Surroundings{Adopts: true}
	var coming *engine.Outcome
	if len(comingFiles) > 0 {
		if coming, err = filter.Run(around, input); err != nil {
			return nil, nil, err
		}
	}
	plan, err := release.Plan(ctx, adopt.Filter{Engine: filter, Around: around}, coming)
	return c, plan, err
}

// print heeds --quiet, unless the user has a plan to read.
func (j *adoptJob) print(lines ...string) error {
	if j.in.console.quiet && j.yes && !j.dryRun {
		return nil
	}
	for i, line := range lines {
		lines[i] = report.Printable(line)
	}
	return write([]byte(strings.Join(lines, "\n") + "\n"))
}
