package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/flux/repository"
	"github.com/hpafix/hpafix/internal/flux/store"
)

// TakeOver says how `hpafix flux` may know that a new drop of replicas costs no pod.
type TakeOver struct {
	// Clusters has a connection for each path, or none.
	Clusters []cluster.Connection
	Adoption Adoption
	// Adopted is the user's word that the releases are new or adopted.
	Adopted bool
	// Command is the one that runs, for the user to repeat with more flags.
	Command string
}

// A takeOverPlan is what the running releases need before any file is written.
type takeOverPlan struct {
	Adoption
	plans []*adopt.Plan
	// failure is set if some releases keep their patches.
	failure error
}

func (p *takeOverPlan) apply(ctx context.Context, env Env) error {
	if len(p.plans) == 0 {
		return nil
	}
	ending := []string{"That touches no pod. Commit the patches afterwards."}
	return p.carryOut(ctx, env, env.Err, proposal{plans: p.plans, ending: ending, needsConsent: true})
}

const needsServerSide = "it is applied client-side, where dropping replicas resets the count; " +
	"set spec.upgrade.serverSideApply: enabled, and run this again"

var errNotKnown = errors.New("hpafix does not know whether it is running")

// planTakeOver makes each change that would newly drop a count keep its patches, unless the drop is known to be safe.
// update is nil without --path.
func (a Flux) planTakeOver(
	ctx context.Context, run *fluxRun, s store.Store, changes []*store.Change,
) (*takeOverPlan, error) {
	p := &takeOverPlan{Adoption: a.Adoption}
	env := run.env
	clusters, err := a.confirmClusters(ctx, env, run.builds)
	if err != nil {
		return nil, err
	}
	plans := map[*store.Change]*adopt.Plan{}
	var held []*store.Change
	var unknown []repository.Release
	for _, change := range changes {
		if len(change.NewDrops) == 0 {
			continue
		}
		r := change.Release
		plans[change], err = a.planRelease(ctx, run, change, s, clusters)
		if errors.Is(err, errNotKnown) {
			unknown = append(unknown, r)
		}
		if err != nil {
			held = append(held, change)
			env.Warn(fmt.Sprintf("%s: its patches would drop replicas, but %s.", r.Origin(), err))
		}
	}
	for _, change := range changes {
		if slices.ContainsFunc(held, change.SharesPatchesWith) {
			change.Keep()
		} else if plans[change] != nil && !plans[change].Empty() {
			p.plans = append(p.plans, plans[change])
		}
	}
	if len(held) > 0 {
		p.failure = FindingsError{Message: fmt.Sprintf("%d of the HelmReleases keep the patches that they have",
			len(held)) +
			a.wayOn(env, unknown)}
	}
	return p, nil
}

// wayOn says how to let releases through that may be running.
func (a Flux) wayOn(env Env, releases []repository.Release) string {
	if len(releases) == 0 {
		return ""
	}
	hasOldFlux := slices.ContainsFunc(releases, func(r repository.Release) bool {
		return r.Build.HasOldFlux()
	})
	var adoptions []string
	for _, r := range releases {
		if len(a.Source.Paths) == 0 || r.IsRemote() {
			adoptions = append(adoptions, "`"+adoptCommand(r, env.Host)+"`")
		}
	}
	text := fmt.Sprintf(". To adopt those that run, run `%s%s`", a.Command,
		strings.Repeat(" --kube-context CONTEXT", len(a.Source.Paths)))
	if len(adoptions) > 0 {
		text = ". To adopt those that run, run " + strings.Join(adoptions, " and ") + " against their clusters"
		if !hasOldFlux {
			text += ", and set spec.upgrade.serverSideApply: enabled on each"
		}
	}
	if hasOldFlux {
		text += ". " + oldFluxSteps
	}
	return text + fmt.Sprintf(". If they are new or adopted, run `%s --adopted`", a.Command)
}

const oldFluxSteps = "This Flux needs each release suspended before it is adopted, and resumed only once its patches " +
	"are in the cluster"

// planRelease returns why a release must keep its count, or else its adoption, which is nil if it needs none.
func (a Flux) planRelease(
	ctx context.Context, run *fluxRun, change *store.Change, s store.Store, clusters map[string]cluster.Connection,
) (*adopt.Plan, error) {
	r := change.Release
	env := run.env
	if folders, ok := s.(*store.Folders); ok {
		if other := folders.AlsoApplies(ctx, run.builds, r.Kustomization); other != "" {
			return nil, fmt.Errorf("a Kustomization in %s applies the same folder; pass --path %[1]s too", other)
		}
	}
	switch {
	case len(clusters) > 0 && !r.IsRemote():
		return a.planAdoption(ctx, env, change, clusters[r.Build.Cluster])
	case !a.Adopted:
		return nil, errNotKnown
	case r.Build.HasOldFlux():
		env.Notice(fmt.Sprintf("%s: its patches drop replicas. %s.", r.Origin(), oldFluxSteps))
	case !r.UpgradesServerSide(r.InstallsServerSide(true)):
		return nil, errors.New(needsServerSide)
	}
	return nil, nil
}

func (a Flux) planAdoption(
	ctx context.Context, env Env, change *store.Change, connection cluster.Connection,
) (*adopt.Plan, error) {
	r := change.Release
	name, namespace := r.HelmStorage()
	if name == "" || namespace == "" {
		return nil, errors.New("its name or namespace is an unknown variable; pass what sets it in --with FILE")
	}
	connection.Namespace = namespace
	c, err := env.connect(connection)
	if err != nil {
		return nil, err
	}
	h, err := adopt.Open(ctx, c, name)
	if errors.Is(err, cluster.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	e, err := engine.New(a.Options.Options, env.Host)
	if err != nil {
		return nil, err
	}
	rules := adopt.Rules{Engine: e, Info: engine.ClusterInfo{Namespace: h.Base.Namespace, Adopts: true}}
	plan, err := h.PlanAdoption(ctx, rules, adopt.NextUpgrade{Coming: change.Outcome, ByFlux: true})
	switch {
	case err != nil:
		return nil, err
	case plan.Flux == nil: // it has yet to take the release over from Helm
	case plan.Flux.CanApplyServerSide && !r.UpgradesServerSide(h.Base.IsServerSide):
		return nil, errors.New(needsServerSide)
	case !plan.Flux.CanApplyServerSide:
		env.Notice(strings.Join(plan.NextSteps(), " "))
	case plan.Flux.CorrectsDrift && !plan.Flux.Suspended:
		env.Warn(fmt.Sprintf("%s: drift detection undoes the adoption at its next interval; commit before then, "+
			"or suspend the release.", r.Origin()))
	}
	return plan, plan.Try(ctx)
}

// confirmClusters returns the connections by the folder of their cluster. It fails unless each cluster applies that.
func (a Flux) confirmClusters(
	ctx context.Context, env Env, all []*repository.Build,
) (map[string]cluster.Connection, error) {
	if len(a.Clusters) == 0 {
		return nil, nil
	}
	confirmed := map[string]cluster.Connection{}
	builds := slices.DeleteFunc(slices.Clone(all), func(b *repository.Build) bool { return b.IsRemote })
	for i, connection := range a.Clusters {
		b := builds[i]
		c, err := env.connect(connection)
		if err = cmp.Or(err, connection.CheckDriver()); err != nil {
			return nil, err
		}
		folders, err := c.FluxFolders(ctx)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(folders, func(f cluster.FluxFolder) bool {
			own := b.OwnSource()
			isElsewhere := own != nil && f.URL != "" && !repository.SameRepository(f.URL, own.Get("spec", "url").Str())
			return path.Clean("/"+f.Path) == path.Clean("/"+b.Cluster) && !isElsewhere
		}) {
			return nil,
				fmt.Errorf("no Kustomization in the context %s applies %s of this repository, so it is another "+
					"cluster; give one --kube-context for each --path, in order", connection.Context, b.Cluster)
		}
		confirmed[b.Cluster] = connection
	}
	return confirmed, nil
}
