package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
)

// doctorJob is `hpafix doctor`.
type doctorJob struct {
	*scope
	*gate
	view         *view
	readsRecords bool
}

func doctorCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := &doctorJob{view: declareView(f), gate: declareGate(in, f), scope: declareScope(in, f)}
	f.StringArrayVar(&j.options.Skip, "skip", nil, "do not run these `RULES`, separated by commas")
	f.StringArrayVar(&j.options.Only, "only", nil, "run only these `RULES`")
	f.BoolVar(&j.readsRecords, "helm-records", false,
		"also read Helm's records, which are Secrets, for what the next upgrade would undo")
	return j.run
}

func (j *doctorJob) run() error {
	layers, err := j.read()
	if err = cmp.Or(j.checkLevel(), j.view.check(), err); err != nil {
		return err
	}
	// The other options say how to change a release, and metric-order is about its manifests.
	options := layers.merged()
	e, err := engine.New(config.Options{
		Skip: append(options.Skip, "metric-order"), Only: options.Only, Autoscalers: options.Autoscalers,
	}, finding.Shell)
	if err != nil {
		return err
	}
	ctx := context.Background()
	c, snapshot, err := j.open(ctx, layers)
	if err != nil {
		return err
	}
	around := engine.Surroundings{
		Running: true, Version: snapshot.Version, MetricsAPIs: c.MetricsAPIs(ctx),
		Unseen: slices.Collect(maps.Keys(snapshot.Unseen)),
	}
	outcome, err := e.Run(around, &engine.Input{Streams: []*manifest.Stream{snapshot.Stream}})
	if err != nil {
		return err
	}
	if err := j.checkNames(outcome.Release); err != nil {
		return err
	}
	if j.readsRecords {
		if err := j.addRecords(ctx, c, e, outcome); err != nil {
			return fmt.Errorf("--helm-records: %w", err)
		}
	}
	outcome.Narrow(func(v engine.Verdict) bool { return j.selects(v.Autoscaler) })
	run, err := j.in.publish(outcome, true)
	if err != nil {
		return err
	}
	return cmp.Or(j.view.show(j.in, run), j.verdict(run))
}

// addRecords reads only the records of releases that have an autoscaler.
func (j *doctorJob) addRecords(
	ctx context.Context, c *cluster.Cluster, e *engine.Engine, outcome *engine.Outcome,
) error {
	if c.Storage == "" {
		return errors.New("HELM_DRIVER keeps the records outside the cluster")
	}
	const mark = "meta.helm.sh/release-name"
	wanted, found := map[string]bool{}, map[string]bool{"": true}
	for _, a := range outcome.Release.Autoscalers {
		wanted[a.Annotation(mark).Text()] = true
	}
	var manifests []engine.StoredManifest
	err := c.DeployedRecords(ctx, j.namespace(c), wanted, func(release string, r *cluster.Record) {
		found[release] = true
		if r.Damage != nil {
			outcome.Notices = append(outcome.Notices, r.Damage.Error())
			return
		}
		file := engine.File{Name: fmt.Sprintf("%s of release %s", r, release), Content: []byte(r.Manifest)}
		manifests = append(manifests, engine.StoredManifest{Namespace: r.Namespace, File: file})
	})
	for _, release := range slices.Sorted(maps.Keys(wanted)) {
		if !found[release] {
			outcome.Notices = append(outcome.Notices,
				"release "+release+" has no deployed record here; -A also finds those that Flux keeps elsewhere.")
		}
	}
	e.AddStored(outcome, manifests)
	return err
}
