package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/action"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/helm"
)

// A helmAction picks the action of a command that takes Helm's arguments. Each such command takes the flags of
// upgrade, so that the user can run any of them with the same arguments.
type helmAction func(action.Upgrade) action.Action

func asUpgrade(a action.Upgrade) action.Action  { return a }
func asTemplate(a action.Upgrade) action.Action { return action.Template{HelmCommand: a.HelmCommand} }
func asValues(a action.Upgrade) action.Action   { return action.Values{HelmCommand: a.HelmCommand} }
func asLint(a action.Upgrade) action.Action     { return action.Lint{HelmCommand: a.HelmCommand} }

func diffUpgradeCommand(in *invocation, f *pflag.FlagSet) func() error {
	f.BoolVar(&in.hasDetailedExit, "detailed-exitcode", false, "exit 2 if something would change, and 1 on an error")
	return helmAction(func(a action.Upgrade) action.Action {
		return action.DiffUpgrade{Upgrade: a, FailsOnChange: in.hasDetailedExit}
	}).declare(in, f)
}

func lintCommand(in *invocation, f *pflag.FlagSet) func() error {
	in.declareFormat(f)
	return helmAction(asLint).declare(in, f)
}

func (choose helmAction) declare(in *invocation, f *pflag.FlagSet) func() error {
	var a action.Upgrade
	rules := declareOwnRuleFlags(in, f).withFailOn()
	declareAdoption(f, &a.Adoption)
	return func() error {
		a.Line = in.helmLine
		postRenderer := strings.TrimSuffix(filepath.Base(a.Line.Value("post-renderer")), ".exe")
		if postRenderer == "hpafix" {
			if err := in.takePostRendererArgs(f, a.Line.Values("post-renderer-args")); err != nil {
				return err
			}
			a.Line = a.Line.Without("post-renderer", "post-renderer-args")
		}
		layers, err := rules.read()
		if err != nil {
			return err
		}
		a.Options = rules.chosen(layers)
		a.FailOn = action.FailOn(rules.failOn)
		a.Options.KubeVersion = cmp.Or(a.Line.Value("kube-version"), a.Options.KubeVersion)
		return in.runConnected(a.Line, f, func(line helm.CommandLine, connection cluster.Connection) error {
			if connection.Namespace != "" {
				line = line.With("namespace", connection.Namespace)
			}
			a.Line = line
			a.Connection = connection
			return in.run(choose(a))
		})
	}
}

// takePostRendererArgs reads the arguments of `--post-renderer hpafix` as if they were this command's own flags.
func (in *invocation) takePostRendererArgs(own *pflag.FlagSet, args []string) error {
	// Flags that only the post-renderer has, such as --namespace, are accepted and ignored. This command learns
	// the same things from Helm's arguments.
	f := newFlagSet()
	f.AddFlagSet(own)
	f.AddFlagSet(commands()[0].flags())
	if err := f.Parse(args); err != nil {
		return in.command.explainFlagError(f, err)
	}
	if f.NArg() == 0 {
		return nil
	}
	return fmt.Errorf("--post-renderer-args %[1]s: write --add=%[1]s to add its objects to the release", f.Arg(0))
}

func declareAdoption(f *pflag.FlagSet, a *action.Adoption) {
	f.BoolVarP(&a.Yes, "yes", "y", false, "adopt a running release, or take pods away, without asking")
	f.StringVar(&a.Backup, "backup", "",
		"before editing Helm's records, save them to this `FILE`, which then holds the release's Secrets")
}

func rollbackCommand(in *invocation, f *pflag.FlagSet) func() error {
	var a action.Rollback
	declareAdoption(f, &a.Adoption)
	f.BoolVarP(&in.env.Quiet, "quiet", "q", false, "print no notices")
	return func() error {
		return in.runConnected(in.helmLine, f, func(line helm.CommandLine, connection cluster.Connection) error {
			a.Line = line
			a.Connection = connection
			return in.run(a)
		})
	}
}
