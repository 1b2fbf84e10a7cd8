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
	// program is the path of hpafix, if it is neither a plugin nor on PATH.
	program string
	// access is what a printed command must repeat, to reach the same cluster as the same user. It may be nil.
	// It is a pointer so that a Host can be a map's key.
	access *Access
}

// Access holds the connection flags that the user gave, except for those that are secret. Any may be empty.
type Access struct {
	Kubeconfig, Context, Cluster, User string
	Server, CAFile, TLSServerName      string
	Insecure                           bool
	CertFile, KeyFile                  string
	AsUser, AsUID                      string
	AsGroups                           []string
}

// HelmFlags gives Helm's name for each of kubectl's connection flags that Helm has too.
var HelmFlags = map[string]string{
	"kubeconfig":               "kubeconfig",
	"context":                  "kube-context",
	"server":                   "kube-apiserver",
	"token":                    "kube-token",
	"certificate-authority":    "kube-ca-file",
	"tls-server-name":          "kube-tls-server-name",
	"insecure-skip-tls-verify": "kube-insecure-skip-tls-verify",
	"as":                       "kube-as-user",
	"as-group":                 "kube-as-group",
}

// flags returns the flags as a program spells them. hpafix takes Helm's names, and kubectl's where Helm has none.
func (a Access) flags(program string) (words []string) {
	spell := func(name string) string {
		if program == "kubectl" || program == "flux" {
			return "--" + name
		}
		return "--" + cmp.Or(HelmFlags[name], name)
	}
	add := func(name, value string) {
		if value != "" {
			words = append(words, spell(name), value)
		}
	}
	add("kubeconfig", a.Kubeconfig)
	add("context", a.Context)
	add("cluster", a.Cluster)
	add("user", a.User)
	add("server", a.Server)
	add("certificate-authority", a.CAFile)
	add("tls-server-name", a.TLSServerName)
	add("client-certificate", a.CertFile)
	add("client-key", a.KeyFile)
	add("as", a.AsUser)
	add("as-uid", a.AsUID)
	for _, group := range a.AsGroups {
		add("as-group", group)
	}
	if a.Insecure {
		// Before it starts a plugin, Helm would take the next argument for the value of a bare flag.
		words = append(words, spell("insecure-skip-tls-verify")+"=true")
	}
	return words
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

// Reaching returns the host with the connection flags that the user gave.
func (h Host) Reaching(access Access) Host {
	h.access = &access
	return h
}

// InContext returns the host with another context, or for "" with none.
func (h Host) InContext(context string) Host {
	access := h.copyOfAccess()
	access.Context = context
	return h.Reaching(access)
}

func (h Host) copyOfAccess() Access {
	if h.access == nil {
		return Access{}
	}
	return *h.access
}

// WithoutPlugin returns the host for a user who runs hpafix as a program.
func (h Host) WithoutPlugin(program string) Host {
	h.isPlugin = false
	h.program = program
	return h
}

// Line returns a command of helm, hpafix, kubectl or flux that reaches the host's cluster, quoted for the shell.
func (h Host) Line(words ...string) string {
	access := h.copyOfAccess()
	if slices.Contains(words, "--kube-context") {
		access.Context = "" // `hpafix flux` would take a second context for a second cluster.
	}
	return Quote(slices.Concat(words, access.flags(words[0]))...)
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

// For returns the command in backquotes, with the host's connection flags.
func (l Line) For(host Host) string { return "`" + host.Line(l...) + "`" }
