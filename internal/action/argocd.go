package action

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hpafix/hpafix/internal/argocd"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/render"
)

// ArgoCD renders and repairs the application in the working directory, as a config management plugin.
type ArgoCD struct{}

// Run implements Action.
func (ArgoCD) Run(ctx context.Context, env Env) (r Report, _ error) {
	dir, err := os.Getwd()
	if err != nil {
		return r, err
	}
	application, err := argocd.Read(dir, env.Getenv)
	if err != nil {
		return r, err
	}
	e, err := engine.New(application.Options, env.Host)
	if err != nil {
		return r, err
	}
	h, err := env.helm(ctx)
	if err != nil {
		return r, err
	}
	if err := buildDependencies(ctx, env, h, application); err != nil {
		return r, err
	}
	if err := application.CheckSchemas(); err != nil {
		return r, err
	}
	release, err := render.Chart{Helm: h, Command: application.Template}.Render(ctx)
	if err != nil {
		return r, err
	}
	outcome, err := release.Repair(e, engine.ClusterInfo{})
	if err != nil {
		return r, err
	}
	r = Report{Result: &outcome.Report, Log: outcome.Findings}
	if err := FailOn("").check(r, env.Host); err != nil {
		return r, err
	}
	r.Output = [][]byte{outcome.Manifests()}
	return r, nil
}

// buildDependencies fetches the chart's dependencies. It keeps Helm's repositories in a scratch folder, because all
// applications share one sidecar.
func buildDependencies(ctx context.Context, env Env, h *helm.Helm, application argocd.Application) error {
	if len(application.Dependencies) == 0 {
		return nil
	}
	scratch, err := env.Scratch()
	if err != nil {
		return err
	}
	run := func(args ...string) error {
		_, err := h.Output(ctx, helm.Call{Args: append(args,
			"--repository-config="+filepath.Join(scratch, "repositories.yaml"), "--repository-cache="+scratch)})
		return err
	}
	for i, d := range application.Dependencies {
		if strings.HasPrefix(d.Repository, "http://") || strings.HasPrefix(d.Repository, "https://") {
			if err := run("repo", "add", fmt.Sprint("r", i), d.Repository); err != nil {
				return err
			}
		}
	}
	return run("dependency", "build")
}
