package cli

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hpafix/hpafix/internal/action"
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
	case in.underHelm4(), in.caller != nil && in.isInPipeline():
		return finding.PostRenderer
	case in.env.Getenv("ARGOCD_APP_NAME") != "":
		return finding.ArgoCD
	case in.stderrIsCaptured() && isStartedByTerraform():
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

// isStartedByTerraform goes by the 15 characters of its provider's name that Linux keeps.
func isStartedByTerraform() bool {
	for process := range helm.Ancestors() {
		if strings.HasPrefix(process.Executable(), "terraform-provi") {
			return true
		}
	}
	return false
}

// readCaller returns the Helm that is about to apply this process's output to a cluster, or nil.
func (in *invocation) readCaller() *action.Caller {
	if in.caller == nil && in.env.Host.Is(finding.PostRenderer) {
		return &action.Caller{Err: errors.New("cannot find the Helm that runs hpafix")}
	} else if in.caller == nil {
		return nil
	}
	line, major := in.caller.Line, 3
	if in.underHelm4() {
		major = 4
	} else if _, err := exec.LookPath("hpafix"); err == nil { // Helm 3 runs a program, and may lack the plugin
		in.env.Host = in.env.Host.WithoutPlugin("")
	} else if self, err := os.Executable(); err == nil {
		in.env.Host = in.env.Host.WithoutPlugin(self)
	}
	_, intent, err := line.ReadIntent(major)
	if err = cmp.Or(in.caller.Err, err); err != nil {
		return &action.Caller{Err: err}
	}
	// A release whose name Helm makes up has nothing running yet.
	isApplied := (line.Verb == "install" || line.Verb == "upgrade") && !intent.DryRun
	if !isApplied || len(line.Positional()) < 2 {
		return nil
	}
	return &action.Caller{
		Release: line.Positional()[0], Intent: intent, Connection: in.reach(helmsConnection(line), ""),
	}
}
