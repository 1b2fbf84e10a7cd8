package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
)

// CheckPostRender makes an upgrade's checks for the plain post-renderer, whose outcome was made without the cluster.
// It only reads. It returns the findings that stop Helm, or a Stop, or the error that kept it from checking.
func CheckPostRender(
	ctx context.Context, t Target, e *engine.Engine, offline *engine.Outcome, options config.Chosen,
) ([]*finding.Finding, error) {
	if t.Cluster.Storage == "" {
		return nil, errors.New("with this HELM_DRIVER, Helm's records are out of reach")
	}
	p := &Plan{Target: t, rules: adopt.Rules{Engine: e}, isReadOnly: true}
	var err error
	if p.history, err = p.openHistory(ctx); err != nil {
		return nil, err
	}
	newest := p.history.Newest()
	p.serverSide = t.Intent.IsServerSide(newest == nil || newest.IsServerSide)
	output := engine.File{Name: report.Stdin, Content: offline.Manifests()}
	if err := p.readCluster(ctx, output); err != nil {
		return nil, err
	}
	if p.Outcome, err = e.Inspect(p.rules.Info, output); err != nil {
		return nil, err
	}
	// Helm may hand its hooks over in a call of their own.
	isNoHook := func(o *manifest.Object) bool { return !scaling.IsHook(o) }
	if objects := p.Outcome.Objects(); len(objects) > 0 && !slices.ContainsFunc(objects, isNoHook) {
		return nil, nil
	}
	if err := p.findLostAdditions(options); err != nil || len(p.Losses) > 0 {
		return p.Losses, err
	}
	if p.planned, err = p.guard(ctx, p.Outcome, p.deployed.Release); err != nil {
		return nil, err
	}
	return nil, cmp.Or(p.checkAdmission(offline), p.checkAdopted())
}

// checkAdopted names the command that lets the workloads lose their replicas and keep their pods.
func (p *Plan) checkAdopted() error {
	command, falls := []string{"adopt", p.Name}, []string{}
	for _, d := range p.planned {
		if w := d.workload; d.needsAdoption {
			argument := w.Argument()
			if w.Namespace != p.Cluster.Namespace {
				argument = strings.Replace(argument, "/", "/"+w.Namespace+"/", 1)
			}
			command, falls = append(command, argument), append(falls, fmt.Sprintf("%s from %d pods", w, d.live.Count))
		}
	}
	if len(falls) == 0 {
		return nil
	}
	return stopf("without replicas, this would take %s to one. To keep the pods, run `%s`, and then Helm again",
		strings.Join(falls, " and "), p.Cluster.Shell.Hpafix(append(command, "-n", p.Cluster.Namespace, "--yes")...))
}

// checkAdmission finds a request of hpafix's for which the namespace would refuse the pods.
func (p *Plan) checkAdmission(offline *engine.Outcome) error {
	var input [][]byte
	for _, file := range offline.Files {
		input = append(input, file.Text)
	}
	charts, err := p.rules.Engine.Inspect(p.rules.Info, engine.File{Content: manifest.JoinTexts(input...)})
	if err != nil {
		return err
	}
	index := p.Outcome.Release.Index()
	for _, w := range p.Outcome.Release.Workloads {
		before := charts.Release.Workload(w.ID())
		if w.Outside || before == nil || compare.Same(before.Pod(), w.Pod()) {
			continue
		}
		if refusal := cmp.Or(w.NewRefusal(before), index.NewShortage(w, before)); refusal != "" {
			save := p.Cluster.Shell.Line("kubectl", "get", "limitranges,resourcequotas", "-n", w.Namespace, "-o",
				"yaml")
			return stopf("namespace %s would refuse the pods of %s: %s. Run `%s > limits.yaml`, and add %s",
				w.Namespace, w,
				refusal, save, finding.With.As("limits.yaml").For(p.Cluster.Shell))
		}
	}
	return nil
}
