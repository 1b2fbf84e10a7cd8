package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/wrapper"
)

// A helmJob is what the commands that run the user's Helm have in common.
type helmJob struct {
	*ruleFlags
	*gate
	own *pflag.FlagSet
	// intent and connection are read from Helm's flags and variables.
	intent     helm.Intent
	connection cluster.Connection
	// configNamespace is the config file's, which Helm is never told.
	configNamespace string
}

func declareHelmJob(in *invocation, f *pflag.FlagSet) *helmJob {
	return &helmJob{ruleFlags: declareOwnRuleFlags(in, f), gate: declareGate(in, f), own: f}
}

// run makes a command of what is to be done with the wrapper.
func (j *helmJob) run(do func(context.Context, *wrapper.Wrapper) error) func() error {
	return func() error {
		ctx, stop := untilInterrupted()
		defer stop()
		w, err := j.newWrapper(ctx)
		if err != nil {
			return err
		}
		return do(ctx, w)
	}
}

func templateCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := declareHelmJob(in, f)
	declareAdoption(f) // so that one line serves for install and template
	return j.run(func(ctx context.Context, w *wrapper.Wrapper) error {
		return w.Template(ctx, cmp.Or(j.connection.Namespace, j.configNamespace), func(outcome *engine.Outcome) error {
			run, err := in.publish(outcome, false)
			if err != nil {
				return err
			}
			in.console.log(run.Findings, run.Host)
			return j.verdict(run)
		})
	})
}

// takeOwnArguments is for a command line whose post-renderer is hpafix itself. Its arguments are then this command's.
func (j *helmJob) takeOwnArguments(args []string) error {
	// The filter's flags that are Helm's here are read and dropped: the wrapper finds out what they say.
	f := newFlagSet()
	f.AddFlagSet(j.own)
	f.AddFlagSet(commands()[0].flags())
	if err := j.in.command.explainFlagError(f, f.Parse(args)); err != nil || f.NArg() == 0 {
		return err
	}
	return fmt.Errorf("--post-renderer-args %[1]s: write --add=%[1]s to add its objects to the release", f.Arg(0))
}

func (j *helmJob) newWrapper(ctx context.Context) (w *wrapper.Wrapper, err error) {
	line := j.in.helmLine
	postRenderer, postRendererArgs := line.Value("post-renderer"), line.Values("post-renderer-args")
	if strings.TrimSuffix(filepath.Base(postRenderer), ".exe") == "hpafix" {
		postRenderer, err = "", j.takeOwnArguments(postRendererArgs)
	}
	if err = cmp.Or(err, j.checkLevel()); err != nil {
		return nil, err
	}
	w = &wrapper.Wrapper{Notice: j.in.console.notice}
	if err := j.readOptions(w); err != nil {
		return nil, err
	}
	if w.Helm, err = helm.Find(ctx); err != nil {
		return nil, err
	}
	if postRenderer != "" {
		if w.First, err = w.Helm.PostRenderer(ctx, postRenderer, postRendererArgs); err != nil {
			return nil, err
		}
	}
	if line, j.intent, err = line.Without("post-renderer", "post-renderer-args").Settle(w.Helm.Major); err != nil {
		return nil, err
	}
	j.connection = helmsConnection(line)
	if j.connection.Namespace != "" {
		line = line.With("namespace", j.connection.Namespace)
	}
	w.Command, err = line.Buffer(os.Stdin)
	return w, err
}

func (j *helmJob) readOptions(w *wrapper.Wrapper) error {
	j.own.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			w.Given = append(w.Given, "--"+f.Name)
		}
	})
	// An empty value forgets what the release remembers, and names no file.
	for _, files := range []*[]string{&j.options.RequestsFrom, &j.options.Overlays, &j.options.Add} {
		*files = slices.DeleteFunc(*files, func(name string) bool { return name == "" })
	}
	layers, err := j.read()
	if err != nil {
		return err
	}
	w.Options = withFilesRead(layers.merged().Options)
	w.HasConfig = layers.hasFile
	j.configNamespace = layers.file.Namespace
	w.Options.KubeVersion = cmp.Or(j.in.helmLine.Value("kube-version"), w.Options.KubeVersion)
	// Bad options should not wait for a dry run.
	_, err = engine.New(w.Options, j.in.host)
	return err
}
