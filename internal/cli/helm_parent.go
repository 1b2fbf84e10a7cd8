package cli

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/mitchellh/go-ps"
)

// isPostRenderer reports whether Helm runs this process to filter a release.
// Helm says so nowhere, so it is told from the traces.
func isPostRenderer() bool {
	if isHelmCommand() {
		return false
	}
	return underHelm4() || isPipe(os.Stdin) && isPipe(os.Stdout) && stderrIsCaptured() && startedBy(isHelm)
}

// isHelmCommand knows `helm hpafix`: on Helm 4 a plugin of its own, and on Helm 3
// the only way in which a plugin with our legacy manifest is run.
func isHelmCommand() bool {
	switch os.Getenv("HELM_PLUGIN_NAME") {
	case "hpafix-cli":
		return true
	case "hpafix":
		plugin, err := os.ReadFile(filepath.Join(os.Getenv("HELM_PLUGIN_DIR"), "plugin.yaml"))
		return err == nil && !bytes.Contains(plugin, []byte("postrenderer/v1"))
	}
	return false
}

// underHelm4 relies on Helm 4 running post-renderers as plugins.
func underHelm4() bool { return os.Getenv("HELM_PLUGIN_DIR") != "" }

func isPipe(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// stderrIsCaptured rules out a terminal, a file, and 2>&1.
func stderrIsCaptured() bool {
	stderr, _ := os.Stderr.Stat()
	stdout, _ := os.Stdout.Stat()
	return isPipe(os.Stderr) && (runtime.GOOS == "windows" || !os.SameFile(stdout, stderr))
}

func isHelm(program string) bool {
	return strings.Contains(program, "helm") && program != "helmfile" && !isTerraformProvider(program) &&
		!strings.HasSuffix(program, ".sh")
}

// isTerraformProvider goes by the 15 characters of a name that Linux keeps.
func isTerraformProvider(program string) bool { return strings.HasPrefix(program, "terraform-provi") }

// startedBy looks past a wrapper script or two. Helm 3 leaves no other trace.
func startedBy(is func(program string) bool) bool {
	pid := os.Getppid()
	for range 3 {
		parent, err := ps.FindProcess(pid)
		if err != nil || parent == nil {
			return false
		}
		if is(parent.Executable()) {
			return true
		}
		pid = parent.PPid()
	}
	return false
}
