package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/scaling"
)

// An adoption shows a plan, asks, and carries it out.
type adoption struct {
	dryRun, yes, canAsk bool
	// backup is "" for none.
	backup string
	show   func(lines ...string) error
}

func describeRelease(name string, c *cluster.Cluster) string {
	return fmt.Sprintf("Release %s in namespace %s at %s", name, c.Namespace, c.Server)
}

// carryOut ends the plan with some lines on what it means for the pods.
func (a adoption) carryOut(
	ctx context.Context, release string, c *cluster.Cluster, plan *adopt.Plan, ending []string,
) error {
	if !a.dryRun && !a.yes && !a.canAsk {
		return errors.New(
			"the release must be adopted, and there is no terminal to ask on: pass --yes, or --dry-run to see the plan")
	}
	if a.backup != "" {
		a.backup = adopt.FreeName(a.backup)
	}
	if err := a.show(append(a.describe(release, c, plan), ending...)...); err != nil {
		return err
	}
	if a.dryRun {
		return a.show("Dry run: nothing was written.")
	}
	if !a.yes && !confirmed(ctx) {
		return errors.New("not confirmed, so nothing was changed")
	}
	if a.backup != "" {
		if err := plan.Backup(a.backup); err != nil {
			return err
		}
	}
	if err := plan.Apply(ctx); err != nil {
		return fmt.Errorf("%w; it is safe to run this again", err)
	}
	return nil
}

func (a adoption) describe(release string, c *cluster.Cluster, plan *adopt.Plan) []string {
	lines := []string{describeRelease(release, c) + ":"}
	if len(plan.Revisions) > 0 && a.backup != "" {
		lines = append(lines, "  save the original records to "+a.backup)
	}
	for _, h := range plan.Handovers {
		lines = append(lines, fmt.Sprintf("  hand spec.replicas of %s %s (now %d) to the field manager %s",
			h.Workload.Kind, h.Workload.Name, h.Replicas, scaling.HandoverManager))
	}
	for _, revision := range plan.Revisions {
		for _, w := range revision.Workloads {
			lines = append(lines, fmt.Sprintf("  remove spec.replicas of %s %s from %s (%s)", w.Kind, w.Name,
				revision.Record, revision.Status))
		}
		for _, count := range revision.Stranded {
			w := count.Workload
			scale := c.Shell.Line("kubectl", "scale",
				strings.ToLower(strings.TrimSuffix(w.Kind+"."+w.Group, "."))+"/"+w.Name,
				"-n", w.Namespace, fmt.Sprint("--replicas=", count.Replicas))
			lines = append(lines,
				fmt.Sprintf("    no autoscaler works in that revision, so after a rollback to it run `%s`", scale))
		}
	}
	if plan.Flux != nil && len(plan.Revisions) > 0 {
		lines = append(lines, "  Flux then forgets the release's history, so its next upgrade cannot be rolled back")
	}
	for _, err := range plan.Skipped {
		lines = append(lines, "  "+err.Error())
	}
	return lines
}

func confirmed(ctx context.Context) bool {
	fmt.Fprint(os.Stderr, "Go ahead? [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return false
	case word := <-answer:
		return slices.Contains([]string{"y", "yes"}, word)
	}
}
