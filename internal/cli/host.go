package cli

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/hpafix/hpafix/internal/action"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
)

// findHost works out what runs hpafix. Helm does not tell a post-renderer, so this goes by the environment variables,
// the parent processes and the standard streams.
func (in *invocation) findHost() finding.Host {
	switch {
	case in.isHelmCommand():
		return finding.HelmPlugin
	case in.command.name == "argocd":
		return finding.ArgoCD
	case in.command.name != "":
		return finding.Shell
	case in.underHelm4():
		return finding.PostRenderer
	case in.caller.Kind == helm.ByHelm && in.isInPipeline():
		return finding.PostRenderer
	case in.env.Getenv("ARGOCD_APP_NAME") != "":
		return finding.ArgoCD
	case in.stderrIsCaptured() && in.caller.Kind == helm.ByTerraform:
		return finding.Terraform
	}
	return finding.Shell
}

// isHelmCommand reports whether the user ran `helm hpafix`. On Helm 4 that is the plugin hpafix-cli. On Helm 3 it is
// the plugin hpafix, whose manifest then still has the legacy format.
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

// underHelm4 reports whether hpafix runs as a plugin, which is how Helm 4 runs a post-renderer.
func (in *invocation) underHelm4() bool { return in.env.Getenv("HELM_PLUGIN_DIR") != "" }

// stat returns nil for a stream that is not a file.
func stat[T any](stream T) (info fs.FileInfo) {
	if f, isFile := any(stream).(*os.File); isFile {
		info, _ = f.Stat()
	}
	return info
}

func isPipe(info fs.FileInfo) bool { return info != nil && info.Mode()&fs.ModeNamedPipe != 0 }

// isInPipeline reports whether all three standard streams are pipes, as those of a post-renderer are.
func (in *invocation) isInPipeline() bool {
	isFilter := isPipe(stat(in.env.In)) && isPipe(stat(in.env.Out))
	return isFilter && in.stderrIsCaptured()
}

// stderrIsCaptured reports whether standard error is a pipe of its own, and so not a terminal, a file or 2>&1.
func (in *invocation) stderrIsCaptured() bool {
	stderr := stat(in.env.Err)
	if !isPipe(stderr) {
		return false
	}
	// Windows cannot tell two pipes apart.
	return runtime.GOOS == "windows" || !os.SameFile(stat(in.env.Out), stderr)
}

// readCaller returns the Helm command that runs hpafix as its post-renderer, or nil if there is none.
func (in *invocation) readCaller() *action.Caller {
	if in.caller.Kind != helm.ByHelm {
		if in.env.Host.Is(finding.PostRenderer) && in.caller.Kind != helm.ByHpafix {
			return &action.Caller{Err: errors.New("cannot find the Helm that runs hpafix")}
		}
		return nil
	}
	if in.caller.Err != nil {
		return &action.Caller{Err: in.caller.Err}
	}
	major := in.helmMajor()
	switch {
	case in.isHelmCommand():
		// The post-renderer is a script that runs `helm hpafix`. That second Helm has reset the HELM_ variables
		// without the first one's flags, so read the first one's environment.
		in.env.Getenv = in.caller.Getenv
	case major == 3:
		in.printAsProgram()
	}
	line := in.caller.Line
	_, intent, err := line.ReadIntent(major)
	if err != nil {
		return &action.Caller{Err: err}
	}
	connection := in.resolveConnection(withHelmSettings(cluster.Connection{}, line), "")
	return &action.Caller{Line: line, Intent: intent, Connection: connection, IsInScript: !in.caller.IsParent}
}

// helmMajor returns the major version of the calling Helm, from its executable if possible. The plugin variables are
// only a fallback, since they are also set when a plugin of Helm 3 runs Helm.
func (in *invocation) helmMajor() int {
	switch {
	case in.caller.Major != 0:
		return min(in.caller.Major, 4)
	case in.underHelm4():
		return 4
	}
	return 3
}

// printAsProgram makes printed commands start with the program, and not with `helm hpafix`. Helm 3 runs a
// post-renderer as a program, so the plugin may not be installed.
func (in *invocation) printAsProgram() {
	if _, err := exec.LookPath("hpafix"); err == nil {
		in.env.Host = in.env.Host.WithoutPlugin("")
	} else if self, err := os.Executable(); err == nil {
		in.env.Host = in.env.Host.WithoutPlugin(self)
	}
}
