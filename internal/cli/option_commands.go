package cli

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/action"
)

// optionFormats are the output formats of get and list.
var optionFormats = []string{"text", "json"}

func getCommand(in *invocation, f *pflag.FlagSet) func() error {
	var a action.Get
	f.IntVar(&a.Revision, "revision", 0, "read the revision with this `NUMBER` (default: the deployed one)")
	format := f.StringP("output", "o", "text", "the `FORMAT`: text or json")
	f.StringVar(&a.OutputDir, "output-dir", "", "write the options into this `DIR`, as a config with its files")
	connection := declareConnection(f)
	f.StringVarP(&connection.Namespace, "namespace", "n", "", "the release's `NAMESPACE`")
	return func() error {
		if len(in.args) != 1 {
			return errors.New(
				"get needs the release's name alone: hpafix get RELEASE; for values and manifests, run `helm get`")
		}
		if err := checkChoice("--output", "format", *format, optionFormats); err != nil {
			return err
		}
		a.JSON = *format == "json"
		if a.JSON && a.OutputDir != "" {
			return errors.New("-o json and --output-dir exclude each other")
		}
		a.Release = in.args[0]
		a.Connection = in.resolveConnection(*connection, "")
		return in.run(a)
	}
}

func listCommand(in *invocation, f *pflag.FlagSet) func() error {
	var a action.List
	format := f.StringP("output", "o", "text", "the `FORMAT`: text or json")
	connection := declareConnection(f)
	f.StringVarP(&connection.Namespace, "namespace", "n", "", "the `NAMESPACE` to read")
	f.BoolVarP(&a.AllNamespaces, "all-namespaces", "A", false, "read every namespace")
	return func() error {
		if len(in.args) > 0 {
			return errors.New("list takes no arguments; for one release, run `helm hpafix get RELEASE`")
		}
		if a.AllNamespaces && connection.Namespace != "" {
			return errors.New("-n and -A exclude each other")
		}
		if err := checkChoice("--output", "format", *format, optionFormats); err != nil {
			return err
		}
		a.JSON = *format == "json"
		a.Connection = in.resolveConnection(*connection, "")
		return in.run(a)
	}
}
