package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/upgrade"
)

// A Caller is the Helm process that runs hpafix as its post-renderer.
type Caller struct {
	// Line is Helm's command line, and Intent is what that line asks for.
	Line       helm.CommandLine
	Intent     helm.Intent
	Connection cluster.Connection
	// IsInScript is set if Helm runs hpafix through a script.
	IsInScript bool
	// Err says why Helm's arguments could not be read, or is nil.
	Err error
}

// MayApply reports whether Helm may apply the output to a running release. It is true if Helm's arguments are unknown.
func (c *Caller) MayApply() bool {
	switch {
	case c.Err != nil:
		return true
	case c.Intent.DryRun:
		return false
	case c.Line.Verb == "install":
		// Without a name, Helm generates one, so the release cannot be running.
		return len(c.Line.Positional()) > 1
	}
	return c.Line.Verb == "upgrade"
}

// checkTimeout is how long a post-renderer waits for the cluster, and for a login.
const checkTimeout = time.Minute

// check compares the output with the running release, and returns an error if Helm must stop. It adds a notice to the
// report for each check that it could not make.
func (c *Caller) check(
	ctx context.Context, env Env, options config.Chosen, outcome *engine.Outcome, r *Report,
) (isChecked bool, _ error) {
	if err := c.whyUncheckable(); err != nil {
		r.addUnchecked(didNotCheck(err))
		return false, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, checkTimeout, errors.New("the cluster did not answer within a minute"))
	defer cancel()
	found, err := interruptibly(ctx, func() (releaseCheck, error) {
		return c.checkRelease(ctx, env, options, outcome)
	})
	r.addUnchecked(found.unread...)
	switch {
	case len(found.losses) > 0:
		r.Result = new(r.Result.WithFindings(slices.Concat(r.Result.Findings, found.losses)))
		return true, FailOn("").check(*r, env.Host)
	case err == nil, errors.As(err, new(adopt.StopError)):
		return true, err
	case c.Intent.Upgrade && len(droppedReplicas(outcome)) > 0:
		return false, fmt.Errorf("cannot check the running release: %w. Without replicas, this upgrade may reset "+
			"%s to one pod. Run it again; or, if the release is new or adopted, skip the check with %s", err,
			namesOrCount(droppedReplicas(outcome)), finding.Offline.For(env.Host))
	}
	r.addUnchecked(didNotCheck(err))
	return false, nil
}

func didNotCheck(cause error) string {
	return fmt.Sprintf("did not check the running release: %s.", cause)
}

// whyUncheckable returns a reason why the check cannot be made however often it is tried, or nil.
func (c *Caller) whyUncheckable() error {
	if c.Err != nil {
		return c.Err
	}
	if c.Connection.CheckDriver() != nil {
		return errors.New("with this HELM_DRIVER, Helm's records are out of reach")
	}
	return nil
}

// A releaseCheck is what the post-renderer has found in the cluster.
type releaseCheck struct {
	// losses are the findings that stop Helm.
	losses []*finding.Finding
	// unread has a sentence for each optional read that failed.
	unread []string
}

func (c *Caller) checkRelease(
	ctx context.Context, env Env, options config.Chosen, outcome *engine.Outcome,
) (found releaseCheck, _ error) {
	// Helm has accepted the arguments, so a third can only be the value of a flag that hpafix does not know.
	arguments := c.Line.Positional()
	if len(arguments) != 2 {
		return found, errors.New("hpafix cannot tell the release's name among Helm's arguments; " +
			"write each flag as --flag=value")
	}
	e, err := engine.New(options.Options, env.Host)
	if err != nil {
		return found, err
	}
	connection := c.Connection
	connection.NamesContext = true
	connection.RequestTimeout = checkTimeout
	target := upgrade.Target{Name: arguments[0], Intent: c.Intent}
	target.Notice = func(sentence string) { found.unread = append(found.unread, sentence) }
	if target.Cluster, err = env.connect(connection); err != nil {
		return found, err
	}
	run := upgrade.PostRender{Engine: e, Options: options, Offline: outcome, IsInScript: c.IsInScript}
	found.losses, err = run.Check(ctx, target)
	return found, err
}

// addUnchecked adds notices that must reach the user, though Helm hides a post-renderer's standard error.
func (r *Report) addUnchecked(notices ...string) {
	r.Unchecked = append(r.Unchecked, notices...)
	r.Result = new(r.Result.WithNotices(notices...))
}
