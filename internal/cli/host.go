package cli

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/mitchellh/go-ps"

	"github.com/hpafix/hpafix/internal/finding"
)

// findHost tells what runs hpafix. Helm says so nowhere, so it is told from the traces.
func (in *invocation) findHost() finding.Host {
	switch {
	case in.isHelmCommand():
		return finding.HelmPlugin
	case in.command.name != "":
	case in.underHelm4(), in.isInPipeline() && startedBy(isHelm):
		return finding.PostRenderer
	case in.env.Getenv("ARGOCD_APP_NAME") != "":
		return finding.ArgoCD
	case in.stderrIsCaptured() && startedBy(isTerraformProvider):
		return finding.Terraform
	}
	return finding.Shell
}

// isHelmCommand knows `helm hpafix`: on Helm 4 a plugin of its own, and on Helm 3
// the only way in which a plugin with our legacy manifest is run.
func (in *invocation) isHelmCommand() bool {
	switch in.env.Getenv("HELM_PLUGIN_NAME") {
	case "hpafix-cli":
		return true
	case "hpafix":
		plugin, err := os.ReadFile(filepath.Join(in.env.Getenv("HELM_PLUGIN_DIR"), "plugin.yaml"))
		return err == nil && !bytes.Contains(plugin, []byte("postrenderer/v1"))
	}
	return false
}

// underHelm4 relies on Helm 4 running post-renderers as plugins.
func (in *invocation) underHelm4() bool { return in.env.Getenv("HELM_PLUGIN_DIR") != "" }

// stat returns nil for a stream that is no file.
func stat[T any](stream T) (info fs.FileInfo) {
	if f, isFile := any(stream).(*os.File); isFile {
		info, _ = f.Stat()
	}
	return info
}

func isPipe(info fs.FileInfo) bool { return info != nil && info.Mode()&fs.ModeNamedPipe != 0 }

func (in *invocation) isInPipeline() bool {
	return isPipe(stat(in.env.In)) && isPipe(stat(in.env.Out)) && in.stderrIsCaptured()
}

// stderrIsCaptured rules out a terminal, a file, and 2>&1.
func (in *invocation) stderrIsCaptured() bool {
	stderr := stat(in.env.Err)
	return isPipe(stderr) && (runtime.GOOS == "windows" || !os.SameFile(stat(in.env.Out), stderr))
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
