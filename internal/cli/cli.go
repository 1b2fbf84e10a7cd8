// Package cli is the hpafix command: its flags, config file, commands and exit status.
package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/postrender"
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
	flags                    []flagGroup
	run                      func(*invocation) error
}

func commands() []command {
	return []command{
		{"", "[FILE...]", "Repair manifests: standard input, files or folders to standard output", []flagGroup{ruleFlags, findingFlags}, repairing(filter)},
		{"check", "[FILE...]", "Report what is wrong, and which of it the filter repairs", []flagGroup{ruleFlags, findingFlags, checkFlags}, repairing(check)},
		{"diff", "[FILE...]", "Show the repairs as a unified diff", []flagGroup{ruleFlags, findingFlags}, repairing(diff)},
		{"flux", "[FILE...]", "Write the repairs as postRenderers for a Flux HelmRelease", []flagGroup{ruleFlags, findingFlags, fluxFlags}, repairing(flux)},
		{"adopt", "RELEASE [FILE...]", "Ready a running release, so that dropping replicas costs no pod", []flagGroup{ruleFlags, adoptFlags}, runAdopt},
		{"explain", "[RULE]", "List the rules, or explain one", nil, runExplain},
		{"version", "", "Print the version", nil, runVersion},
	}
}

// An invocation is one run of the program.
type invocation struct {
	settings
	command command
	args    []string
	version string
	console console
}

// Main runs hpafix and returns its exit status.
func Main(version string, args []string) int {
	in := &invocation{version: version}
	err := in.parse(args)
	in.console = newConsole(in.quiet, in.command.name == "")
	if err == nil {
		err = in.command.run(in)
	}
	if err == nil {
		return exitDone
	}
	in.console.fail(err)
	if errors.As(err, new(findingsError)) {
		return exitFindings
	}
	if reportErr := in.writeReport(report.Run{Result: &postrender.Result{}, Err: err, Version: version}); reportErr != nil && !errors.Is(err, errReport) {
		in.console.fail(reportErr)
	}
	return exitFailure
}

// write is how anything reaches standard output: once, and whole.
func write(output []byte) error {
	if _, err := os.Stdout.Write(output); err != nil {
		return fmt.Errorf("the output is incomplete: %w", err)
	}
	return nil
}

func runVersion(in *invocation) error { return write([]byte("hpafix " + in.version + "\n")) }

func runExplain(in *invocation) error {
	if len(in.args) == 0 {
		return write(report.ListRules(terminalStyle()))
	}
	var pages [][]byte
	for _, name := range in.args {
		rules := postrender.Rules()
		i := slices.IndexFunc(rules, func(r postrender.Rule) bool { return r.Name == name })
		if i < 0 {
			return unknownRule(name)
		}
		pages = append(pages, report.Explain(rules[i], terminalStyle()))
	}
	return write(bytes.Join(pages, []byte("\n")))
}

func unknownRule(name string) error {
	var names []string
	for _, rule := range postrender.Rules() {
		names = append(names, rule.Name)
	}
	return manifest.Unknown("rule", name, names)
}
