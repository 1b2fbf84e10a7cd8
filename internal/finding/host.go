package finding

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/lazy"
)

// A Host is what runs hpafix. It decides how the user would give an option or
// run a command, and nothing else. The zero value is Shell.
type Host struct {
	name string
	// isPlugin is set if the user runs hpafix through Helm, and may not have it on PATH.
	isPlugin bool
	// program is how the user runs hpafix otherwise, if not by that name.
	program string
	// kubeconfig, context and server are those that the user chose, which a printed command must repeat.
	kubeconfig, context, server string
}

// The hosts.
var (
	// Shell takes flags.
	Shell = Host{}
	// PostRenderer is Helm, which takes each flag as --post-renderer-args.
	PostRenderer = Host{name: "post-renderer", isPlugin: true}
	// HelmPlugin is Shell, for `helm hpafix`.
	HelmPlugin = Host{isPlugin: true}
	// Function is kustomize or kpt, which take config keys.
	Function = Host{name: "function"}
	// ArgoCD is its plugin, which takes config keys, and whose applications are no Helm releases.
	ArgoCD = Host{name: "argo-cd"}
	// Terraform is its Helm provider, which takes flags.
	Terraform = Host{name: "terraform"}
	// Library is a Go program, which takes postrender.Options.
	Library = Host{name: "library"}
)

// Is reports whether two hosts are the same, whichever cluster they reach.
func (h Host) Is(other Host) bool { return h.name == other.name }

// Reaching returns the host with the cluster that the user chose. Each may be "".
func (h Host) Reaching(kubeconfig, context, server string) Host {
	h.kubeconfig, h.context, h.server = kubeconfig, context, server
	return h
}

// InContext is Reaching for the context alone.
func (h Host) InContext(context string) Host { return h.Reaching(h.kubeconfig, context, h.server) }

// WithoutPlugin returns the host for a user who runs hpafix as a program.
func (h Host) WithoutPlugin(program string) Host {
	h.isPlugin, h.program = false, program
	return h
}

// Line returns a command of helm, hpafix, kubectl or flux that reaches the host's cluster, quoted for the shell.
func (h Host) Line(words ...string) string {
	flags := []string{"--kubeconfig", "--kube-context", "--kube-apiserver"}
	if words[0] == "kubectl" || words[0] == "flux" {
		flags = []string{"--kubeconfig", "--context", "--server"}
	}
	for i, value := range []string{h.kubeconfig, h.context, h.server} {
		if value != "" {
			words = slices.Concat(words, []string{flags[i], value})
		}
	}
	return Quote(words...)
}

// Hpafix is Line for one of hpafix's own commands.
func (h Host) Hpafix(words ...string) string {
	if h.isPlugin {
		return h.Line(slices.Concat([]string{"helm", "hpafix"}, words)...)
	}
	return h.Line(slices.Concat([]string{cmp.Or(h.program, "hpafix")}, words)...)
}

var plainWord = lazy.Regexp(`^[\w@%+=:,./-]+$`)

// Quote joins words so that a shell reads each as it is.
func Quote(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord().MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// A Line is a command on a cluster, as an argument of Textf.
type Line []string

// For words the command whole.
func (l Line) For(host Host) string { return "`" + host.Line(l...) + "`" }
