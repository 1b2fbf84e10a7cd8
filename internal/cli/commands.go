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
	name, arguments, summary string
	// declare declares the command's flags, and returns what runs once they are parsed.
	declare func(*invocation, *pflag.FlagSet) func() error
	// verb is set if every argument that the command does not declare goes to this command of Helm's.
	verb string
}

func commands() []command {
	plain := func(name, arguments, summary string, declare func(*invocation, *pflag.FlagSet) func() error) command {
		return command{name: name, arguments: arguments, summary: summary, declare: declare}
	}
	withHelm := func(name, verb, summary string, a helmAction) command {
		return command{name, "RELEASE CHART ...", summary + "; other flags are Helm's", a.declare, verb}
	}
	return []command{
		plain("", "[FILE...]", "Repair manifests: standard input, files or folders to standard output", repairCommand),
		withHelm("install", "install", "Run helm install with the repairs", asUpgrade),
		withHelm("upgrade", "upgrade", "Run helm upgrade with the repairs, and lose no pod", asUpgrade),
		{
			"rollback", "RELEASE [REVISION]", "Run helm rollback, and lose no pod; other flags are Helm's",
			rollbackCommand,
			"rollback",
		},
		withHelm("template", "template", "Run helm template with the repairs", asTemplate),
		withHelm("values", "template", "Print the repairs as a values file of the chart", asValues),
		{
			"lint", "CHART ...", "Judge a chart with each of its autoscalers on; other flags are Helm's", lintCommand,
			"template",
		},
		plain("check", "[FILE...]", "Report what is wrong, and which of it the filter repairs", checkCommand),
		plain("diff", "[FILE...]", "Show the repairs as a unified diff", diffCommand),
		{
			"diff upgrade", "RELEASE CHART ...", "Show what an upgrade would change; other flags are Helm's",
			diffUpgradeCommand, "upgrade",
		},
		plain("get", "RELEASE", "Show the options that a release remembers", getCommand),
		plain("flux", "[FILE...]", "Write the repairs as postRenderers for a Flux HelmRelease", fluxCommand),
		plain("argocd", "", "Render and repair an application; Argo CD runs this, as a plugin", argoCDCommand),
		plain("adopt", "[RELEASE] [KIND/NAME...] [FILE...]",
			"Ready a running release, so that dropping replicas costs no pod",
			adoptCommand),
		plain("doctor", "[NAME...]", "Say why running autoscalers do not work; reads the cluster", doctorCommand),
		plain("suggest", "[NAME...]", "Size requests from measured use, as an overlay; reads the cluster",
			suggestCommand),
		plain("explain", "[RULE]", "List the rules, or explain one", explainCommand),
		plain("completion", "SHELL", "Print the completion script for bash, zsh, fish or powershell",
			completionCommand),
		plain("version", "", "Print the version", versionCommand),
	}
}

func takeKubectlsContext(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	if name == "context" {
		return "kube-context"
	}
	return pflag.NormalizedName(name)
}

func newFlagSet() *pflag.FlagSet {
	f := pflag.NewFlagSet("hpafix", pflag.ContinueOnError)
	f.SortFlags = false
	return f
}

// flags returns the command's flags, bound to nothing.
func (c command) flags() *pflag.FlagSet {
	f := newFlagSet()
	c.declare(&invocation{}, f)
	return f
}

func (c command) title() string { return strings.TrimSpace("hpafix " + c.name) }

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
	in.root.SilenceErrors, in.root.SilenceUsage = true, true
	return in.root
}

func (in *invocation) bind(c command, name string) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: c.summary, Args: cobra.ArbitraryArgs, DisableFlagParsing: c.verb != ""}
	run := c.declare(in, cmd.Flags())
	if cmd.Flags().Lookup("kube-context") != nil {
		cmd.Flags().SetNormalizeFunc(takeKubectlsContext)
	}
	cmd.SetHelpFunc(func(*cobra.Command, []string) { _ = in.help(c) }) // there is nowhere left to report a failure
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return c.explainFlagError(cmd.Flags(), err) })
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		in.args = args
		if c.verb == "" {
			return run()
		}
		in.helmLine, err = helm.Parse(c.verb, args, cmd.Flags())
		// Any of Helm's arguments may name a file of values.
		in.named = slices.Concat(args, in.helmLine.Values("values"))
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
