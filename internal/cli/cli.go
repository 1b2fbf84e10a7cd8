// Package cli is the hpafix command: one file a command, each with its own flags.
package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/report"
)

// The exit statuses.
const (
	exitDone     = 0
	exitFindings = 1
	exitFailure  = 2
)

// An invocation is one run of the program.
type invocation struct {
	command command
	args    []string
	// helmLine has the arguments of a command that runs Helm.
	helmLine helm.CommandLine
	root     *cobra.Command
	version  string
	console  console
	// reportFile is known here because a fatal error goes there too.
	reportFile string
	// named holds every word that may be the name of an input.
	named []string
	// settingsFiles are where the user would change a chart that is not theirs, likeliest first.
	settingsFiles []string
	host          finding.Host
	// lastWords end the run, after any error and even under --quiet.
	lastWords []string
}

// Main runs hpafix and returns its exit status.
func Main(version string, args []string) int {
	if socket, ok := strings.CutPrefix(strings.Join(args, " "), helm.RelayFlag); ok {
		return relay(socket)
	}
	in := &invocation{version: version}
	defer func() { printLines(os.Stderr, in.lastWords...) }()
	root := in.tree()
	args, err := in.arrange(args)
	tuneRuntime(in.command.name)
	switch {
	case in.command.name == "" && isPostRenderer():
		in.host = finding.PostRenderer
		in.console.openTerminal()
	case in.command.name == "" && os.Getenv("ARGOCD_APP_NAME") != "":
		in.host = finding.ArgoCD
	case in.command.name == "" && stderrIsCaptured() && startedBy(isTerraformProvider):
		in.host = finding.Terraform
	case isHelmCommand():
		in.host = finding.HelmPlugin
	}
	if err == nil {
		root.SetArgs(append([]string{}, args...)) // with nil, it would read os.Args
		err = root.Execute()
	}
	if errors.Is(err, errNoInput) {
		err = in.command.help()
	}
	if err == nil {
		return exitDone
	}
	if exit, ok := errors.AsType[*helm.ExitError](err); ok {
		fmt.Fprint(os.Stderr, exit.Stderr)
		return exit.Status
	}
	in.console.fail(err)
	if errors.As(err, new(findingsError)) {
		return exitFindings
	}
	reportErr := in.writeReport(report.Run{Outcome: &engine.Outcome{}, Err: err, Version: version})
	if reportErr != nil && !errors.Is(err, errReport) {
		in.console.fail(reportErr)
	}
	return exitFailure
}

// relay leaves any failure for the hpafix at the other end to explain.
func relay(socket string) int {
	if filtered, err := helm.Relay(socket, os.Stdin); err != nil || write(filtered) != nil {
		return exitFailure
	}
	return exitDone
}

// write is how anything reaches standard output: once, and whole.
func write(pieces ...[]byte) error {
	out := bufio.NewWriterSize(os.Stdout, pipeSize)
	for _, piece := range pieces {
		_, _ = out.Write(piece) // Flush returns the first error
	}
	if err := out.Flush(); err != nil {
		return fmt.Errorf("the output is incomplete: %w", err)
	}
	return nil
}

// pipeSize is what a pipe takes in one write.
const pipeSize = 64 << 10
