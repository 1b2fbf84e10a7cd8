package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/helm"
)

// A command is what the first arguments select. The post-renderer has no name.
type command struct {
	name string
	// job, arguments, summary and example are for the help.
	job, arguments, summary, example string
	// declare declares the command's flags, and returns the function to run once they are parsed.
	declare func(*invocation, *pflag.FlagSet) func() error
	// verb is the Helm command, such as upgrade, that gets every argument which hpafix does not declare. It may be "".
	verb string
}

// The jobs by which the help groups the commands.
const (
	checking   = "Find what is wrong"
	withHelm   = "Deploy with Helm"
	withOthers = "Deploy in other ways"
	learning   = "Learn more"
)

func commands() []command {
	return []command{
		{
			arguments: "[FILE...]", declare: repairCommand,
			summary: "Repair the autoscalers in rendered manifests, from standard input or files",
			example: "helm template shop ./shop | hpafix --requests cpu=250m,memory=256Mi",
		},
		{
			job: checking, name: "check", arguments: "[FILE...]", declare: checkCommand,
			summary: "Report what is wrong with manifests, and what hpafix can repair",
			example: "helm template shop ./shop | hpafix check",
		},
		{
			job: checking, name: "diff", arguments: "[FILE...]", declare: diffCommand,
			summary: "Show the repairs as a diff",
			example: "helm template shop ./shop | hpafix diff --requests cpu=250m",
		},
		{
			job: checking, name: "lint", arguments: "CHART...", verb: "template", declare: lintCommand,
			summary: "Check charts with each of their autoscalers on",
			example: "helm hpafix lint ./shop",
		},
		{
			job: checking, name: "doctor", arguments: "[NAME...]", declare: doctorCommand,
			summary: "Say why running autoscalers do not work",
			example: "hpafix doctor -n shop",
		},
		{
			job: checking, name: "timeline", arguments: "[NAME...]", declare: timelineCommand,
			summary: "Show why it scaled, and what an overlay would have done",
			example: "hpafix timeline shop -n shop --since 12h --prometheus http://localhost:9090",
		},
		{
			job: checking, name: "suggest", arguments: "[NAME...]", declare: suggestCommand,
			summary: "Size requests from measured use",
			example: "hpafix suggest -n shop --prometheus http://localhost:9090 > requests.yaml",
		},
		{
			job: withHelm, name: "install", arguments: "RELEASE CHART", verb: "install",
			declare: helmAction(asUpgrade).declare,
			summary: "Run helm install with the repairs",
			example: "helm hpafix install shop ./shop --requests cpu=250m",
		},
		{
			job: withHelm, name: "upgrade", arguments: "RELEASE CHART", verb: "upgrade",
			declare: helmAction(asUpgrade).declare,
			summary: "Run helm upgrade with the repairs, and lose no pod",
			example: "helm hpafix upgrade --install shop ./shop --requests cpu=250m",
		},
		{
			job: withHelm, name: "diff upgrade", arguments: "RELEASE CHART", verb: "upgrade",
			declare: diffUpgradeCommand,
			summary: "Show what an upgrade would change",
			example: "helm hpafix diff upgrade shop ./shop --reuse-values",
		},
		{
			job: withHelm, name: "rollback", arguments: "RELEASE [REVISION]", verb: "rollback",
			declare: rollbackCommand,
			summary: "Run helm rollback, and lose no pod",
			example: "helm hpafix rollback shop 3",
		},
		{
			job: withHelm, name: "template", arguments: "RELEASE CHART", verb: "template",
			declare: helmAction(asTemplate).declare,
			summary: "Run helm template with the repairs",
			example: "helm hpafix template shop ./shop --requests cpu=250m",
		},
		{
			job: withHelm, name: "get", arguments: "RELEASE", declare: getCommand,
			summary: "Show the options that a release remembers",
			example: "helm hpafix get shop -n shop",
		},
		{
			job: withHelm, name: "list", declare: listCommand,
			summary: "List the releases that have options, or have lost them",
			example: "helm hpafix list -A",
		},
		{
			job: withOthers, name: "values", arguments: "RELEASE CHART", verb: "template",
			declare: helmAction(asValues).declare,
			summary: "Print the repairs as the chart's own values",
			example: "helm hpafix values shop ./shop --requests cpu=250m > repairs.yaml",
		},
		{
			job: withOthers, name: "flux", arguments: "[FILE...]", declare: fluxCommand,
			summary: "Write the repairs as patches for Flux",
			example: "hpafix flux --path clusters/prod --kube-context prod",
		},
		{
			job: withOthers, name: "argocd", declare: argoCDCommand,
			summary: "Render and repair an application, as a plugin of Argo CD",
			example: "generate: {command: [hpafix, argocd]}   # in the plugin.yaml",
		},
		{
			job: withOthers, name: "adopt", arguments: "[RELEASE] [KIND/NAME[=COUNT]...] [FILE...]",
			declare: adoptCommand,
			summary: "Ready what runs, so that removing replicas costs no pod",
			example: "hpafix adopt shop -n shop",
		},
		{
			job: learning, name: "explain", arguments: "[RULE or REASON]", declare: explainCommand,
			summary: "Explain a rule, or a reason that kubectl describe shows",
			example: "hpafix explain FailedGetResourceMetric",
		},
		{
			job: learning, name: "completion", arguments: "SHELL", declare: completionCommand,
			summary: "Print the completion script for bash, zsh, fish or powershell",
			example: "source <(hpafix completion bash)",
		},
		{
			job: learning, name: "version", declare: versionCommand,
			summary: "Print the version",
			example: "hpafix version",
		},
	}
}

func newFlagSet() *pflag.FlagSet {
	f := pflag.NewFlagSet("hpafix", pflag.ContinueOnError)
	f.SortFlags = false
	return f
}

// flags returns the command's flags, for looking at. Setting one has no effect on the run.
func (c command) flags() *pflag.FlagSet {
	f := newFlagSet()
	c.declareAll(&invocation{}, f)
	return f
}

// declareAll is declare, with kubectl's connection flags for a command that runs Helm.
func (c command) declareAll(in *invocation, f *pflag.FlagSet) func() error {
	run := c.declare(in, f)
	if c.verb != "" {
		declareKubectlFlagsForHelm(f, c.verb, &in.kubectl)
	}
	return run
}

func (c command) title() string { return strings.TrimSpace("hpafix " + c.name) }

func (c command) mayStartHelm() bool {
	return c.verb != "" || slices.Contains([]string{"check", "flux", "argocd"}, c.name)
}

// tree returns all commands, bound to this invocation.
func (in *invocation) tree() *cobra.Command {
	byTitle := map[string]*cobra.Command{}
	for _, c := range commands() {
		words := strings.Fields(c.title())
		byTitle[c.title()] = in.bind(c, words[len(words)-1])
		if parent := byTitle[strings.Join(words[:len(words)-1], " ")]; parent != nil {
			parent.AddCommand(byTitle[c.title()])
		}
	}
	in.root = byTitle["hpafix"]
	in.root.SilenceErrors = true
	in.root.SilenceUsage = true
	return in.root
}

func (in *invocation) bind(c command, name string) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: c.summary, Args: cobra.ArbitraryArgs, DisableFlagParsing: c.verb != ""}
	run := c.declareAll(in, cmd.Flags())
	cmd.SetHelpFunc(func(*cobra.Command, []string) { _ = in.help(c) }) // A failure could not be reported.
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return c.explainFlagError(cmd.Flags(), err) })
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		in.args = args
		if c.verb == "" {
			return run()
		}
		in.helmLine, err = helm.Parse(c.verb, args, cmd.Flags())
		// Any of Helm's arguments may name a file of values.
		in.possibleInputs = slices.Concat(withoutReportFile(args), in.helmLine.Files())
		if help, _ := cmd.Flags().GetBool("help"); help {
			return in.help(c)
		}
		if err != nil {
			return err
		}
		return run()
	}
	in.addCompletions(c, cmd)
	return cmd
}
