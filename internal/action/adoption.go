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

// An Adoption says how a plan that edits a running release is confirmed and saved.
type Adoption struct {
	DryRun, Yes bool
	// Backup names a file for the original records, or is "".
	Backup string
}

// A proposal is what the user is shown before anything is written.
type proposal struct {
	plans []*adopt.Plan
	// ending has the lines on what the plans mean for the pods.
	ending []string
	// needsConsent is set if the user must agree, on the terminal or by --yes.
	needsConsent bool
}

// endingFor words the effects of the apply that follows a plan. It calls the plan harmless only if no pod goes.
func endingFor(plan *adopt.Plan, effects []string) []string {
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

// carryOut shows a proposal, asks once if it must, and writes its plans.
func (a Adoption) carryOut(ctx context.Context, env Env, to io.Writer, p proposal) error {
	mustAsk := p.needsConsent && !a.Yes && !a.DryRun
	if mustAsk && !env.CanAsk {
		return p.cannotAsk()
	}
	var lines []string
	for _, plan := range p.plans {
		lines = append(lines, plan.Describe(a.freeBackup())...)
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
			if err := plan.Backup(a.freeBackup()); err != nil {
				return err
			}
		}
		if err := plan.Apply(ctx); err != nil {
			return fmt.Errorf("%w; it is safe to run this again", err)
		}
	}
	return nil
}

// cannotAsk gives the numbers of the pods that would go, since the plan is not shown.
func (p proposal) cannotAsk() error {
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

// freeBackup returns a name that no file has yet, or "" if there is to be no backup.
func (a Adoption) freeBackup() string {
	if a.Backup == "" {
		return ""
	}
	return adopt.FreeName(a.Backup)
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
