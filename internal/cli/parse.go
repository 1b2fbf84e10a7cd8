package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
)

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

// parse takes flags before and after the command's name, and returns what to run.
func (in *invocation) parse(args []string) (run func() error, err error) {
	if i, c := findHelmCommand(args); i >= 0 {
		return in.parseAroundHelm(c, slices.Delete(slices.Clone(args), i, i+1))
	}
	// To find the name, it must know which flags take a value. This reading goes
	// on past an unknown flag, so that --report and --quiet apply to that error.
	all, known := commands(), newFlagSet()
	for _, c := range all {
		known.AddFlagSet(c.flags())
	}
	known.ParseErrorsAllowlist.UnknownFlags = true
	help, version := known.BoolP("help", "h", false, ""), known.Bool("version", false, "")
	err = known.Parse(args)
	in.named = known.Args()
	known.Visit(func(f *pflag.Flag) {
		if list, ok := f.Value.(pflag.SliceValue); ok {
			in.named = slices.Concat(in.named, list.GetSlice())
		} else if f.Name != "report" {
			in.named = slices.Concat(in.named, []string{f.Value.String()})
		}
	})
	defer func() {
		if err != nil {
			in.reportFile, _ = known.GetString("report")
			in.console.quiet, _ = known.GetBool("quiet")
		}
	}()
	if err != nil {
		return nil, err
	}

	in.command, in.args = all[0], known.Args()
	named := func() bool { return len(in.args) > 0 && known.ArgsLenAtDash() != 0 }
	if named() && in.args[0] == "help" {
		*help, in.args = true, in.args[1:]
	}
	if i := slices.IndexFunc(all, func(c command) bool { return named() && c.name == in.args[0] }); i > 0 {
		in.command, in.args = all[i], in.args[1:]
	}
	switch {
	case *help:
		return in.help, nil
	case *version:
		return in.printVersion, nil
	}
	if in.command.wrapsHelm() {
		return nil, fmt.Errorf("write %s before its flags", in.command.name)
	}
	own := newFlagSet()
	run = in.command.declare(in, own)
	return run, in.command.explainFlagError(own, own.Parse(args))
}

// findHelmCommand looks past the flags that Helm leaves before a plugin's arguments, such as -nNAME.
func findHelmCommand(args []string) (int, command) {
	for i, arg := range args {
		if j := slices.IndexFunc(commands(), func(c command) bool { return c.name == arg && c.wrapsHelm() }); j >= 0 {
			return i, commands()[j]
		}
		if attached := strings.Contains(arg, "=") ||
			strings.HasPrefix(arg, "-n") && len(arg) > 2; !strings.HasPrefix(arg, "-") || !attached {
			break
		}
	}
	return -1, command{}
}

func (in *invocation) parseAroundHelm(c command, args []string) (run func() error, err error) {
	own := newFlagSet()
	in.command, run = c, c.declare(in, own)
	help := own.BoolP("help", "h", false, "")
	ours, helms := helm.Separate(args, own)
	// Any of Helm's arguments may name a file of values.
	in.args, in.named = helms, slices.Clone(helms)
	err = own.Parse(ours)
	if *help {
		return in.help, nil
	}
	return run, err
}

func (c command) explainFlagError(own *pflag.FlagSet, err error) error {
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

// checkChoice returns an error unless a flag is unset or has one of some values.
func checkChoice(flag, what, value string, choices []string) error {
	if value != "" && !slices.Contains(choices, value) {
		return fmt.Errorf("%s: %w", flag, manifest.Unknown(what, value, choices))
	}
	return nil
}
