// Package cli is the hpafix command: flags in, one action called, its report printed, and an exit status out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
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
	// Under --detailed-exitcode, as in helm-diff.
	exitDiffFailure = 1
	exitChanges     = 2
)

// An invocation is one run of the program.
type invocation struct {
	env     action.Env
	command command
	// line has all arguments, and args those that are no flag.
	line, args []string
	// helmLine has the arguments of a command that runs Helm.
	helmLine helm.CommandLine
	// kubectl has the connection flags that such a command was given under kubectl's names.
	kubectl cluster.Connection
	root    *cobra.Command
	version string
	// caller is the program whose post-renderer this process may be.
	caller helm.Caller
	// hasWritten is set once anything has gone to standard output.
	hasWritten bool
	// terminal is nil unless Helm hides standard error.
	terminal *os.File
	// hasDetailedExit gives the exit statuses of helm-diff.
	hasDetailedExit bool
	// format and verbose say how a check shows its result.
	format  string
	verbose bool

	// reportFile is known here because a fatal error goes there too.
	reportFile string
	// named holds every word that may be the name of an input.
	named []string
	// settingsFiles are where the user would change a chart that is not theirs, likeliest first.
	settingsFiles []string
}

// Process returns the environment of this process.
func Process() action.Env {
	return action.Env{
		In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Getenv: os.Getenv, CanAsk: isTerminal(os.Stdin),
		Width: terminalWidth(os.Stderr),
		Helm:  helm.Program(os.Getenv("HELM_BIN")), Connect: cluster.Connect,
	}
}

// Main runs hpafix and returns its exit status.
func Main(version string, args []string, env action.Env) int {
	in := &invocation{version: version, env: env, line: args}
	if socket, ok := strings.CutPrefix(strings.Join(args, " "), helm.RelayFlag); ok {
		// The hpafix at the other end explains any failure.
		if repaired, err := helm.Relay(socket, env.In); err != nil || in.write(repaired) != nil {
			return exitFailure
		}
		return exitDone
	}
	defer func() {
		if cause := recover(); cause != nil {
			in.refuseRelease(fmt.Errorf("hpafix crashed: %v", cause))
			panic(cause)
		}
	}()
	root := in.tree()
	args, err := in.arrange(args)
	tuneRuntime(in.command.name)
	if in.command.name == "" {
		in.caller = helm.FindCaller(in.isHelmCommand())
	}
	if in.caller.RunsScript() {
		in.refuseReleaseAtSignal()
	}
	if in.env.Host = in.findHost(); in.env.Host.Is(finding.PostRenderer) {
		in.openTerminal()
	}
	if err == nil {
		root.SetArgs(append([]string{}, args...)) // with nil, it would read os.Args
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
	if status := in.exit(err); !in.hasDetailedExit || status == exitDone {
		return status
	}
	return exitDiffFailure
}

// refuseRelease follows a failure. Under a script that Helm runs as its post-renderer, it writes an object that Helm
// refuses, because the script may hide the exit status, and Helm would take empty output for the release.
func (in *invocation) refuseRelease(cause error) {
	if in.caller.RunsScript() && !in.hasWritten {
		_ = in.write(helm.Refusal(report.Printable(cause.Error()))) // the cause itself is reported next
	}
}

func (in *invocation) exit(err error) int {
	if err == nil {
		return exitDone
	}
	if exit, ok := errors.AsType[*helm.ExitError](err); ok {
		_, _ = io.WriteString(in.env.Err, exit.Stderr)
		// Helm's own words may quote a Secret, so they stay out of the file.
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

// reportFailure serves --report, so that no earlier report stands for this run.
func (in *invocation) reportFailure(err error) {
	reportErr := in.writeReport(report.Run{Err: err, Version: in.version})
	if reportErr != nil && !errors.Is(err, errReport) {
		in.fail(reportErr)
	}
}

// run runs both halves of an action, and shows its report between them.
func (in *invocation) run(a action.Action) error {
	ctx := context.Background()
	if slices.Contains([]string{"check", "flux", "argocd"}, in.command.name) ||
		in.command.verb != "" { // which may start Helm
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
	defer func() { _ = os.RemoveAll(scratch) }() // which holds charts, and no values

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
