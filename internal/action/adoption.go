package action

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/upgrade"
)

// An Adoption says how a plan that edits a running release is confirmed and saved.
type Adoption struct {
	DryRun, Yes bool
	// Backup names a file for the original records, or is "".
	Backup string
}

// prepare writes what must be written before Helm runs. It asks only if that adopts a workload.
func (a Adoption) prepare(ctx context.Context, env Env, plan *upgrade.Plan) error {
	a.DryRun = plan.Intent.DryRun
	if plan.Records.Adopts() {
		ending := []string{"No pod is touched, by this or by the apply that follows."}
		for _, effect := range plan.Effects() {
			ending = append(ending, "  "+effect)
			ending[0] = "That touches no pod. In the apply that follows:"
		}
		return a.carryOut(ctx, env, env.Err, ending, plan.Records)
	}
	for _, surprise := range plan.Surprises() {
		env.Warn(surprise)
	}
	if plan.Records.Empty() {
		return nil
	}
	to := env.Err
	if env.Quiet {
		to = io.Discard
	}
	a.Yes = true
	return a.carryOut(ctx, env, to, []string{"That touches no pod, and keeps rollbacks safe."}, plan.Records)
}

// carryOut shows some plans, with some lines on what they mean for the pods, asks once, and applies them.
func (a Adoption) carryOut(ctx context.Context, env Env, to io.Writer, ending []string, plans ...*adopt.Plan) error {
	if !a.DryRun && !a.Yes && !env.CanAsk {
		return errors.New(
			"the release must be adopted, and there is no terminal to ask on: pass --yes, or --dry-run to see the plan")
	}
	backup := func() string {
		if a.Backup == "" {
			return ""
		}
		return adopt.FreeName(a.Backup)
	}
	var lines []string
	for _, plan := range plans {
		lines = append(lines, plan.Describe(backup())...)
	}
	if err := PrintLines(to, append(lines, ending...)...); err != nil {
		return err
	}
	if a.DryRun {
		return PrintLines(to, "Dry run: nothing was written.")
	}
	if !a.Yes && !confirmed(ctx, env) {
		return errors.New("not confirmed, so nothing was changed")
	}
	for _, plan := range plans {
		if a.Backup != "" {
			if err := plan.Backup(backup()); err != nil {
				return err
			}
		}
		if err := plan.Apply(ctx); err != nil {
			return fmt.Errorf("%w; it is safe to run this again", err)
		}
	}
	return nil
}

func confirmed(ctx context.Context, env Env) bool {
	_, _ = io.WriteString(env.Err, "Go ahead? [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(env.In).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return false
	case word := <-answer:
		return slices.Contains([]string{"y", "yes"}, word)
	}
}
