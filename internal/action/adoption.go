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
)

// An Adoption holds the flags that say how edits to a running release are confirmed and backed up.
type Adoption struct {
	DryRun, Yes bool
	// Backup names a file for the original records, or is "".
	Backup string
}

// A proposal is what the user is shown before anything is written.
type proposal struct {
	plans []*adopt.Plan
	// ending is printed after the plans, and says what they mean for the pods.
	ending []string
	// needsConsent is set if the user must agree, on the terminal or by --yes.
	needsConsent bool
}

// describeEffects returns the lines that say what the apply after a plan does to the pods.
func describeEffects(plan *adopt.Plan, effects []string) []string {
	var heading string
	switch {
	case len(effects) == 0 && plan.Empty():
		return []string{"  No pod is touched."}
	case len(effects) == 0:
		return []string{"No pod is touched, by this or by the apply that follows."}
	case plan.Empty():
		return indented(effects)
	case plan.LowersPods():
		heading = "The apply that follows takes pods away:"
	default:
		heading = "That touches no pod. In the apply that follows:"
	}
	return slices.Insert(indented(effects), 0, heading)
}

func indented(lines []string) (all []string) {
	for _, line := range lines {
		all = append(all, "  "+line)
	}
	return all
}

// confirmAndApply shows a proposal, asks for the user's consent if it needs that, and applies its plans.
func (a Adoption) confirmAndApply(ctx context.Context, env Env, to io.Writer, p proposal) error {
	skipsQuestion := a.Yes || a.DryRun
	mustAsk := p.needsConsent && !skipsQuestion
	if mustAsk && !env.CanAsk {
		return p.noTerminalError()
	}
	var lines []string
	for _, plan := range p.plans {
		lines = append(lines, plan.Describe(a.backupName())...)
	}
	if err := PrintLines(to, append(lines, p.ending...)...); err != nil {
		return err
	}
	if a.DryRun {
		return PrintLines(to, "Dry run: nothing was written.")
	}
	if mustAsk && !confirmed(ctx, env) {
		return errors.New("not confirmed, so nothing was changed")
	}
	for _, plan := range p.plans {
		if a.Backup != "" {
			if err := plan.Backup(a.backupName()); err != nil {
				return err
			}
		}
		if err := plan.Apply(ctx); err != nil {
			return fmt.Errorf("%w; it is safe to run this again", err)
		}
	}
	return nil
}

// noTerminalError says that the user cannot be asked. It includes the pods that would be removed, because the plan is
// not shown.
func (p proposal) noTerminalError() error {
	const advice = "no terminal to ask on: pass --yes, or --dry-run to see the plan"
	var questions []string
	for _, plan := range p.plans {
		questions = append(questions, plan.Questions()...)
	}
	if len(questions) > 0 {
		return fmt.Errorf("%s That needs your consent, and there is %s", strings.Join(questions, " "), advice)
	}
	return errors.New("the release must be adopted, and there is " + advice)
}

// backupName returns a name that no file has yet, or "" if there is to be no backup.
func (a Adoption) backupName() string {
	if a.Backup == "" {
		return ""
	}
	return adopt.UnusedFileName(a.Backup)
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
