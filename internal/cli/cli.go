// Package cli is the hpafix command: flags in, one action called, its report printed, and an exit status out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/hpafix/hpafix/internal/action"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/report"
)

// The exit statuses.
const (
	exitDone     = 0
	exitFindings = 1
	exitFailure  = 2
	// These two replace the failures under --detailed-exitcode, as in helm-diff.
	exitDiffFailure = 1
	exitChanges     = 2
)

// An invocation is one run of the program.
type invocation struct {
	env     action.Env
	command command
	// allArgs has the arguments as the user gave them.
	allArgs []string
	// args has the positional arguments.
	args []string
	// helmLine has the arguments of a command that runs Helm.
	helmLine helm.CommandLine
	// kubectl has the connection flags that such a command was given under kubectl's names.
	kubectl cluster.Connection
	root    *cobra.Command
	version string
	// caller is the program that may be running hpafix as its post-renderer.
	caller helm.Caller
	// hasWritten is set once anything has gone to standard output.
	hasWritten bool
	// terminal is the user's terminal, if Helm hides standard error. Otherwise it is nil.
	terminal *os.File
	// hasDetailedExit is set by --detailed-exitcode.
	hasDetailedExit bool
	// format and verbose say how a check shows its result.
	format  string
	verbose bool

	// reportFile is the file of --report. It is kept here because a fatal error is written there too.
	reportFile string
	// possibleInputs holds every word that may name an input, so that the report overwrites none of them.
	possibleInputs []string
	// settingsFiles are the user's values and config files, likeliest first. An annotation points at one of them
	// if the chart is not in the repository.
	settingsFiles []string
}

// Process returns the environment of this process.
func Process() action.Env {
	return action.Env{
		In:      os.Stdin,
		Out:     os.Stdout,
		Err:     os.Stderr,
		Getenv:  os.Getenv,
		CanAsk:  isTerminal(os.Stdin),
		Width:   terminalWidth(os.Stderr),
		Helm:    helm.Program(os.Getenv("HELM_BIN")),
		Connect: cluster.Connect,
	}
}

// Main runs hpafix and returns its exit status.
func Main(version string, args []string, env action.Env) int {
	in := &invocation{version: version, env: env, allArgs: args}
	if socket, ok := strings.CutPrefix(strings.Join(args, " "), helm.RelayFlag); ok {
		return in.relay(socket)
	}
	defer func() {
		if cause := recover(); cause != nil {
			in.refuseRelease(fmt.Errorf("hpafix crashed: %v", cause))
			panic(cause)
		}
	}()
	root := in.tree()
	args, err := in.findCommand(args)
	tuneRuntime(in.command.name)
	if in.command.name == "" {
		in.caller = helm.FindCaller(in.isHelmCommand())
	}
	if in.caller.RunsScript() {
		in.refuseReleaseAtSignal()
	}
	in.env.Host = in.findHost()
	if in.env.Host.Is(finding.PostRenderer) {
		in.openTerminal()
	}
	if err == nil {
		root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
		err = root.Execute()
	}
	if errors.Is(err, errNoInput) {
		err = in.help(in.command)
	}
	if errors.Is(err, action.ErrChanges) {
		return exitChanges
	}
	if err != nil {
		in.refuseRelease(err)
	}
	status := in.exit(err)
	if in.hasDetailedExit && status != exitDone {
		return exitDiffFailure
	}
	return status
}

// relay passes Helm's render to the hpafix that started Helm, and prints the repaired render that comes back.
// That hpafix explains any failure.
func (in *invocation) relay(socket string) int {
	repaired, err := helm.Relay(socket, in.env.In)
	if err != nil {
		return exitFailure
	}
	if err := in.write(repaired); err != nil {
		return exitFailure
	}
	return exitDone
}

// refuseRelease makes Helm fail too, if its post-renderer is a script that runs hpafix. It writes an object that Helm
// refuses, because the script may hide the exit status, and Helm would take empty output for the release.
func (in *invocation) refuseRelease(cause error) {
	if in.caller.RunsScript() && !in.hasWritten {
		_ = in.write(helm.Refusal(report.Printable(cause.Error()))) // The cause is reported next.
	}
}

// exit reports an error, if there is one, and returns the exit status.
func (in *invocation) exit(err error) int {
	if err == nil {
		return exitDone
	}
	if exit, ok := errors.AsType[*helm.ExitError](err); ok {
		_, _ = io.WriteString(in.env.Err, exit.Stderr)
		// Helm's message may quote a Secret, so it stays out of the report file.
		in.reportFailure(fmt.Errorf("the run of Helm failed with exit status %d; see its standard error", exit.Status))
		return exit.Status
	}
	in.fail(err)
	if errors.As(err, new(action.FindingsError)) {
		return exitFindings
	}
	in.reportFailure(err)
	return exitFailure
}

// reportFailure writes an error to the file of --report, so that an earlier report is not taken for this run's.
func (in *invocation) reportFailure(err error) {
	reportErr := in.writeReport(report.Run{Err: err, Version: in.version})
	if reportErr != nil && !errors.Is(err, errReport) {
		in.fail(reportErr)
	}
}

// run calls an action's Run, shows the report, and then makes the action's changes, if it has any.
func (in *invocation) run(a action.Action) error {
	ctx := context.Background()
	if in.command.mayStartHelm() {
		var stop context.CancelFunc
		ctx, stop = in.untilInterrupted()
		defer stop()
	}
	var scratch string
	env := in.env
	env.Scratch = sync.OnceValues(func() (_ string, err error) {
		scratch, err = os.MkdirTemp("", "hpafix-")
		return scratch, err
	})
	// A folder that cannot be removed exposes nothing, since it holds charts and no values.
	defer func() { _ = os.RemoveAll(scratch) }()

	r, err := runWithProgress(ctx, a, env)
	if showErr := in.show(r); showErr != nil {
		return showErr
	}
	if err == nil && r.Apply != nil {
		err = r.Apply(ctx)
	}
	_ = action.PrintLines(env.Err, r.Summary...)
	return err
}

// runWithProgress calls an action's Run. However that ends, it leaves no line of progress on the screen.
func runWithProgress(ctx context.Context, a action.Action, env action.Env) (action.Report, error) {
	if !showsProgress(env) {
		env.Progress = noProgress
		return a.Run(ctx, env)
	}
	shown, stop := withProgress(env, func() int { return terminalWidth(env.Err) })
	defer stop()
	release := atInterrupt(ctx, stop)
	defer release()
	return a.Run(ctx, shown)
}
