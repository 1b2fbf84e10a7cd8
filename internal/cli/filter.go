package cli

import (
	"bytes"
	"cmp"
	"os"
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
		run := report.Run{Result: result, Checking: in.command.name == "check", Version: in.version}
		if err := in.writeReport(run); err != nil {
			return err
		}
		return finish(in, j, run)
	}
}

func (in *invocation) readJob() (j job, err error) {
	// First, so that an error in the input reaches the config file's report.
	if j.options, err = in.resolveOptions(); err != nil {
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
		j.options, err = in.resolveOptions(c)
		return j, err
	}
	return j, nil
}

// resourceList returns the input's ResourceList, if that is what it is.
func resourceList(files []postrender.File) *manifest.Object {
	if len(files) != 1 || !bytes.Contains(files[0].Content, []byte("kind: "+report.KindResourceList)) &&
		!bytes.Contains(files[0].Content, []byte("config.kubernetes.io/v1")) {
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

func filter(in *invocation, j job, run report.Run) error {
	in.console.log(run.Findings)
	if err := in.verdict(run); err != nil {
		return err
	}
	output := run.Manifests()
	switch {
	case j.isResourceList:
		var err error
		if output, err = run.ResourceList(); err != nil {
			return err
		}
	case isEmpty(j.files):
		in.console.notice("the input is empty, so nothing was repaired. Helm 3 hands a post-renderer nothing under --output-dir.")
		if underHelm4() { // which takes empty output for a failure
			output = append(output, "# hpafix: no manifests\n"...)
		}
	}
	if err := write(output); err != nil {
		return err
	}
	in.console.getPastHelm(run.Findings)
	return nil
}

func check(in *invocation, _ job, run report.Run) error {
	if in.quiet && in.format == "text" {
		return in.verdict(run)
	}
	output, err := render(run, in.format, terminalStyle())
	if err != nil {
		return err
	}
	return cmp.Or(write(output), in.verdict(run))
}

func diff(in *invocation, j job, run report.Run) error {
	in.console.log(unrepaired(run.Findings))
	// patch finds a byte order mark as part of the first line.
	for i, file := range run.Files {
		if mark, ok := bytes.CutSuffix(j.files[i].Content, file.Before); ok && len(mark) > 0 {
			run.Files[i].Before, run.Files[i].After = j.files[i].Content, slices.Concat(mark, file.After)
		}
	}
	output, err := report.Diff(run.Files...)
	if err != nil {
		return err
	}
	return cmp.Or(write(output), in.verdict(run))
}
