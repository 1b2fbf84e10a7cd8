package cli

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/action"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
)

var shells = map[string]func(*cobra.Command, io.Writer) error{
	"bash":       func(root *cobra.Command, w io.Writer) error { return root.GenBashCompletionV2(w, true) },
	"fish":       func(root *cobra.Command, w io.Writer) error { return root.GenFishCompletion(w, true) },
	"powershell": (*cobra.Command).GenPowerShellCompletionWithDesc,
	"zsh":        (*cobra.Command).GenZshCompletion,
}

func shellNames() []string { return slices.Sorted(maps.Keys(shells)) }

func completionCommand(in *invocation, _ *pflag.FlagSet) func() error {
	return func() error {
		if len(in.args) != 1 {
			return errors.New("completion needs a shell: " + strings.Join(shellNames(), ", "))
		}
		if shells[in.args[0]] == nil {
			return manifest.Unknown("shell", in.args[0], shellNames())
		}
		var script bytes.Buffer
		if err := shells[in.args[0]](in.root, &script); err != nil {
			return err
		}
		return in.write(script.Bytes())
	}
}

// choices returns the values of a flag that has a fixed set of them.
func choices(c command, flag string) []string {
	switch flag {
	case "skip", "only":
		return fixes.RuleNames()
	case "output":
		switch c.name {
		case "suggest":
			return suggestFormats
		case "timeline":
			return report.TimelineFormats
		case "get", "list":
			return optionFormats
		}
		return report.Formats
	case "fail-on":
		return action.FailLevels
	case "drop-replicas":
		return fixes.DropPolicies
	}
	return nil
}

// offer completes with some words, or with file names if words is nil.
func offer(words []string) ([]string, cobra.ShellCompDirective) {
	if words == nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

// completeFlag offers the values of one of the command's own flags.
func completeFlag(c command, flag *pflag.Flag, kubeconfig string) ([]string, cobra.ShellCompDirective) {
	switch name := kubectlName(flag); name {
	case "context", "cluster", "user":
		return cluster.Connection{Kubeconfig: kubeconfig}.Names(name), cobra.ShellCompDirectiveNoFileComp
	}
	return offer(choices(c, flag.Name))
}

func (in *invocation) addCompletions(c command, cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		complete := func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			kubeconfig, _ := cmd.Flags().GetString("kubeconfig")
			return completeFlag(c, flag, kubeconfig)
		}
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // It fails only if the flag is missing or has one.
	})
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		switch {
		case c.verb != "":
			return in.completeForHelm(c, cmd, args, typed)
		case c.name == "explain":
			return offer(fixes.RuleNames())
		case c.name == "completion":
			return offer(shellNames())
		}
		return offer(nil)
	}
}

// completeForHelm completes the values of hpafix's own flags. It asks Helm for the rest, such as releases and charts.
func (in *invocation) completeForHelm(
	c command, cmd *cobra.Command, args []string, typed string,
) ([]string, cobra.ShellCompDirective) {
	line, err := helm.Parse(c.verb, args, cmd.Flags())
	if len(args) > 0 {
		name, isFlag := strings.CutPrefix(args[len(args)-1], "--")
		flag := cmd.Flags().Lookup(name)
		if isFlag && takesValue(flag) {
			return completeFlag(c, flag, line.Value("kubeconfig"))
		}
	}
	words := withHelmNames(line, cmd.Flags()).Args()
	if err != nil && len(args) > 0 { // The user is typing the value of the last flag.
		words = append(words, args[len(args)-1])
	}
	h := helm.Helm{Runner: in.env.Helm}
	answer, _ := h.Output(cmd.Context(),
		helm.Call{Args: slices.Concat([]string{cobra.ShellCompRequestCmd}, words, []string{typed})})
	// The last line of the answer is a colon and the directive.
	offers := strings.Split(strings.TrimSpace(string(answer)), "\n")
	directive, _ := strconv.Atoi(strings.TrimPrefix(offers[len(offers)-1], ":"))
	return offers[:len(offers)-1], cobra.ShellCompDirective(directive)
}
