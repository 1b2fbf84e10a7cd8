package helm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// A CommandLine is a parsed Helm command. Each flag is passed on to Helm as --name or --name=value, so that hpafix and
// Helm cannot read it differently. Its methods return copies.
type CommandLine struct {
	// Verb is install, upgrade, rollback or template.
	Verb  string
	words []word
	// stdin is the values that Helm reads from standard input, or nil.
	stdin []byte
	// pipes are the files that Helm reads at /dev/fd/3 and up.
	pipes [][]byte
}

// A word is a flag, under its long name, with its value. If flag is empty, the word is a positional argument.
type word struct {
	flag, value string
	hasValue    bool
}

func (w word) String() string {
	switch {
	case w.flag == "":
		return w.value
	case w.hasValue:
		return "--" + w.flag + "=" + w.value
	}
	return "--" + w.flag
}

// Command makes a command line of positional arguments. They follow "--", so that Helm takes none of them for a flag.
func Command(verb string, args ...string) CommandLine {
	line := CommandLine{Verb: verb, words: []word{{value: "--"}}}
	for _, arg := range args {
		line.words = append(line.words, word{value: arg})
	}
	return line
}

// Parse reads the arguments after the verb. It sets the flags that own declares, and keeps the rest for Helm.
func Parse(verb string, args []string, own *pflag.FlagSet) (CommandLine, error) {
	line := CommandLine{Verb: verb}
	takesValue := func(name string) bool {
		if flag := own.Lookup(name); flag != nil {
			return flag.NoOptDefVal == ""
		}
		return TakesValue(verb, name)
	}
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			for _, arg := range args[i:] {
				line.words = append(line.words, word{value: arg})
			}
			break
		}
		for _, w := range splitArgument(args[i], own, takesValue) {
			if !w.hasValue && takesValue(w.flag) {
				i++
				if i == len(args) {
					return line, fmt.Errorf("flag needs an argument: --%s", w.flag)
				}
				w.value = args[i]
				w.hasValue = true
			}
			if own.Lookup(w.flag) == nil {
				line.words = append(line.words, w)
			} else if err := own.Parse([]string{w.String()}); err != nil {
				return line, err
			}
		}
	}
	return line, nil
}

// splitArgument returns the words in one argument. Short flags may be joined, as in -if or -ojson.
func splitArgument(arg string, own *pflag.FlagSet, takesValue func(string) bool) (words []word) {
	if long, ok := strings.CutPrefix(arg, "--"); ok && !strings.HasPrefix(long, "=") {
		name, value, hasValue := strings.Cut(long, "=")
		return []word{{name, value, hasValue}}
	}
	if len(arg) < 2 || arg[0] != '-' {
		return []word{{value: arg}}
	}
	for rest := arg[1:]; rest != ""; rest = rest[1:] {
		name := shorthands[rest[0]]
		if flag := own.ShorthandLookup(rest[:1]); flag != nil {
			name = flag.Name
		}
		after := rest[1:]
		switch {
		case name == "": // Leave an unknown flag for Helm to accept or refuse.
			return append(words, word{value: "-" + rest})
		case len(after) > 1 && after[0] == '=':
			return append(words, word{name, after[1:], true})
		case takesValue(name):
			return append(words, word{name, after, after != ""})
		}
		words = append(words, word{flag: name})
	}
	return words
}

// Args returns the arguments for Helm.
func (l CommandLine) Args() []string {
	args := []string{l.Verb}
	for _, w := range l.words {
		args = append(args, w.String())
	}
	return args
}

// Positional returns the arguments that are not flags.
func (l CommandLine) Positional() []string {
	return slices.DeleteFunc(l.Values(""), func(arg string) bool { return arg == "--" })
}

// Values returns every value of a flag, in order.
func (l CommandLine) Values(flag string) (values []string) {
	for _, w := range l.words {
		if w.flag == flag {
			values = append(values, w.value)
		}
	}
	return values
}

// Files returns the names of the files that Helm reads values from.
func (l CommandLine) Files() (names []string) {
	for _, list := range l.Values("values") {
		names = append(names, strings.Split(list, ",")...)
	}
	for _, list := range l.Values("set-file") {
		for setting := range strings.SplitSeq(list, ",") {
			_, name, _ := strings.Cut(setting, "=")
			names = append(names, name)
		}
	}
	return names
}

// last returns the last use of a flag under any of its names, which is the one that Helm obeys.
func (l CommandLine) last(flags ...string) (word, bool) {
	for _, w := range slices.Backward(l.words) {
		if slices.Contains(flags, w.flag) {
			return w, true
		}
	}
	return word{}, false
}

// Value returns the last value of a flag, or "".
func (l CommandLine) Value(flag string) string {
	w, _ := l.last(flag)
	return w.value
}

// IsOn reports whether a boolean flag is on, under any of its names.
func (l CommandLine) IsOn(flags ...string) bool {
	w, given := l.last(flags...)
	if !w.hasValue {
		return given
	}
	on, _ := strconv.ParseBool(w.value) // Helm itself refuses a value that is not a boolean.
	return on
}

// Without removes some flags.
func (l CommandLine) Without(flags ...string) CommandLine {
	l.words = slices.DeleteFunc(slices.Clone(l.words), func(w word) bool { return slices.Contains(flags, w.flag) })
	return l
}

// With replaces all values of a flag with one. The flag goes first, where no unknown flag can take it for its value.
func (l CommandLine) With(flag, value string) CommandLine {
	l.words = slices.Insert(l.Without(flag).words, 0, word{flag, value, true})
	return l
}

// Adding appends values to a repeatable flag. They come last, so they take precedence.
func (l CommandLine) Adding(flag string, values ...string) CommandLine {
	end := slices.Index(l.words, word{value: "--"})
	if end < 0 {
		end = len(l.words)
	}
	l.words = slices.Clone(l.words)
	for i, value := range values {
		l.words = slices.Insert(l.words, end+i, word{flag, value, true})
	}
	return l
}

// WithPositional replaces the positional arguments.
func (l CommandLine) WithPositional(args ...string) CommandLine {
	l = l.Without("")
	l.words = append(l.words, Command(l.Verb, args...).words...)
	return l
}

// WithReleaseName gives a release name to an install that would otherwise generate one.
func (l CommandLine) WithReleaseName(release string) CommandLine {
	hasName := len(l.Positional()) > 1
	generatesName := l.IsOn("generate-name") || l.Value("name-template") != ""
	if hasName || !generatesName {
		return l
	}
	l.words = slices.Insert(l.Without("generate-name", "name-template").words, 0, word{value: release})
	return l
}
