package cli

import (
	"errors"
	"os"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/krm"
	"github.com/hpafix/hpafix/internal/report"
)

// errNoInput stands for a person who typed the command alone, and is shown the help.
var errNoInput = errors.New("no input")

// A job is what the commands that run the rules over manifests have in common.
type job struct {
	*ruleFlags
	*gate
	// needsObject refuses input without one. Most likely `helm template` failed, earlier in the pipe.
	needsObject bool
	// readsNoInput is set if the objects come from elsewhere.
	readsNoInput bool
	input        *engine.Input
	// merged holds the options of all layers.
	merged config.Options
	// resourceList is set if hpafix was called as a KRM function.
	resourceList *krm.ResourceList
}

func declareJob(in *invocation, f *pflag.FlagSet) *job {
	return &job{ruleFlags: declareRuleFlags(in, f), gate: declareGate(in, f)}
}

// run reads the options and the input, runs the rules and writes --report.
func (j *job) run() (report.Run, error) {
	e, err := j.open()
	if err != nil {
		return report.Run{}, err
	}
	outcome, err := e.Run(engine.Surroundings{}, j.input)
	if err != nil {
		return report.Run{}, err
	}
	return j.in.publish(outcome, false)
}

// open reads the options and the input.
func (j *job) open() (*engine.Engine, error) {
	in := j.in
	if err := j.checkLevel(); err != nil {
		return nil, err
	}
	if len(in.args) == 0 && !j.readsNoInput {
		if isTerminal(os.Stdin) {
			return nil, errNoInput
		}
		in.args = []string{stdinArg}
	}
	// The options come first, so that an error in the input reaches the config file's report.
	layers, err := j.read()
	if err != nil {
		return nil, err
	}
	if j.input, err = in.readInputs(in.args); err != nil {
		return nil, err
	}
	if j.needsObject && !j.readsNoInput {
		if err := j.input.ExpectObject(); err != nil {
			return nil, err
		}
	}
	j.resourceList = krm.Find(j.input)
	if j.resourceList != nil {
		if layers.function, err = j.resourceList.Config(); err != nil {
			return nil, err
		}
		in.host = finding.Function
		in.settle(layers)
	}
	j.merged = withFilesRead(layers.merged().Options)
	if len(j.merged.Add) > 0 && j.resourceList != nil {
		return nil, errors.New("a KRM function cannot take `add`; list that file under the kustomization's resources")
	}
	if len(j.merged.Add) > 0 && in.command.name == "flux" {
		return nil, errFluxCannotAdd
	}
	return engine.New(j.merged, in.host)
}

var errFluxCannotAdd = errors.New(
	"--add: Flux cannot add objects to a release; put them beside the HelmRelease, and pass them with --with")
