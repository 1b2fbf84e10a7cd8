// Package upgrade checks what an install, upgrade or rollback would do to a running release, and sees to it that no
// pod is lost. All is checked and planned first. Only then does Helm run as the user asked.
package upgrade

import (
	"context"
	"errors"
	"fmt"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/helm"
)

// A Target is the release that a command of Helm's changes.
type Target struct {
	Name    string
	Cluster *cluster.Cluster
	Intent  helm.Intent
	// Notice tells the user one thing, unless they have asked for quiet. Warn tells them even then.
	Notice, Warn func(string)
}

// A Change is the coming revision of a release, beside the release as it runs.
type Change struct {
	Target
	// Outcome is the coming revision.
	Outcome *engine.Outcome

	release *adopt.Release
}

// openHistory returns one without records unless Helm will compare with a stored revision.
func (t Target) openHistory(ctx context.Context) (*adopt.History, error) {
	if t.Intent.Upgrade && t.Cluster.Storage != "" {
		if history, err := adopt.Open(ctx, t.Cluster, t.Name); !errors.Is(err, cluster.ErrNotFound) {
			return history, err
		}
	}
	return adopt.Unrecorded(t.Cluster, t.Name), nil
}

// survey reads the cluster for a command whose objects depend on it. It goes without what the user may not read. Any
// other failure stops the run, since the objects must not depend on a passing failure.
func (t Target) survey(
	ctx context.Context, h *adopt.History, e *engine.Engine, render engine.File,
) (*adopt.Release, error) {
	release, err := h.Survey(ctx, e, render, t.Cluster.Namespace)
	if err != nil {
		return nil, err
	}
	for _, err := range release.Unread {
		if !cluster.IsForbidden(err) {
			return nil, err
		}
		t.Notice(adopt.UnreadNotice(err))
	}
	return release, nil
}

// command returns what Helm has been asked to do. base is the revision that it compares with, or nil.
func (t Target) command(isServerSide bool, base *cluster.Record) apply.Command {
	command := apply.Command{
		Method: t.method(isServerSide), ForceConflicts: t.Intent.ForceConflicts, IsAtomic: t.Intent.RollsBack,
		RecordsUnreachable: t.Intent.Upgrade && t.Cluster.Storage == "",
	}
	// A rollback applies a revision as it was applied before. Helm's own rollback also takes the upgrade's flags.
	switch {
	case base == nil:
	case command.IsAtomic:
		command.RollbackMethod = t.method(t.Intent.IsServerSide(base.IsServerSide))
	case base.IsServerSide && t.Intent.KnowsServerSide:
		command.RollbackMethod = apply.ServerSide
	}
	return command
}

func (t Target) method(isServerSide bool) apply.Method {
	switch {
	case t.Intent.Replace:
		return apply.Replace
	case isServerSide:
		return apply.ServerSide
	}
	return apply.ClientSide
}

// plan decides on every workload, and has the cluster try the writes. It returns the plan also beside a stop.
func (c Change) plan(ctx context.Context, request adopt.Request) (*adopt.Plan, error) {
	plan, err := c.release.Plan(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := plan.Err(); err != nil {
		return plan, err
	}
	return plan, plan.Try(ctx)
}

// finish follows Helm's run, also after a failure or an interrupt, and returns Helm's error before its own.
func (c Change) finish(ctx context.Context, plan *adopt.Plan, helmErr error) error {
	if c.Intent.DryRun || c.Cluster.Storage == "" {
		return helmErr
	}
	messages, err := plan.Finish(context.WithoutCancel(ctx), helmErr != nil)
	for _, sentence := range messages {
		c.Warn(sentence)
	}
	if helmErr == nil {
		return err
	}
	if err != nil {
		c.Warn(fmt.Sprint(err))
	}
	return helmErr
}
