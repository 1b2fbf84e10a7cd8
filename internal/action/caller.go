package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/upgrade"
)

// A Caller is the real install or upgrade whose post-renderer hpafix is.
type Caller struct {
	Release    string
	Intent     helm.Intent
	Connection cluster.Connection
	// Err says why its arguments are not known.
	Err error
}

// checkTimeout is how long a post-renderer waits for the cluster, and for a login.
const checkTimeout = 10 * time.Second

// check returns an error if Helm must not go on. If it cannot find that out, it says so in the report.
func (c *Caller) check(
	ctx context.Context, env Env, options config.Chosen, outcome *engine.Outcome, r *Report,
) (isChecked bool, err error) {
	var losses []*finding.Finding
	if err = c.Err; err == nil {
		ctx, cancel := context.WithTimeoutCause(ctx, checkTimeout,
			errors.New("the cluster did not answer within ten seconds"))
		defer cancel()
		losses, err = interruptibly(ctx, func() ([]*finding.Finding, error) {
			return c.findLosses(ctx, env, options, outcome)
		})
	}
	switch {
	case len(losses) > 0:
		r.Result = new(r.Result.WithFindings(slices.Concat(r.Result.Findings, losses)))
		return true, FailOn("").check(*r, env.Host)
	case err == nil, errors.As(err, new(upgrade.Stop)):
		return true, err
	}
	r.Unchecked = fmt.Sprintf("did not check the running release: %s.", err)
	r.Result = new(r.Result.WithNotices(r.Unchecked))
	return false, nil
}

func (c *Caller) findLosses(
	ctx context.Context, env Env, options config.Chosen, outcome *engine.Outcome,
) ([]*finding.Finding, error) {
	e, err := engine.New(options.Options, env.Host)
	if err != nil {
		return nil, err
	}
	target := upgrade.Target{Name: c.Release, Intent: c.Intent, Notice: env.Notice}
	c.Connection.NamesContext = true
	if target.Cluster, err = env.connect(c.Connection); err != nil {
		return nil, err
	}
	return upgrade.CheckPostRender(ctx, target, e, outcome, options)
}
