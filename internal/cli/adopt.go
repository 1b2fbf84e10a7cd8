package cli

import (
	"bufio"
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
	connection  *cluster.Connection
	dryRun, yes bool
	backup      string
}

func adoptCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := &adoptJob{ruleFlags: declareRuleFlags(in, f)}
	f.BoolVar(&j.dryRun, "dry-run", false, "show the plan and write nothing")
	f.BoolVarP(&j.yes, "yes", "y", false, "do not ask; required without a terminal")
	f.StringVar(&j.backup, "backup", "", "save the original records to this `FILE`, numbered if it exists (default hpafix-adopt-RELEASE-TIME.json)")
	j.connection = declareConnection(f)
	return j.run
}

func (j *adoptJob) run() error {
	if len(j.in.args) == 0 {
		return errors.New("adopt needs the release's name: hpafix adopt RELEASE [FILE...]")
	}
	ctx, name := context.Background(), j.in.args[0]
	c, plan, err := j.plan(ctx, name, j.in.args[1:])
	if err != nil {
		return err
	}
	where := fmt.Sprintf("Release %s in namespace %s at %s", name, c.Namespace, c.Server)
	for _, err := range plan.Skipped {
		j.in.console.notice(err.Error())
	}
	if !plan.Autoscaled && len(j.in.args) == 1 {
		return j.print(where+": nothing to do, since no workload in it would lose its replicas.",
			"If the next upgrade turns autoscaling on, pass the coming render:",
			fmt.Sprintf("  helm template %[1]s CHART -n %[2]s -f VALUES > coming.yaml && hpafix adopt %[1]s coming.yaml -n %[2]s", name, c.Namespace))
	}
	if plan.Empty() {
		return j.print(where + ": nothing to do.")
	}
	if !j.dryRun && !j.yes && (!isTerminal(os.Stdin) || slices.Contains(j.in.args, stdinArg)) {
		return errors.New("there is no terminal to ask on: pass --yes, or --dry-run to see the plan")
	}
	backup := adopt.FreeName(cmp.Or(j.backup, backupName(name)))
	if err := j.print(describe(where, plan, backup)...); err != nil {
		return err
	}
	if j.dryRun {
		return j.print("Dry run: nothing was written.")
	}
	if !j.yes && !confirmed() {
		return errors.New("not confirmed, so nothing was changed")
	}
	if err := plan.Backup(backup); err != nil {
		return err
	}
	if err := plan.Apply(ctx); err != nil {
		return fmt.Errorf("%w; it is safe to run adopt again", err)
	}
	return j.print("Done. Make the next upgrade with --post-renderer hpafix and the same options.")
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
	c, err := cluster.Connect(connection)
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
	filter.Adopts = true
	var coming *engine.Outcome
	if len(comingFiles) > 0 {
		if coming, err = filter.Run(input); err != nil {
			return nil, nil, err
		}
	}
	plan, err := release.Plan(ctx, filter, coming)
	return c, plan, err
}

func backupName(release string) string {
	return fmt.Sprintf("hpafix-adopt-%s-%s.json", release, time.Now().UTC().Format("20060102T150405.000"))
}

func describe(where string, plan *adopt.Plan, backup string) []string {
	lines := []string{where + ":"}
	if len(plan.Revisions) > 0 {
		lines = append(lines, "  save the original records to "+backup)
	}
	for _, h := range plan.Handovers {
		lines = append(lines, fmt.Sprintf("  hand spec.replicas of %s %s (now %d) to the field manager %s",
			h.Workload.Kind, h.Workload.Name, h.Replicas, cluster.HandoverManager))
	}
	for _, revision := range plan.Revisions {
		for _, w := range revision.Workloads {
			lines = append(lines, fmt.Sprintf("  remove spec.replicas of %s %s from %s (%s)", w.Kind, w.Name, revision.Record, revision.Status))
		}
	}
	return append(lines, "No pod is touched.")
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

func confirmed() bool {
	fmt.Fprint(os.Stderr, "Go ahead? [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
