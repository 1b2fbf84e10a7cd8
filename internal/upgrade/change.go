// Package upgrade checks what an install, upgrade or rollback would do to a running release, and makes sure that no
// pod is lost. Everything is checked and planned first. Only then does Helm run as the user asked.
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

// A Target is the release that a Helm command changes.
type Target struct {
	Name    string
	Cluster *cluster.Cluster
	Intent  helm.Intent
	// Notice prints a message unless the user passed --quiet. Warn always prints it.
	Notice, Warn func(string)
}

// A Change pairs the coming revision of a release with the running release.
type Change struct {
	Target
	// Outcome is the coming revision.
	Outcome *engine.Outcome

	release *adopt.Release
}

// openHistory returns the release's history. It is empty for an install, for a release that does not exist yet, and
// where hpafix cannot reach Helm's storage.
func (t Target) openHistory(ctx context.Context) (*adopt.History, error) {
	if t.Intent.Upgrade && t.Cluster.Storage != "" {
		if history, err := adopt.Open(ctx, t.Cluster, t.Name); !errors.Is(err, cluster.ErrNotFound) {
			return history, err
		}
	}
	return adopt.EmptyHistory(t.Cluster, t.Name), nil
}

// survey reads the cluster for a command whose manifests depend on it. A forbidden read is skipped with a notice. Any
// other failure stops the run, because a temporary error must not change the manifests.
func (t Target) survey(
	ctx context.Context, h *adopt.History, e *engine.Engine, render engine.File,
) (*adopt.Release, error) {
	release, err := h.Survey(ctx, e, render, t.Cluster.Namespace)
	if err != nil {
		return nil, err
	}
	for _, err := range release.ReadErrors {
		if !cluster.IsForbidden(err) {
			return nil, err
		}
		t.Notice(adopt.ReadErrorNotice(err))
	}
	return release, nil
}

// applyCommand describes what Helm has been asked to do. base is the revision that Helm compares with, or nil.
func (t Target) applyCommand(isServerSide bool, base *cluster.Record) apply.Command {
	command := apply.Command{
		Method:             t.method(isServerSide),
		ForceConflicts:     t.Intent.ForceConflicts,
		IsAtomic:           t.Intent.RollsBack,
		RecordsUnreachable: t.Intent.Upgrade && t.Cluster.Storage == "",
	}
	// A rollback applies a revision by the method that first applied it. The automatic rollback after a failed upgrade
	// also obeys that upgrade's flags.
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

// plan decides on every workload, and tries the plan's writes in a dry run. If the plan stops the command or a write is
// refused, it returns both the plan and the error.
func (c Change) plan(ctx context.Context, request adopt.Request) (*adopt.Plan, error) {
	plan, err := c.release.Plan(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := plan.Err(); err != nil {
		return plan, err
	}
	return plan, plan.DryRun(ctx)
}

// finish makes the plan's last edits once Helm has exited, even after a failure or an interrupt. If both Helm and the
// edits fail, it returns Helm's error and prints the other.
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
