package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/manifest"
)

// findCommand sets the command, whose name may stand among the flags. It returns the arguments with that name first.
func (in *invocation) findCommand(args []string) ([]string, error) {
	in.command = commands()[0]
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		return args, nil
	}
	// Helm leaves some of its own flags before a plugin's arguments, such as -nNAME.
	start := slices.IndexFunc(args, func(arg string) bool { return !isFlagWithValue(arg) })
	if c := commandAt(args[max(start, 0):]); c.verb != "" {
		in.command = c
		return moveToFront(args, start, len(strings.Fields(c.name))), nil
	}

	words, at, flags := in.skim(args)
	in.command = commandAt(words)
	switch {
	case flags.Changed("version"):
		return []string{"version"}, nil
	case len(words) == 0:
		return args, nil
	case words[0] == "help":
		return words, nil
	case in.command.verb != "":
		return nil, fmt.Errorf("write %s before its flags", in.command.name)
	case in.command.name != "":
		return moveToFront(args, at, 1), nil
	case words[0] != stdinArg:
		if _, err := os.Stat(words[0]); errors.Is(err, os.ErrNotExist) {
			return nil, notFound(words[0])
		}
	}
	return args, nil
}

// isFlagWithValue reports whether one argument holds both a flag and its value, as --set=a=b and -nNAME do.
func isFlagWithValue(arg string) bool {
	isNamespace := strings.HasPrefix(arg, "-n") && arg != "-n"
	hasValue := isNamespace || strings.Contains(arg, "=")
	return strings.HasPrefix(arg, "-") && hasValue
}

// skim reads the arguments with the flags of all commands, and goes on past an unknown one, so that --report and
// --quiet apply to that error too. It returns the words that may name a command, and the place of the first.
func (in *invocation) skim(args []string) (words []string, at int, flags *pflag.FlagSet) {
	// Add kubectl's flags first. The first declaration of a flag wins, and template declares --server without -s.
	flags = kubectlFlags(&cluster.Connection{})
	for _, c := range commands() {
		flags.AddFlagSet(c.flags())
	}
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.BoolP("help", "h", false, "")
	flags.Bool("version", false, "")
	flags.SetInterspersed(false)
	_ = flags.Parse(args) // The command parses its flags again, and reports any error.
	at = len(args) - flags.NArg()
	followsDoubleDash := flags.ArgsLenAtDash() == 0
	if !followsDoubleDash {
		flags.SetInterspersed(true)
		_ = flags.Parse(slices.Clone(args[at:]))
		words = flags.Args()
	}
	in.possibleInputs = slices.Clone(flags.Args())
	flags.Visit(func(f *pflag.Flag) {
		if list, ok := f.Value.(pflag.SliceValue); ok {
			in.possibleInputs = append(in.possibleInputs, list.GetSlice()...)
		} else if f.Name != "report" {
			in.possibleInputs = append(in.possibleInputs, f.Value.String())
		}
	})
	in.reportFile, _ = flags.GetString("report")
	in.env.Quiet, _ = flags.GetBool("quiet")
	return words, at, flags
}

// commandAt returns the command with the longest name that the words start with.
func commandAt(words []string) (found command) {
	for _, c := range commands() {
		if name := strings.Fields(c.name); len(words) >= len(name) && slices.Equal(words[:len(name)], name) {
			found = c
		}
	}
	return found
}

func moveToFront(args []string, at, count int) []string {
	return slices.Concat(args[at:at+count], args[:at], args[at+count:])
}

// notFound explains a word that is neither a command nor a file.
func notFound(word string) error {
	var names []string
	for _, c := range commands()[1:] {
		names = append(names, c.name)
	}
	helmCommands := strings.Fields("uninstall delete ls status history test show repo pull search dependency package")
	nearest := manifest.Nearest(word, names)
	switch {
	case strings.ContainsAny(word, `./\`) || nearest == word:
		return fmt.Errorf("%s: no such file or folder", word)
	case slices.Contains(helmCommands, word):
		return fmt.Errorf("%s: no such file, folder or command; it renders nothing, so run `helm %[1]s` without hpafix",
			word)
	case nearest != "":
		return fmt.Errorf("%s: no such file, folder or command; did you mean %q?", word, nearest)
	}
	return fmt.Errorf("%s: no such file, folder or command; see `hpafix --help`", word)
}

// explainFlagError adds a hint to pflag's error for an unknown flag.
func (c command) explainFlagError(own *pflag.FlagSet, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name := "--" + unknown.GetSpecifiedName()
	if unknown.GetSpecifiedShortnames() != "" {
		// What follows an equals sign may be a token, as in -token=VALUE.
		name, _, _ = strings.Cut("-"+unknown.GetSpecifiedShortnames(), "=")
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

// checkChoice returns an error unless a flag is unset or has one of the choices. what names such a value.
func checkChoice(flag, what, value string, choices []string) error {
	if value != "" && !slices.Contains(choices, value) {
		return fmt.Errorf("%s: %w", flag, manifest.Unknown(what, value, choices))
	}
	return nil
}
