package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/action"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
)

// ruleFlags are the flags of every command that runs the rules.
type ruleFlags struct {
	in         *invocation
	options    config.Options
	requests   []string
	configFile string
	// emptied has the flags that were given an empty value, which forgets what a release remembers.
	emptied []string
	failOn  string
	// flags has these and the command's other flags.
	flags *pflag.FlagSet
}

func declareRuleFlags(in *invocation, f *pflag.FlagSet) *ruleFlags {
	r := declareOwnRuleFlags(in, f)
	o := &r.options
	f.StringArrayVarP(&o.Values, "values", "f", nil, "layer this values `FILE` over those of --chart")
	f.StringArrayVar(&o.Set, "set", nil, "layer `KEY=VALUE` over the values files")
	f.StringVarP(&o.Namespace, "namespace", "n", "", "the release's `NAMESPACE`")
	f.StringVar(&o.KubeVersion, "kube-version", "", "the cluster's `VERSION`, such as 1.29 (default: a current one)")
	return r
}

// declareOwnRuleFlags declares the rule flags that Helm does not have itself.
func declareOwnRuleFlags(in *invocation, f *pflag.FlagSet) *ruleFlags {
	r := &ruleFlags{in: in, flags: f}
	o := &r.options
	f.StringVar(&r.configFile, "config", "", "read options from this `FILE` (also HPAFIX_CONFIG); flags win over it")
	f.StringArrayVar(&r.requests, "requests", nil, "a `LIST` of last-resort requests: cpu=AMOUNT,memory=AMOUNT")
	f.StringArrayVar(&o.RequestsFrom, "requests-from", nil,
		"take requests from the manifests, VPAs or KRR report in this `FILE`")
	f.StringArrayVar(&o.Overlays, "overlay", nil,
		"merge the partial workloads and autoscalers in this `FILE`")
	f.StringVar(&o.Chart, "chart", "", "take helm-toolkit's requests from the chart at this `PATH`")
	f.StringArrayVar(&o.With, "with", nil, "also read the objects in this `FILE`, which live outside the chart")
	f.StringArrayVar(&o.Add, "add", nil,
		"add the objects in this `FILE` to the release, such as HPAs for a chart that has none")
	f.StringVar(&o.Container, "container", "", "scale on the container with this `NAME` alone")
	f.StringVar(&o.DropReplicas, "drop-replicas", "",
		"`WHEN` to drop replicas: safe (the default), or always, even where that may cost pods")
	f.StringArrayVar(&o.Skip, "skip", nil, "do not run these `RULES`, separated by commas")
	f.StringArrayVar(&o.Only, "only", nil, "run only these `RULES`")
	f.BoolVarP(&in.env.Quiet, "quiet", "q", false, "print no findings")
	return r
}

func (r *ruleFlags) withFailOn() *ruleFlags {
	r.flags.StringVar(&r.failOn, "fail-on", "",
		"exit 1 on findings of this `LEVEL`: error, warning or never (default: warning for a check, else never)")
	r.flags.StringVar(&r.in.reportFile, "report", "",
		"also write the findings, or the fatal error, to this `FILE`: .json, .sarif or text")
	return r
}

func (in *invocation) declareFormat(f *pflag.FlagSet) {
	f.StringVarP(&in.format, "output", "o", "text", "the report's `FORMAT`: text, json, sarif or github")
	f.BoolVarP(&in.verbose, "verbose", "v", false, "show every finding in full")
}

// layers are the sources of options, weakest first.
type layers struct {
	// function is the config of a KRM function.
	file, function, flags config.Config
	hasFile               bool
}

func (l layers) merged() config.Config {
	return config.Layer(config.Layer(l.file, l.function), l.flags)
}

// read reads the flags and the config file. hpafix never looks for that file by itself, because an
// upgrade must not depend on the working directory.
func (r *ruleFlags) read() (l layers, err error) {
	if err := checkChoice("--fail-on", "level", r.failOn, action.FailLevels); err != nil {
		return l, err
	}
	if err := checkChoice("--output", "format", r.in.format, report.Formats); err != nil {
		return l, err
	}
	// An empty value forgets what a release remembers, and names no file.
	for flag, files := range map[string]*[]string{
		"--requests-from": &r.options.RequestsFrom, "--overlay": &r.options.Overlays, "--add": &r.options.Add,
	} {
		if slices.Contains(*files, "") {
			r.emptied = append(r.emptied, flag)
		}
		*files = slices.DeleteFunc(*files, func(name string) bool { return name == "" })
	}
	if name := cmp.Or(r.configFile, r.in.env.Getenv("HPAFIX_CONFIG")); name != "" {
		r.in.possibleInputs = append(r.in.possibleInputs, name)
		r.in.settingsFiles = []string{name}
		l.hasFile = true
		if l.file, err = config.ReadFile(name); err != nil {
			return l, err
		}
	}
	l.flags = config.Config{Options: r.options, Report: r.in.reportFile}
	l.flags.Skip = config.SplitCommas(r.options.Skip)
	l.flags.Only = config.SplitCommas(r.options.Only)
	r.in.noteFiles(l)
	if l.flags.Requests, err = config.ParseRequests(r.requests); err != nil {
		return l, fmt.Errorf("--requests: %w", err)
	}
	return l, nil
}

// chosen returns the options of all layers. It reads their files once, since a file may be a pipe.
func (r *ruleFlags) chosen(l layers) config.Chosen {
	o := config.Chosen{Options: l.merged().Options, HasConfigFile: l.hasFile, Emptied: r.emptied}
	if l.file.AddsNothing {
		o.Emptied = append(o.Emptied, "--add")
	}
	r.flags.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			o.Flags = append(o.Flags, "--"+f.Name)
		}
	})
	o.Files = map[string][]byte{}
	for _, name := range slices.Concat(o.RequestsFrom, o.Overlays, o.With, o.Add, o.Values) {
		// The engine says what is wrong with a file that cannot be read.
		if content, err := (&manifest.Reader{Files: o.Files}).ReadFile(name); err == nil {
			o.Files[name] = content
		}
	}
	return o
}

// noteFiles notes where the report goes, and the files that it must not overwrite.
func (in *invocation) noteFiles(l layers) {
	merged := l.merged()
	in.reportFile = merged.Report
	in.possibleInputs = append(in.possibleInputs, merged.Paths()...)
	in.settingsFiles = slices.Concat(merged.Values, in.settingsFiles)
}
