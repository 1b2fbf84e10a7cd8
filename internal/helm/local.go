package helm

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// fetchFlags say where a chart comes from. `helm pull` takes them too.
var fetchFlags = []string{
	"ca-file", "cert-file", "devel", "insecure-skip-tls-verify", "key-file", "keyring", "pass-credentials", "password",
	"plain-http", "repo", "username", "verify", "version", "registry-config", "repository-cache", "repository-config",
	"pass-credentials-all",
}

// chartAt returns the place of the chart among the words: the second argument, or the only one, or -1.
func (l CommandLine) chartAt() int {
	at, seen := -1, 0
	for i, w := range l.words {
		if w.flag == "" && w.value != "--" && seen < 2 {
			at, seen = i, seen+1
		}
	}
	return at
}

// Chart returns the chart that the command names, or "".
func (l CommandLine) Chart() string {
	if at := l.chartAt(); at >= 0 {
		return l.words[at].value
	}
	return ""
}

// OnChart names another chart on disk, in the place of one that the command names.
func (l CommandLine) OnChart(path string) CommandLine {
	l = l.Without(fetchFlags...)
	l.words[l.chartAt()].value = path
	return l
}

// Local fetches a command's chart into dir, unless it is on disk, and returns the command for that copy. So
// every run gets the same chart, whatever a tag or a range of versions comes to mean.
func (h *Helm) Local(ctx context.Context, l CommandLine, dir string) (CommandLine, error) {
	name := l.Chart()
	_, missing := os.Stat(name)
	isPath := missing == nil || filepath.IsAbs(name) || strings.HasPrefix(name, ".") || !strings.Contains(name, "/")
	if name == "" || isPath && l.Value("repo") == "" {
		return l, nil // if it is no chart, Helm says so
	}
	var flags []string
	for _, w := range l.words {
		if slices.Contains(fetchFlags, w.flag) {
			flags = append(flags, w.String())
		}
	}
	archive, err := h.pull(ctx, name, flags, dir)
	if err != nil {
		return l, err
	}
	// --generate-name goes by the last step of the path.
	named := filepath.Join(filepath.Dir(archive), strings.ReplaceAll(path.Base(name), ":", ".")+".tgz")
	return l.OnChart(named), os.Rename(archive, named)
}
