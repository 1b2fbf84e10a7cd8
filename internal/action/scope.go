package action

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Scope is the part of a cluster that doctor, suggest and timeline read.
type Scope struct {
	Connection    cluster.Connection
	AllNamespaces bool
	// Names choose autoscalers, by their own name or their workload's.
	Names []string
}

// open connects, and reads the scope's namespace, or all of them.
func (s Scope) open(ctx context.Context, env Env) (*cluster.Cluster, *cluster.Snapshot, error) {
	c, err := env.connect(s.Connection)
	if err != nil {
		return nil, nil, err
	}
	ctx, done := env.clusterProgress(ctx, "reading the cluster")
	defer done()
	snapshot, err := c.Snapshot(ctx, s.namespace(c))
	if err != nil {
		return nil, nil, err
	}
	var forbidden []string
	for _, kind := range slices.Sorted(maps.Keys(snapshot.Unseen)) {
		if why := snapshot.Unseen[kind]; cluster.IsForbidden(why) {
			forbidden = append(forbidden, strings.ToLower(kind)+"s")
		} else {
			env.Notice(fmt.Sprintf("warning: %s. hpafix goes on without them.", why))
		}
	}
	if len(forbidden) > 0 {
		env.Notice("you may not list " + strings.Join(forbidden, ", ") + ", so hpafix goes on without them.")
	}
	return c, snapshot, nil
}

// namespace returns the namespace to read, or "" for all.
func (s Scope) namespace(c *cluster.Cluster) string {
	if s.AllNamespaces {
		return ""
	}
	return c.Namespace
}

func (s Scope) selects(a *scaling.Autoscaler) bool {
	if len(s.Names) == 0 {
		return true
	}
	return slices.Contains(s.Names, a.Name) || slices.Contains(s.Names, a.Target().Name)
}

// checkNames returns an error for an argument that selects nothing.
func (s Scope) checkNames(release *scaling.Release) error {
	var names []string
	for _, a := range release.Autoscalers {
		names = append(names, a.Name, a.Target().Name)
	}
	for _, name := range s.Names {
		if slices.Contains(names, name) {
			continue
		}
		if nearest := manifest.Nearest(name, names); nearest != "" {
			return fmt.Errorf("there is no autoscaler %q; did you mean %q?", name, nearest)
		}
		return fmt.Errorf("there is no autoscaler %q; check -n, or pass -A", name)
	}
	return nil
}
