package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A scope is the part of a cluster that doctor and suggest read.
type scope struct {
	*ruleFlags
	connection *cluster.Connection
	all        bool
}

func declareScope(in *invocation, f *pflag.FlagSet) *scope {
	s := &scope{ruleFlags: &ruleFlags{in: in}}
	f.StringVarP(&s.options.Namespace, "namespace", "n", "", "the `NAMESPACE` to read")
	f.BoolVarP(&s.all, "all-namespaces", "A", false, "read every namespace")
	f.StringVar(&s.configFile, "config", "", "read options from this `FILE` (also HPAFIX_CONFIG)")
	f.BoolVarP(&in.console.quiet, "quiet", "q", false, "print no findings or progress")
	s.connection = declareConnection(f)
	return s
}

// open connects, and reads the namespace that the flags choose, or all of them.
func (s *scope) open(ctx context.Context, l layers) (*cluster.Cluster, *cluster.Snapshot, error) {
	if s.all && s.options.Namespace != "" {
		return nil, nil, errors.New("-n and -A exclude each other")
	}
	c, err := s.in.connect(withHelmVariables(*s.connection, l))
	if err != nil {
		return nil, nil, err
	}
	snapshot, err := c.Snapshot(ctx, s.namespace(c))
	if err != nil {
		return nil, nil, err
	}
	var forbidden []string
	for _, kind := range slices.Sorted(maps.Keys(snapshot.Unseen)) {
		if why := snapshot.Unseen[kind]; cluster.IsForbidden(why) {
			forbidden = append(forbidden, strings.ToLower(kind)+"s")
		} else {
			s.in.console.notice(fmt.Sprintf("warning: %s. hpafix goes on without them.", why))
		}
	}
	if len(forbidden) > 0 {
		s.in.console.notice("you may not list " + strings.Join(forbidden, ", ") + ", so hpafix goes on without them.")
	}
	return c, snapshot, nil
}

// namespace returns the one to read, or "" for all.
func (s *scope) namespace(c *cluster.Cluster) string {
	if s.all {
		return ""
	}
	return c.Namespace
}

// selects goes by the name of the autoscaler or of its workload.
func (s *scope) selects(a *scaling.Autoscaler) bool {
	return len(s.in.args) == 0 || slices.Contains(s.in.args, a.Name) || slices.Contains(s.in.args, a.Target().Name)
}

// checkNames returns an error for an argument that selects nothing.
func (s *scope) checkNames(release *scaling.Release) error {
	var names []string
	for _, a := range release.Autoscalers {
		names = append(names, a.Name, a.Target().Name)
	}
	for _, name := range s.in.args {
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
