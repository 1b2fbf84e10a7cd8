package cli

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/postrender"
)

// A job is the input and options of a command that runs the rules.
type job struct {
	files          []postrender.File
	options        postrender.Options
	isResourceList bool
}

// repairing makes a command of what is to be done with the result.
func repairing(finish func(*invocation, job, report.Run) error) func(*invocation) error {
	return func(in *invocation) error {
		if len(in.args) == 0 {
			if isTerminal(os.Stdin) {
				return runHelp(in)
			}
			in.args = []string{stdinArg}
		}
		j, err := in.readJob()
		if err != nil {
			return err
		}
		renderer, err := postrender.New(j.options)
		if err != nil {
			return err
		}
		result, err := renderer.Repair(j.files...)
		if err != nil {
			return err
		}
		in.noteUnusedOptions(j.options, result)
		run := report.Run{Result: result, Checking: in.command.name == "check", Version: in.version}
		if err := in.writeReport(run); err != nil {
			return err
		}
		return finish(in, j, run)
	}
}

// noteUnusedOptions catches a slip in a name, which would silently undo a skip.
// It is no finding, since one config file may serve many releases.
func (in *invocation) noteUnusedOptions(options postrender.Options, result *postrender.Result) {
	for _, entry := range options.Autoscalers {
		used := slices.ContainsFunc(result.Autoscalers, func(a postrender.Autoscaler) bool {
			matches, _ := path.Match(entry.Name, a.Object.Name)
			return matches
		})
		if !used && len(result.Autoscalers) > 0 {
			in.console.notice(fmt.Sprintf("the config's entry for %q matches no autoscaler.", entry.Name))
		}
	}
}

func (in *invocation) readJob() (j job, err error) {
	// First, so that an error in the input reaches the config file's report.
	base, err := in.loadConfig()
	if err != nil {
		return j, err
	}
	if j.options, err = in.resolveOptions(base); err != nil {
		return j, err
	}
	if j.files, err = readInputs(in.args); err != nil {
		return j, err
	}
	list := resourceList(j.files)
	if j.isResourceList = list != nil; j.isResourceList {
		c, err := readFunctionConfig(list.Get("functionConfig"))
		if err != nil {
			return j, err
		}
		j.options, err = in.resolveOptions(layer(base, c))
		return j, err
	}
	return j, nil
}

// resourceList returns the input's ResourceList, if that is what it is.
func resourceList(files []postrender.File) *manifest.Object {
	// The search spares other inputs a second reading.
	if len(files) != 1 || !bytes.Contains(files[0].Content, []byte("config.kubernetes.io/v1")) {
		return nil
	}
	stream, err := manifest.Read(files[0].Name, files[0].Content, report.IsResourceList)
	if err != nil || len(stream.Lists) != 1 {
		return nil // the filter reports what is wrong
	}
	return stream.Lists[0]
}

// readFunctionConfig also takes a ConfigMap, which is how kpt passes key=value.
func readFunctionConfig(v manifest.Value) (config, error) {
	if v.Get("kind").Str() == "ConfigMap" {
		v = v.Get("data")
	}
	return readConfig(v, ".")
}
