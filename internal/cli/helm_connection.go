package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
)

// declareKubectlFlagsForHelm declares kubectl's connection flags for a command that runs Helm's verb.
// It leaves out the names that this verb has itself.
func declareKubectlFlagsForHelm(f *pflag.FlagSet, verb string, c *cluster.Connection) {
	kubectlFlags(c).VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Name == "kubeconfig":
			return
		case flag.Name == "insecure-skip-tls-verify" && verb != "rollback":
			return // In Helm, it is about the chart's repository.
		case flag.Name == "server" && verb == "template":
			flag.Shorthand = "" // In Helm, -s is --show-only.
		case flag.Name == "as-uid":
			flag.Hidden = true // It is declared only to be refused with the reason.
		}
		f.AddFlag(flag)
	})
}

// withHelmNames adds the kubectl flags that the user gave to Helm's command line, under Helm's names.
func withHelmNames(line helm.CommandLine, own *pflag.FlagSet) helm.CommandLine {
	own.Visit(func(flag *pflag.Flag) {
		name := finding.HelmFlags[kubectlName(flag)]
		if name == "" {
			return
		}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			line = line.Adding(name, list.GetSlice()...)
		} else {
			line = line.With(name, flag.Value.String())
		}
	})
	return line
}

// checkBothNames refuses a flag that has one value under kubectl's name and another under Helm's.
func checkBothNames(line helm.CommandLine, own *pflag.FlagSet) (err error) {
	own.Visit(func(flag *pflag.Flag) {
		name := finding.HelmFlags[kubectlName(flag)]
		if name == "" || flag.Value.Type() != "string" {
			return
		}
		if value := line.Value(name); value != "" && value != flag.Value.String() {
			err = fmt.Errorf("--%s and --%s disagree; give one of them", flag.Name, name)
		}
	})
	return err
}

// withHelmSettings returns c with the connection flags and the namespace of a command line of Helm's.
func withHelmSettings(c cluster.Connection, line helm.CommandLine) cluster.Connection {
	var result cluster.Connection
	flags := kubectlFlags(&result)
	result = c // Copy c only now: declaring a flag resets its variable.
	for name, helmName := range finding.HelmFlags {
		flag := flags.Lookup(name)
		for _, value := range line.Values(helmName) {
			_ = flag.Value.Set(cmp.Or(value, flag.NoOptDefVal)) // Helm reports a bad value.
		}
	}
	result.Namespace = line.Value("namespace")
	return result
}

// runConnected calls run with a command line for Helm and a connection for hpafix, which reach the same cluster as the
// same user.
func (in *invocation) runConnected(
	line helm.CommandLine, own *pflag.FlagSet, run func(helm.CommandLine, cluster.Connection) error,
) error {
	if in.kubectl.AsUID != "" {
		return errors.New("--as-uid cannot be passed to Helm; set as-uid on the user in your kubeconfig")
	}
	if in.kubectl.Context != "" && in.isHelmCommand() {
		return errors.New("write --kube-context after `helm hpafix`; with --context, Helm has already chosen the " +
			"namespace of the current context")
	}
	if err := checkBothNames(line, own); err != nil {
		return err
	}
	line = withHelmNames(line, own)
	connection := in.resolveConnection(withHelmSettings(in.kubectl, line), "")
	if !connection.NeedsKubeconfigForHelm() {
		return run(line, connection)
	}

	dir, err := os.MkdirTemp("", "hpafix-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	context := filepath.Base(dir)
	kubeconfigs, err := connection.WriteKubeconfigForHelm(filepath.Join(dir, "kubeconfig"), context)
	if err != nil {
		return err
	}
	// Helm's --kubeconfig takes one file, and the variable takes several.
	if err := os.Setenv("KUBECONFIG", kubeconfigs); err != nil {
		return err
	}
	// From here on hpafix reads these settings where Helm does, so that the two cannot differ.
	connection.Kubeconfig = ""
	connection.Context = context
	connection.Cluster = ""
	connection.User = ""
	connection.CertFile = ""
	connection.KeyFile = ""
	return run(line.Without("kubeconfig").With("kube-context", context), connection)
}
