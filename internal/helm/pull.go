package helm

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A RemoteChart is a chart in an HTTP repository. If Repository is empty, Name is an OCI reference.
type RemoteChart struct {
	Repository, Name, Version string
	PlainHTTP, NeedsLogin     bool
}

// Pull fetches a chart into a new folder under dir, and returns its archive.
func (h *Helm) Pull(ctx context.Context, chart RemoteChart, dir string) (string, error) {
	name := chart.Name
	args := []string{"--version=" + chart.Version}
	if chart.PlainHTTP {
		args = append(args, "--plain-http")
	}
	if alias := h.privateRepositoryAlias(ctx, chart); alias != "" {
		name = alias + "/" + name
	} else if chart.Repository != "" {
		args = append(args, "--repo="+chart.Repository)
	}
	return h.pull(ctx, name, args, dir)
}

func (h *Helm) pull(ctx context.Context, name string, flags []string, dir string) (string, error) {
	dir, err := os.MkdirTemp(dir, "")
	if err != nil {
		return "", err
	}
	args := slices.Concat([]string{"pull", "--destination=" + dir}, flags, []string{"--", name})
	if _, err := h.Output(ctx, Call{Args: args}); err != nil {
		return "", fmt.Errorf("cannot fetch %s: %w", name, err)
	}
	files, err := os.ReadDir(dir)
	if err != nil || len(files) == 0 {
		return "", fmt.Errorf("helm pull left no archive of %s", name)
	}
	// The archive sorts before its provenance file.
	return filepath.Join(dir, files[0].Name()), nil
}

// privateRepositoryAlias returns the name that `helm repo add` gave the chart's private repository, or "". It also
// updates that repository's index. Helm uses the stored login only under this name, and not with --repo.
func (h *Helm) privateRepositoryAlias(ctx context.Context, chart RemoteChart) string {
	if !chart.NeedsLogin {
		return ""
	}
	var repositories []struct{ Name, URL string }
	list, _ := h.Output(ctx, Call{Args: []string{"repo", "list", "--output=json"}}) // This fails if there are none.
	_ = json.Unmarshal(list, &repositories)
	for _, r := range repositories {
		if strings.TrimSuffix(r.URL, "/") != chart.Repository {
			continue
		}
		if _, err := h.Output(ctx, Call{Args: []string{"repo", "update", "--", r.Name}}); err == nil {
			return r.Name
		}
	}
	return ""
}
