//go:build e2e

package e2e

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// A helm is one Helm program with a home of its own.
type helm struct {
	shell
	major, path, plugins string
}

var majors = []string{"3", "4"}

// newHelm takes HPAFIX_HELM3 or HPAFIX_HELM4 in place of the pinned program.
// PATH has the plugin's folder, as the install message asks, and the other
// Helm, which must not confuse the install hook.
func newHelm(major, home string) helm {
	own, other := tool("old", "helm"), tool("current", "helm")
	if major == "4" {
		own, other = other, own
	}
	h := helm{
		major: major, path: cmp.Or(os.Getenv("HPAFIX_HELM"+major), own),
		plugins: filepath.Join(home, "data", "plugins"),
	}
	h.env = []string{
		"HELM_DATA_HOME=" + filepath.Join(home, "data"), "HELM_CACHE_HOME=" + filepath.Join(home, "cache"),
		"HELM_CONFIG_HOME=" + filepath.Join(home, "config"),
		"PATH=" + filepath.Join(h.plugins, "hpafix", "bin") + ":" + filepath.Dir(other) + ":" + os.Getenv("PATH"),
	}
	return h
}

// program returns the plugin's own hpafix.
func (h helm) program() string { return filepath.Join(h.plugins, "hpafix", "bin", "hpafix") }

func (h helm) do(t *testing.T, args ...string) string {
	t.Helper()
	return h.run(t, h.path, args...)
}

func (h helm) installPlugin(source string) (string, error) {
	args := []string{"plugin", "install", source}
	if h.major == "4" {
		args = append(args, "--verify=false")
	}
	stdout, err := h.try(h.path, args...)
	return stdout, err
}

// filtered returns Helm's flags for running hpafix with some of its own.
func filtered(flags ...string) []string {
	args := []string{"--post-renderer", "hpafix"}
	for _, flag := range flags {
		args = append(args, "--post-renderer-args", flag)
	}
	return args
}

var (
	otherPlugin = flag.String("plugin", "",
		"a checkout, in a folder named hpafix, to install in place of this one, such as an earlier release")
	sharedLock  sync.Mutex
	sharedHelms = map[string]helm{}
)

// installed returns a Helm that has the plugin, for tests that do not change that.
func installed(t *testing.T, major string) helm {
	t.Helper()
	sharedLock.Lock()
	defer sharedLock.Unlock()
	if _, ok := sharedHelms[major]; !ok {
		h := newHelm(major, filepath.Join(scratch, "helm"+major))
		source := *otherPlugin
		if source == "" {
			source = checkout(t)
		}
		_, err := h.installPlugin(source)
		Must(t, err)
		sharedHelms[major] = h
	}
	return sharedHelms[major]
}

func forBothHelms(t *testing.T, test func(t *testing.T, major string)) {
	for _, major := range majors {
		t.Run("helm"+major, func(t *testing.T) {
			t.Parallel()
			test(t, major)
		})
	}
}

// checkout returns a new git repository with the working tree's files.
func checkout(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "hpafix")
	for name := range strings.FieldsSeq(shell{
		dir: Root(),
	}.run(t, "git", "ls-files", "--cached", "--others", "--exclude-standard")) {
		if content, err := os.ReadFile(filepath.Join(Root(), name)); err == nil {
			Write(t, dir, name, content)
		}
	}
	shell{dir: dir}.run(t, "git", "init", "--quiet")
	commit(t, dir)
	return dir
}

func commit(t *testing.T, dir string) {
	t.Helper()
	shell{dir: dir}.run(t, "git", "add", "--all")
	shell{dir: dir}.run(t, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c",
		"commit.gpgsign=false", "commit", "--quiet", "--message=test")
}
