package wrapper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// Intent is what Helm's command line asks for, as far as it concerns the pods.
type Intent struct {
	Upgrade, DryRun bool
	// Replace is --force or --force-replace.
	Replace bool
	// GenerateName is set if Helm makes the release's name up.
	GenerateName bool
}

// A Change is an install or upgrade that has been judged, and has written nothing yet.
type Change struct {
	*Wrapper
	// Outcome is that of the dry run.
	Outcome *engine.Outcome
	// Adoption must be carried out before Act. It is nil if there is none.
	Adoption *adopt.Plan

	intent       Intent
	cluster      *cluster.Cluster
	preview      *helm.Preview
	rendered     engine.File
	surroundings *manifest.Stream
	// release and deployed are nil for a first install.
	release  *adopt.History
	deployed *scaling.Release
	// running has every workload that is to have no count, and whether it exists.
	running map[resid.ResId]bool
}

// Prepare renders the release and judges it. It writes nothing.
func (w *Wrapper) Prepare(ctx context.Context, to *cluster.Cluster, intent Intent) (c *Change, err error) {
	c = &Change{Wrapper: w, intent: intent, cluster: to}
	if c.preview, err = w.Helm.Preview(ctx, w.Command); err != nil {
		return nil, err
	}
	w.Command = w.Command.Pin(c.preview.Chart.Metadata.Version)
	if intent.GenerateName {
		w.Command = w.Command.Named(c.preview.Name)
	}
	to.Namespace = c.preview.Namespace
	w.around = engine.Surroundings{Namespace: c.preview.Namespace, SparesPods: true, Adopts: true}
	if c.rendered, err = w.postRendered(c.preview.Rendered); err != nil {
		return nil, err
	}
	if err := c.readSurroundings(ctx, c.rendered); err != nil {
		return nil, err
	}
	if intent.Upgrade {
		if err := c.readHistory(ctx); err != nil {
			return nil, err
		}
	}
	c.Outcome, err = w.repairWithToolkit(c.rendered, func(switches []string) ([]byte, error) {
		return c.renderSwitchedOn(ctx, switches)
	})
	return c, err
}

// Name returns the release's name.
func (c *Change) Name() string { return c.preview.Name }

// renderSwitchedOn states the dry run's values again, because any value on the
// command line makes an upgrade forget those of the last one.
func (c *Change) renderSwitchedOn(ctx context.Context, switches []string) ([]byte, error) {
	switches = switchedOff(c.preview, switches)
	if len(switches) == 0 {
		return nil, nil
	}
	preview, err := c.Helm.Preview(ctx, c.Command.WithValues(append([]byte{}, c.preview.Config...)),
		setTrue(switches)...)
	if err != nil {
		return nil, fmt.Errorf("cannot render the chart with %s, to take its requests: %s", toolkitSwitch, err.Error())
	}
	return preview.Rendered, nil
}

// Plan finds out which workloads are running, and what adoption they need.
func (c *Change) Plan(ctx context.Context) (err error) {
	c.running = map[resid.ResId]bool{}
	var atRisk []string
	for w := range c.Outcome.Owners() {
		replicas, err := c.cluster.Replicas(ctx, w.ID())
		if err != nil {
			return err
		}
		c.running[w.ID()] = replicas != nil
		if replicas != nil && c.intent.Upgrade {
			atRisk = append(atRisk, w.String())
		}
	}
	slices.Sort(atRisk)
	switch {
	case len(atRisk) == 0:
		return nil
	case c.intent.Replace:
		return fmt.Errorf("--force and --force-replace would reset %s, which states no replicas, to one pod; "+
			"leave the flag out, or use --skip replicas", atRisk[0])
	case c.cluster.Storage == "":
		return fmt.Errorf("with this HELM_DRIVER, hpafix cannot keep %s from falling to one pod; "+
			"use --skip replicas, or the plain post-renderer", atRisk[0])
	case c.release == nil:
		return nil
	}
	plan, err := c.release.PlanFor(ctx, adopt.Filter{Engine: c.Engine, Around: c.around},
		slices.Collect(maps.Keys(c.running)))
	if err == nil && !plan.Empty() {
		c.Adoption = plan
	}
	return err
}

// Act runs Helm as the user asked. A workload that is new is given a count to
// start with, so that --wait waits for it, and is adopted as soon as Helm exits.
func (c *Change) Act(ctx context.Context) error {
	var started []resid.ResId
	call := c.Command.Call()
	call.Filter = func(rendered []byte) ([]byte, error) {
		outcome, starts, err := c.repairAndStart(rendered)
		if err != nil {
			return nil, err
		}
		started = append(started, starts...)
		return outcome.Manifests(), nil
	}
	err := c.Helm.Run(ctx, call)
	if len(started) == 0 || c.intent.DryRun || c.cluster.Storage == "" {
		return err
	}
	// This is due also after a failure or an interrupt.
	if adoptErr := c.adoptStarted(context.WithoutCancel(ctx), started); adoptErr != nil {
		adoptErr = fmt.Errorf("the new workloads are not adopted: %w; run `helm hpafix adopt %s` before an upgrade "+
			"with the plain post-renderer", adoptErr, c.Name())
		if err == nil {
			return adoptErr
		}
		c.Notice(adoptErr.Error())
	}
	return err
}

// repairAndStart works on Helm's real render, whose random values differ from the dry run's.
func (c *Change) repairAndStart(rendered []byte) (outcome *engine.Outcome, started []resid.ResId, err error) {
	file, err := c.postRendered(rendered)
	if err != nil {
		return nil, nil, err
	}
	if outcome, err = c.Engine.Repair(c.around, file); err != nil {
		return nil, nil, err
	}
	if stopping := outcome.Stopping(); len(stopping) > 0 {
		return nil, nil, errors.New(stopping[0].Message(finding.Shell))
	}
	var edits []manifest.Edit
	for w, a := range outcome.Owners() {
		running, planned := c.running[w.ID()]
		if !planned && c.deployed != nil && c.deployed.Workload(w.ID()) != nil {
			return nil, nil,
				fmt.Errorf("the chart has changed since the dry run, and %s would lose its count; run this again", w)
		}
		if !running && !w.IsHook() {
			edits, started = append(edits, w.Replicas().Set(startingCount(w, a))), append(started, w.ID())
		}
	}
	return outcome, started, outcome.Amend(edits...)
}

func startingCount(w *scaling.Workload, a *scaling.Autoscaler) int64 {
	charts, _ := w.Unedited().Get("spec", "replicas").Int()
	least, most := a.Bounds()
	return max(min(max(least.Count, charts), most.Count), 1)
}

func (c *Change) adoptStarted(ctx context.Context, started []resid.ResId) error {
	release, err := adopt.Open(ctx, c.cluster, c.Name())
	if errors.Is(err, cluster.ErrNotFound) { // Helm has taken a failed install back
		return nil
	} else if err != nil {
		return err
	}
	plan, err := release.PlanFor(ctx, adopt.Filter{Engine: c.Engine, Around: c.around}, started)
	if err != nil {
		return err
	}
	return plan.Apply(ctx)
}
