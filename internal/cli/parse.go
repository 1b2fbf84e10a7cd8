package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/manifest"
)

// parse takes flags before and after the command's name. It reads on past an
// unknown flag, so that --report and --quiet also apply to that error.
func (in *invocation) parse(args []string) error {
	flags := newFlagSet(&in.settings, ruleFlags, findingFlags, checkFlags, fluxFlags, adoptFlags)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	help, version := flags.BoolP("help", "h", false, ""), flags.Bool("version", false, "")
	if err := flags.Parse(args); err != nil {
		return err
	}
	in.args = flags.Args()
	named := func() bool { return len(in.args) > 0 && flags.ArgsLenAtDash() != 0 }
	if named() && in.args[0] == "help" {
		*help, in.args = true, in.args[1:]
	}
	all := commands()
	in.command = all[0]
	if i := slices.IndexFunc(all, func(c command) bool { return named() && c.name == in.args[0] }); i > 0 {
		in.command, in.args = all[i], in.args[1:]
	}
	switch {
	case *help:
		in.command.run = runHelp
		return nil
	case *version:
		in.command.run = runVersion
		return nil
	}
	return cmp.Or(in.command.checkFlags(args), in.checkChoices())
}

func (c command) checkFlags(args []string) error {
	own := newFlagSet(&settings{}, c.flags...)
	err := own.Parse(args)
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name := "--" + unknown.GetSpecifiedName()
	if unknown.GetSpecifiedShortnames() != "" {
		name = "-" + unknown.GetSpecifiedShortnames()
	}
	// Helm hands each --post-renderer-args on as one argument.
	if flag, _, hasSpace := strings.Cut(name, " "); hasSpace {
		return fmt.Errorf("%s and its value arrived as one argument; write %[1]s=VALUE", flag)
	}
	var names []string
	own.VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	if nearest := manifest.Nearest(name, names); nearest != "" && len(name) > 2 {
		return fmt.Errorf("unknown flag %s; did you mean %s?", name, nearest)
	}
	return fmt.Errorf("unknown flag %s; see `%s --help`", name, c.title())
}

func (in *invocation) checkChoices() error {
	if levels := []string{"error", "warning", "never"}; in.failOn != "" && !slices.Contains(levels, in.failOn) {
		return fmt.Errorf("--fail-on: %w", manifest.Unknown("level", in.failOn, levels))
	}
	if !slices.Contains(formats, in.format) {
		return fmt.Errorf("--output: %w", manifest.Unknown("format", in.format, formats))
	}
	return nil
}

func (c command) title() string { return strings.TrimSpace("hpafix " + c.name) }

func runHelp(in *invocation) error {
	var b strings.Builder
	shown := []command{in.command}
	if in.command.name == "" {
		b.WriteString("hpafix makes a Helm chart's autoscalers work, without forking the chart.\n\n" +
			"  helm upgrade --install RELEASE CHART --post-renderer hpafix\n" +
			"  helm template RELEASE CHART | hpafix check\n\n")
		shown = commands()
	}
	b.WriteString("Usage:\n")
	for _, c := range shown {
		fmt.Fprintf(&b, "  %-32s%s\n", c.title()+" "+c.arguments, c.summary)
	}
	if len(in.command.flags) > 0 {
		usages := newFlagSet(&settings{}, in.command.flags...).FlagUsagesWrapped(terminalStyle().Width)
		b.WriteString("\nFlags:\n" + strings.ReplaceAll(usages, "[=true|false]", "             "))
	}
	b.WriteString("\nExit status: 0 done, 1 findings at or above --fail-on, 2 bad usage or input, or a failure.\n")
	return write([]byte(b.String()))
}

// configPath is never found implicitly: an upgrade must not depend on the working directory.
func (s *settings) configPath() string { return cmp.Or(s.configFile, os.Getenv("HPAFIX_CONFIG")) }
