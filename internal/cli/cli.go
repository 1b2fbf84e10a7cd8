// Package cli is the hpafix command: one file a command, each with its own flags.
package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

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

// A command is what the first argument selects. The filter has no name.
type command struct {
	name, arguments, summary string
	// declare declares the command's flags, and returns what runs once they are parsed.
	declare func(*invocation, *pflag.FlagSet) func() error
}

// wrapsHelm reports whether every argument that the command does not declare is Helm's.
func (c command) wrapsHelm() bool {
	return c.name == "install" || c.name == "upgrade" || c.name == "template"
}

func commands() []command {
	return []command{
		{"", "[FILE...]", "Repair manifests: standard input, files or folders to standard output", filterCommand},
		{"install", "RELEASE CHART ...", "Run helm install with the repairs; other flags are Helm's", helmCommand},
		{
			"upgrade", "RELEASE CHART ...",
			"Run helm upgrade with the repairs, and lose no pod; other flags are Helm's", helmCommand,
		},
		{"template", "RELEASE CHART ...", "Run helm template with the repairs; other flags are Helm's", helmCommand},
		{"check", "[FILE...]", "Report what is wrong, and which of it the filter repairs", checkCommand},
		{"diff", "[FILE...]", "Show the repairs as a unified diff", diffCommand},
		{"flux", "[FILE...]", "Write the repairs as postRenderers for a Flux HelmRelease", fluxCommand},
		{"adopt", "RELEASE [FILE...]", "Ready a running release, so that dropping replicas costs no pod", adoptCommand},
		{"doctor", "[NAME...]", "Say why running autoscalers do not work; reads the cluster", doctorCommand},
		{"suggest", "[NAME...]", "Size requests from measured use, as an overlay; reads the cluster", suggestCommand},
		{"explain", "[RULE]", "List the rules, or explain one", explainCommand},
		{"version", "", "Print the version", versionCommand},
	}
}

// An invocation is one run of the program.
type invocation struct {
	command command
	args    []string
	version string
	console console
	// reportFile is known here because a fatal error goes there too.
	reportFile string
	// named holds every word that may be the name of an input.
	named []string
	// settingsFiles are where the user would change a chart that is not theirs, likeliest first.
	settingsFiles []string
	host          finding.Host
}

// Main runs hpafix and returns its exit status.
func Main(version string, args []string) int {
	tuneRuntime()
	if socket, ok := strings.CutPrefix(strings.Join(args, " "), helm.RelayFlag); ok {
		return relay(socket)
	}
	in := &invocation{version: version}
	run, err := in.parse(args)
	if in.command.name == "" && isPostRenderer() {
		in.host = finding.PostRenderer
		in.console.openTerminal()
	}
	if err == nil {
		err = run()
	}
	if errors.Is(err, errNoInput) {
		err = in.help()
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
