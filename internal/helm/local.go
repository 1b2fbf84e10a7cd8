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

// chartIndex returns the index of the word that names the chart, or -1. That is the second positional argument, or the
// first if there is no second.
func (l CommandLine) chartIndex() int {
	first := -1
	for i, w := range l.words {
		if w.flag != "" || w.value == "--" {
			continue
		}
		if first >= 0 {
			return i
		}
		first = i
	}
	return first
}

// Chart returns the chart that the command names, or "".
func (l CommandLine) Chart() string {
	if at := l.chartIndex(); at >= 0 {
		return l.words[at].value
	}
	return ""
}

// WithLocalChart replaces the command's chart with one on disk. The command must name a chart.
func (l CommandLine) WithLocalChart(path string) CommandLine {
	l = l.Without(fetchFlags...)
	l.words[l.chartIndex()].value = path
	return l
}

// isLocalPath reports whether the name of a chart can only mean a path, and not a repository's chart or a URL.
func isLocalPath(name string) bool {
	if _, err := os.Stat(name); err == nil {
		return true
	}
	looksLikePath := filepath.IsAbs(name) || strings.HasPrefix(name, ".")
	return looksLikePath || !strings.Contains(name, "/")
}

// PullIfRemote pulls a command's chart into dir, unless it is on disk, and returns the command for that copy. Every run
// of Helm then gets the same chart, even if a tag moves or a new version is published meanwhile.
func (h *Helm) PullIfRemote(ctx context.Context, l CommandLine, dir string) (CommandLine, error) {
	name := l.Chart()
	isLocal := isLocalPath(name) && l.Value("repo") == ""
	if name == "" || isLocal {
		return l, nil // Helm reports a missing or invalid chart.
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
	// --generate-name derives the release's name from the file name, so that must be the chart's name.
	named := filepath.Join(filepath.Dir(archive), strings.ReplaceAll(path.Base(name), ":", ".")+".tgz")
	return l.WithLocalChart(named), os.Rename(archive, named)
}
