//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

func template(flags ...string) []string {
	return append([]string{"template", "shop", chart}, filtered(flags...)...)
}

func TestPluginLifecycle(t *testing.T) {
	for _, from := range []string{"git", "folder"} {
		t.Run(from, func(t *testing.T) {
			forBothHelms(t, func(t *testing.T, major string) { testLifecycle(t, major, from == "git") })
		})
	}
}

func testLifecycle(t *testing.T, major string, fromGit bool) {
	h, repository := newHelm(major, filepath.Join(t.TempDir(), "a home")), checkout(t)
	Write(t, h.plugins, "other/plugin.yaml", []byte("name: other\nversion: 1.0.0\ncommand: echo still here\n"))
	source := repository
	if fromGit {
		source = "file://" + repository
	}
	message, err := h.installPlugin(source)
	Must(t, err)

	if major == "3" {
		line := regexp.MustCompile(`export PATH=.*`).FindString(message)
		requireContains(t, shell{}.run(t, "sh", "-c", line+"; command -v hpafix"), h.program())
	}
	requireRepaired(t, h.do(t, template(exampleRequests)...))
	requireContains(t, h.do(t, "hpafix", "version"), shell{}.run(t, hpafix, "version"))
	requireContains(t, h.do(t, "other"), "still here")
	if changes := (shell{dir: repository}).run(t, "git", "status", "--porcelain", "--ignored"); changes != "" {
		t.Errorf("the checkout was changed:\n%s", changes)
	}

	if fromGit {
		// Twice with a new manifest, and once without.
		for _, version := range []string{"9.0.0", "9.1.0", "9.1.0"} {
			manifest := regexp.MustCompile(`(?m)^version: .*`).
				ReplaceAll(Read(t, filepath.Join(repository, "plugin.yaml")), []byte("version: "+version))
			Write(t, repository, "plugin.yaml", manifest)
			Write(t, repository, "change", []byte(t.TempDir()))
			commit(t, repository)
			h.do(t, "plugin", "update", "hpafix")
			requireContains(t, h.do(t, "hpafix", "version"), version)
			requireRepaired(t, h.do(t, template(exampleRequests)...))
		}
	}

	h.do(t, "plugin", "uninstall", "hpafix")
	if left, err := os.ReadDir(h.plugins); err != nil || len(left) != 1 {
		t.Errorf("left in the plugins folder: %v, %v", left, err)
	}
	requireContains(t, h.do(t, "other"), "still here")
}

// withoutGo returns a PATH that has what install.sh needs, and nothing else.
func withoutGo(t *testing.T) string {
	dir := t.TempDir()
	for name := range strings.FieldsSeq("sh basename cat chmod cp dirname ln mkdir mv rm sed uname") {
		path, err := exec.LookPath(name)
		Must(t, err)
		Must(t, os.Symlink(path, filepath.Join(dir, name)))
	}
	return dir
}

func TestInstallByHand(t *testing.T) {
	t.Parallel()
	prefix, script := t.TempDir(), filepath.Join(checkout(t), "install.sh")
	_, err := shell{}.with("PREFIX="+prefix, "PATH="+withoutGo(t)).try("/bin/sh", script)
	requireContains(t, err, "needs Go")
	requireContains(t, shell{}.with("PREFIX="+prefix).run(t, "sh", script), "export PATH=")
	requireRepaired(t, shell{}.run(t, filepath.Join(prefix, "bin", "hpafix"), exampleRequests,
		filepath.Join(Root(), "testdata", "example.yaml")))

	s := shell{}.with("PATH=" + filepath.Join(prefix, "bin"))
	requireContains(t, s.run(t, tool("current", "kubectl"), "__complete", "hpafix", "doctor", "--cl"), "--cluster")
}

func TestPackagesWorkWithoutGo(t *testing.T) {
	t.Parallel()
	dist, path := t.TempDir(), withoutGo(t)
	shell{}.with("PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH).run(t, filepath.Join(Root(), ".ci", "package"), dist)
	shell{dir: dist}.run(t, "sha256sum", "--check", "checksums.txt")
	archives, err := filepath.Glob(filepath.Join(dist, "*.tgz"))
	Must(t, err)

	helm4 := newHelm("4", t.TempDir())
	helm4.shell = helm4.in(dist).with("PATH=" + path)
	_, err = helm4.installPlugin(archives[0])
	Must(t, err)
	requireRepaired(t, helm4.do(t, template(exampleRequests)...))

	binary := strings.TrimSuffix(archives[0], ".tgz")
	Must(t, os.Symlink(binary, filepath.Join(path, "hpafix")))
	helm3 := newHelm("3", t.TempDir())
	helm3.shell = helm3.in(dist).with("PATH=" + path)
	requireRepaired(t, helm3.do(t, template(exampleRequests)...))
}

func TestAPersonSeesWhatMattersOnce(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		h := installed(t, major)
		for _, c := range []struct {
			flags []string
			fails bool
			seen  map[string]int
		}{
			{nil, false, map[string]int{"--requests=cpu=": 1, "dropped replicas": 1, "average-value": 0}},
			{[]string{"--quiet"}, false, map[string]int{"hpafix:": 0}},
			{[]string{"--requests=cpu=lots"}, true, map[string]int{"is not a quantity": 1}},
			{[]string{"--fail-on=error"}, true, map[string]int{"--requests=cpu=": 1, "stopped by --fail-on": 1}},
		} {
			screen, err := h.onTerminal(t, "", h.path, template(c.flags...)...)
			for text, times := range c.seen {
				if strings.Count(screen, text) != times || (err != nil) != c.fails {
					t.Errorf("with %v (%v), want %q %d times in:\n%s", c.flags, err, text, times, screen)
				}
			}
		}
	})
}

func TestOutsideHelmTheTerminalIsOnlyStandardError(t *testing.T) {
	example := filepath.Join(Root(), "testdata", "example.yaml")
	screen, err := shell{}.onTerminal(t, "", "sh", "-c", `{ "$0" "$1" 2>&1 >&3 | cat >/dev/null; } 3>/dev/null`, hpafix,
		example)
	if err != nil || screen != "" {
		t.Errorf("%v: %q", err, screen)
	}
	screen, _ = shell{}.onTerminal(t, "", hpafix)
	requireContains(t, screen, "Usage:")

	screen, _ = shell{}.with("NO_COLOR=", "TERM=xterm").onTerminal(t, "", hpafix, "check", example)
	requireContains(t, screen, "\x1b[31merror")
	screen, _ = (shell{}).with("NO_COLOR=1").onTerminal(t, "", hpafix, "check", example)
	if strings.Contains(screen, "\x1b") {
		t.Errorf("colour despite NO_COLOR: %q", screen)
	}
}

func TestHelm3OutputDirSaysNothingWasRepaired(t *testing.T) {
	h := installed(t, "3")
	screen, err := h.onTerminal(t, "", h.path, append(template(), "--output-dir", t.TempDir())...)
	Must(t, err)
	requireContains(t, screen, "nothing was repaired")
}

func TestLostOutputIsAFailure(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	Must(t, err)
	defer full.Close()
	reader, closed, err := os.Pipe()
	Must(t, err)
	defer closed.Close()
	Must(t, reader.Close())
	for _, output := range []*os.File{full, closed} {
		cmd := shell{}.command(hpafix, filepath.Join(Root(), "testdata", "example.yaml"))
		cmd.Stdout = output
		if cmd.Run() == nil {
			t.Errorf("exit status 0 on %s", output.Name())
		}
	}
}

func TestHelm4WarnsBeforeItLocksHelm3Out(t *testing.T) {
	t.Parallel()
	h := newHelm("4", t.TempDir())
	Write(t, h.plugins, "other/plugin.yaml", []byte("name: other\nversion: 1.0.0\ncommand: echo\n"))
	screen, err := h.onTerminal(t, "", h.path, "plugin", "install", checkout(t), "--verify=false")
	Must(t, err)
	requireContains(t, screen, "Helm 3 cannot load the plugins in", ": other.", "HELM_PLUGINS")
}
