package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/wrapper"
)

// helmJob is `helm hpafix install`, `upgrade` and `template`.
type helmJob struct {
	*ruleFlags
	*gate
	yes    bool
	backup string
	own    *pflag.FlagSet

	// The rest is read from Helm's flags.
	connection             *cluster.Connection
	namespace, kubeVersion string
	intent                 wrapper.Intent
	postRenderer           string
	postRendererArgs       []string
}

func helmCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := &helmJob{ruleFlags: declareOwnRuleFlags(in, f), gate: declareGate(in, f), own: f}
	f.BoolVarP(&j.yes, "yes", "y", false, "adopt a running release without asking; required without a terminal")
	f.StringVar(&j.backup, "backup", "",
		"before adopting, save Helm's records to this `FILE`, which then holds the release's Secrets")
	return j.run
}

// takePostRenderer takes Helm's flags for a post-renderer out of the arguments.
// If that is hpafix itself, its arguments are this command's.
func (j *helmJob) takePostRenderer() error {
	f := newFlagSet()
	f.StringVar(&j.postRenderer, "post-renderer", "", "")
	f.StringArrayVar(&j.postRendererArgs, "post-renderer-args", nil, "")
	taken, rest := helm.Separate(j.in.args, f)
	j.in.args = rest
	if f.Parse(taken) != nil {
		return errors.New("--post-renderer and --post-renderer-args each need a value")
	}
	if strings.TrimSuffix(filepath.Base(j.postRenderer), ".exe") != "hpafix" {
		return nil
	}
	j.postRenderer = ""
	// The filter's flags that are Helm's here: the wrapper finds out what they say.
	f = newFlagSet()
	f.AddFlagSet(j.own)
	f.AddFlagSet(commands()[0].flags())
	if err := j.in.command.explainFlagError(f, f.Parse(j.postRendererArgs)); err != nil || f.NArg() == 0 {
		return err
	}
	return fmt.Errorf("--post-renderer-args %[1]s: write --add=%[1]s to add its objects to the release", f.Arg(0))
}

// observe reads those of Helm's flags that bear on hpafix, and leaves them for Helm.
func (j *helmJob) observe() {
	f := newFlagSet()
	j.connection = declareConnection(f)
	f.StringVarP(&j.namespace, "namespace", "n", "", "")
	f.StringVar(&j.kubeVersion, "kube-version", "", "")
	f.BoolVarP(&j.intent.GenerateName, "generate-name", "g", false, "")
	f.BoolP("install", "i", false, "")
	force := f.Bool("force", false, "")
	replace := f.Bool("force-replace", false, "")
	dryRun := f.String("dry-run", "none", "")
	f.Lookup("dry-run").NoOptDefVal = "client"
	helm.Observe(j.in.args, f)
	j.intent.Upgrade, j.intent.Replace = j.in.command.name == "upgrade", *force || *replace
	j.intent.DryRun = !slices.Contains([]string{"none", "false"}, *dryRun)
	j.intent.GenerateName = j.intent.GenerateName || f.Changed("name-template")
}

func (j *helmJob) run() error {
	if err := cmp.Or(j.takePostRenderer(), j.checkLevel()); err != nil {
		return err
	}
	j.observe()
	layers, err := j.read()
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted()
	defer stop()
	w, err := j.newWrapper(ctx, layers)
	if err != nil {
		return err
	}
	layers.flags.Namespace = j.namespace
	connection := withHelmVariables(*j.connection, layers)
	if j.in.command.name == "template" {
		return w.Template(ctx, connection.Namespace, j.judge)
	}
	c, err := cluster.Connect(connection)
	if err != nil {
		// Helm has the better word for it, and for arguments that are wrong besides.
		_, helmErr := w.Helm.Preview(ctx, w.Command)
		return cmp.Or(helmErr, err)
	}
	return j.change(ctx, w, c)
}

func (j *helmJob) newWrapper(ctx context.Context, l layers) (w *wrapper.Wrapper, err error) {
	options := l.merged().Options
	options.KubeVersion = cmp.Or(j.kubeVersion, options.KubeVersion)
	w = &wrapper.Wrapper{Notice: j.in.console.notice}
	if w.Engine, err = engine.New(options, finding.Shell); err != nil {
		return nil, err
	}
	if w.Helm, err = helm.Find(ctx); err != nil {
		return nil, err
	}
	if j.postRenderer != "" {
		if w.First, err = w.Helm.PostRenderer(ctx, j.postRenderer, j.postRendererArgs); err != nil {
			return nil, err
		}
	}
	w.Command, err = helm.Buffer(append([]string{j.in.command.name}, j.in.args...), os.Stdin)
	return w, err
}

// judge shows the findings, and stops the run where they call for it.
func (j *helmJob) judge(outcome *engine.Outcome) error {
	run, err := j.in.publish(outcome, false)
	if err != nil {
		return err
	}
	j.in.console.log(run.Findings, run.Host)
	return j.verdict(run)
}

func (j *helmJob) change(ctx context.Context, w *wrapper.Wrapper, c *cluster.Cluster) error {
	change, err := w.Prepare(ctx, c, j.intent)
	if err != nil {
		return err
	}
	if err := j.judge(change.Outcome); err != nil {
		return err
	}
	for _, notice := range change.LostRequests() {
		say(os.Stderr, notice) // even under --quiet
	}
	if err := change.Plan(ctx); err != nil {
		return err
	}
	config, err := change.PlainConfig()
	if err != nil {
		return err
	}
	if config != "" && !j.in.console.quiet {
		say(os.Stderr,
			"the plain --post-renderer hpafix would give other objects, and could roll the pods. It gives the same "+
				"with these files beside your options:")
		printLines(os.Stderr, strings.Split(strings.TrimSpace(config), "\n")...)
	}
	if change.Adoption != nil {
		a := adoption{dryRun: j.intent.DryRun, yes: j.yes, backup: j.backup, canAsk: isTerminal(os.Stdin),
			show: func(lines ...string) error {
				printLines(os.Stderr, lines...)
				return nil
			}}
		if err := a.carryOut(ctx, describeRelease(change.Name(), c), change.Adoption); err != nil {
			return err
		}
	}
	return change.Act(ctx)
}

func printLines(to *os.File, lines ...string) {
	for _, line := range lines {
		_, _ = fmt.Fprintln(to, report.Printable(line))
	}
}
