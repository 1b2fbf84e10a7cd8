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

// findHost tells what runs hpafix. Helm says so nowhere, so it is told from the traces.
func (in *invocation) findHost() finding.Host {
	switch {
	case in.isHelmCommand():
		return finding.HelmPlugin
	case in.command.name == "argocd":
		return finding.ArgoCD
	case in.command.name != "":
	case in.underHelm4(), in.caller.Kind == helm.ByHelm && in.isInPipeline():
		return finding.PostRenderer
	case in.env.Getenv("ARGOCD_APP_NAME") != "":
		return finding.ArgoCD
	case in.stderrIsCaptured() && in.caller.Kind == helm.ByTerraform:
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

// readCaller returns the Helm whose post-renderer this process is, or nil.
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
		// The Helm that has started this plugin has set its variables anew, without knowing the caller's flags.
		in.env.Getenv = in.caller.Getenv
	case major == 3:
		in.nameProgram()
	}
	line := in.caller.Line
	_, intent, err := line.ReadIntent(major)
	if err != nil {
		return &action.Caller{Err: err}
	}
	connection := in.resolveConnection(withHelmSettings(cluster.Connection{}, line), "")
	return &action.Caller{Line: line, Intent: intent, Connection: connection, IsInScript: !in.caller.IsParent}
}

// helmMajor goes by the variables only if Helm's file does not tell, since a plugin of Helm 3 sets them too.
func (in *invocation) helmMajor() int {
	switch {
	case in.caller.Major != 0:
		return min(in.caller.Major, 4)
	case in.underHelm4():
		return 4
	}
	return 3
}

// nameProgram makes printed commands run hpafix as Helm 3 has: as a program, since the plugin may be missing.
func (in *invocation) nameProgram() {
	if _, err := exec.LookPath("hpafix"); err == nil {
		in.env.Host = in.env.Host.WithoutPlugin("")
	} else if self, err := os.Executable(); err == nil {
		in.env.Host = in.env.Host.WithoutPlugin(self)
	}
}
