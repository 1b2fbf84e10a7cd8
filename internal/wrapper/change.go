package wrapper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/remembered"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Change is an install or upgrade that has been judged, and has written nothing yet.
type Change struct {
	*Wrapper
	// Outcome is that of the dry run.
	Outcome *engine.Outcome
	// Adoption must be carried out before Act. It is nil if there is none.
	Adoption *adopt.Plan

	intent       helm.Intent
	cluster      *cluster.Cluster
	preview      *helm.Preview
	rendered     engine.File
	surroundings *manifest.Stream
	// unseenAutoscalers names a kind of autoscaler that the user may not list, or is "".
	unseenAutoscalers string
	history           *adopt.History
	// deployed is the revision that Helm compares with, or nil.
	deployed *scaling.Release
	// earlier is what that revision remembers, and record what the coming one will.
	earlier, record *remembered.Record
	reused          []string
	// planned is the guard's word on the dry run.
	planned []ruling
}

// Prepare renders the release and judges it. It writes nothing.
func (w *Wrapper) Prepare(ctx context.Context, to *cluster.Cluster, intent helm.Intent) (c *Change, err error) {
	c = &Change{Wrapper: w, intent: intent, cluster: to}
	if c.preview, err = w.Helm.Preview(ctx, w.Command); err != nil {
		return nil, err
	}
	w.Command = w.Command.Pin(c.preview.Chart.Metadata.Version).Named(c.preview.Name)
	w.around = engine.Surroundings{Namespace: to.Namespace, SparesPods: true, Adopts: true}
	if c.rendered, err = w.postRendered(c.preview.Rendered); err != nil {
		return nil, err
	}
	if c.history, err = c.openHistory(ctx); err != nil {
		return nil, err
	}
	if err := c.recallOptions(); err != nil {
		return nil, err
	}
	if err := c.readSurroundings(ctx); err != nil {
		return nil, err
	}
	if err := c.readDeployed(); err != nil {
		return nil, err
	}
	c.Outcome, err = w.repairWithToolkit(c.rendered, func(switches []string) ([]byte, error) {
		return c.renderSwitchedOn(ctx, switches)
	})
	if err != nil {
		return nil, err
	}
	c.record.Overridden = overridden(c.Outcome)
	return c, c.reportLosses()
}

// Name returns the release's name.
func (c *Change) Name() string { return c.preview.Name }

// openHistory returns one without records unless Helm will compare with a stored revision.
func (c *Change) openHistory(ctx context.Context) (*adopt.History, error) {
	if c.intent.Upgrade && c.cluster.Storage != "" {
		if history, err := adopt.Open(ctx, c.cluster, c.Name()); !errors.Is(err, cluster.ErrNotFound) {
			return history, err
		}
	}
	return adopt.Unrecorded(c.cluster), nil
}

// inspect returns nil for a history without records.
func (c *Change) inspect(history *adopt.History) (*scaling.Release, error) {
	if history.Base == nil {
		return nil, nil
	}
	return c.engine.Inspect(c.around, engine.File{Name: history.Base.String(), Content: []byte(history.Base.Manifest)})
}

// renderSwitchedOn states the dry run's values again, because any value on the
// command line makes an upgrade forget those of the last one.
func (c *Change) renderSwitchedOn(ctx context.Context, switches []string) ([]byte, error) {
	switches = switchedOff(c.preview, switches)
	if len(switches) == 0 {
		return nil, nil
	}
	values, err := json.Marshal(c.preview.Config)
	if err != nil {
		return nil, err
	}
	preview, err := c.Helm.Preview(ctx, switchedOn(c.Command.WithValues(values), switches))
	if err != nil {
		return nil, fmt.Errorf("cannot render the chart with %s, to take its requests", toolkitSwitch)
	}
	return preview.Rendered, nil
}

// Plan asks the guard about the dry run, and plans the adoption that it calls for.
func (c *Change) Plan(ctx context.Context) (err error) {
	if err := c.checkUnknownFields(ctx); err != nil {
		return err
	}
	if c.planned, err = c.guard(ctx, c.Outcome, c.deployed); err != nil {
		return err
	}
	// An autoscaled workload is adopted even if this apply spares it, for the upgrades and rollbacks that follow.
	var ids []resid.ResId
	owners := c.Outcome.Owners()
	for _, r := range c.planned {
		if r.live != nil && (r.need == adoption || owners[r.workload] != nil) {
			ids = append(ids, r.workload.ID())
		}
	}
	if len(ids) == 0 {
		return nil
	}
	plan, err := c.history.PlanFor(ctx, c.filter(), ids)
	if err == nil && !plan.Empty() {
		c.Adoption = plan
	}
	return err
}

func (c *Change) filter() adopt.Filter { return adopt.Filter{Engine: c.engine, Around: c.around} }
