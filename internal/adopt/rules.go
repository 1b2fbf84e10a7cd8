package adopt

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// Rules are the engine and what it knows of the cluster, as the coming upgrade will use them.
type Rules struct {
	Engine *engine.Engine
	Info   engine.ClusterInfo
}

// Repair runs the post-renderer on a revision, which may be nil. It includes the hooks, since an autoscaler may be a
// hook.
func (rules Rules) Repair(r *cluster.Record) (*engine.Outcome, error) {
	if r == nil {
		return &engine.Outcome{Release: scaling.NewRelease(nil, nil, "")}, nil
	}
	if r.Damage != nil {
		return nil, r.Damage
	}
	return rules.Engine.Repair(rules.Info, engine.File{Name: r.String(), Content: []byte(r.Manifest)},
		engine.File{Name: "the hooks of " + r.String(), Content: []byte(strings.Join(r.Hooks, "\n---\n"))})
}

// Inspect parses a revision as it is stored, and runs no rule. Its hooks count as objects outside the release.
func (rules Rules) Inspect(record *cluster.Record) (*engine.Outcome, error) {
	if record.Damage != nil {
		return nil, record.Damage
	}
	hooks, err := manifest.Read("a hook", []byte(strings.Join(record.Hooks, "\n---\n")), scaling.IsRelevantKind)
	if err != nil {
		return nil, err
	}
	rules.Info.Objects = slices.Concat(rules.Info.Objects, hooks.Objects)
	return rules.Engine.Inspect(rules.Info, engine.File{Name: record.String(), Content: []byte(record.Manifest)})
}
