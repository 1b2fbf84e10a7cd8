package helm

import (
	"context"
	"errors"
	"os"
	"slices"
)

// fetchFlags say where a chart comes from. `helm pull` takes them too.
var fetchFlags = []string{
	"ca-file", "cert-file", "devel", "insecure-skip-tls-verify", "key-file", "keyring", "pass-credentials", "password",
	"plain-http", "repo", "username", "verify", "version", "registry-config", "repository-cache", "repository-config",
}

// Local returns the path of a command's chart, which it fetches into dir if need be, and the command for that.
func (h *Helm) Local(ctx context.Context, l CommandLine, dir string) (path string, _ CommandLine, err error) {
	names := l.Positional()
	if len(names) == 0 {
		return "", l, errors.New("name a chart")
	}
	path = names[len(names)-1]
	_, err = os.Stat(path)
	if err != nil || l.Value("repo") != "" {
		var flags []string
		for _, w := range l.words {
			if slices.Contains(fetchFlags, w.flag) {
				flags = append(flags, w.String())
			}
		}
		path, err = h.pull(ctx, path, flags, dir)
	}
	return path, l.Without(fetchFlags...), err
}

// OnChart names another chart.
func (l CommandLine) OnChart(path string) CommandLine {
	l.words = slices.Clone(l.words)
	for i, w := range slices.Backward(l.words) {
		if w.flag == "" {
			l.words[i].value = path
			break
		}
	}
	return l
}
