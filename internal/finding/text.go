package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A phrase is an argument of Textf that depends on the host.
type phrase interface{ For(Host) string }

// A Text is a sentence that may name options and commands.
type Text struct {
	format string
	args   []any
}

// Textf is fmt.Sprintf, put off until the host is known. An argument may be an
// Option, a Command or another Text.
func Textf(format string, args ...any) Text {
	if false {
		_ = fmt.Sprintf(format, args...) // makes go vet check the callers
	}
	return Text{format, args}
}

// For words the text for a host.
func (t Text) For(host Host) string {
	args := slices.Clone(t.args)
	for i, arg := range args {
		if p, ok := arg.(phrase); ok {
			args[i] = p.For(host)
		}
	}
	return fmt.Sprintf(t.format, args...)
}

func (t Text) String() string { return t.For(Shell) }

func (t Text) namesOption() bool {
	return slices.ContainsFunc(t.args, func(arg any) bool {
		switch arg := arg.(type) {
		case Option, AmountOf:
			return true
		case Text:
			return arg.namesOption()
		}
		return false
	})
}

// IsZero reports whether the text says nothing.
func (t Text) IsZero() bool { return t.format == "" }

// An Option is one of hpafix's settings, with or without a value.
type Option struct {
	flag  string // "" for an option that exists only under autoscalers in the config
	key   string
	value string
	// placeholder stands for the value where a flag must be written with one.
	placeholder string
	isEmptied   bool
	// isSwitch is set for a flag that takes no value.
	isSwitch bool
}

// The options that messages name.
var (
	Add          = Option{flag: "add", key: "add"}
	Config       = Option{flag: "config", key: "config"}
	Container    = Option{flag: "container", key: "container", placeholder: "NAME"}
	DropReplicas = Option{flag: "drop-replicas", key: "dropReplicas"}
	KubeVersion  = Option{flag: "kube-version", key: "kubeVersion", placeholder: "VERSION"}
	Namespace    = Option{flag: "namespace", key: "namespace", placeholder: "NAME"}
	Offline      = Option{flag: "offline", key: "offline", isSwitch: true}
	Overlay      = Option{flag: "overlay", key: "overlays", placeholder: "FILE"}
	Requests     = Option{flag: "requests", key: "requests"}
	Skip         = Option{flag: "skip", key: "skip"}
	TargetType   = Option{key: "targetType"}
	With         = Option{flag: "with", key: "with", placeholder: "FILE"}
)

// As returns the option with a value.
func (o Option) As(value string) Option {
	o.value = value
	return o
}

// Emptied returns the option with an empty value, which forgets what a release remembers.
func (o Option) Emptied() Option {
	o.isEmptied = true
	return o
}

// For words the option as the user would give it to a host.
func (o Option) For(host Host) string {
	valued := func(name, separator string) string {
		if o.value == "" {
			return name
		}
		return name + separator + o.value
	}
	field := strings.ToUpper(o.key[:1]) + o.key[1:]
	shownValue := cmp.Or(o.value, o.placeholder)
	switch {
	case host.Is(Library) && o.flag == "":
		return valued("AutoscalerOptions."+field, " = ")
	case host.Is(Library):
		return valued("Options."+field, " = ")
	case o.flag == "":
		return "`" + valued(o.key, ": ") + "` under `autoscalers` in the config"
	case host.Is(Function), host.Is(ArgoCD):
		return "`" + valued(o.key, ": ") + "` in the config"
	case o.isEmptied && host.Is(PostRenderer):
		return "--post-renderer-args --" + o.flag + "="
	case o.isSwitch && host.Is(PostRenderer):
		return "--post-renderer-args --" + o.flag
	case o.isEmptied:
		return "--" + o.flag + "="
	case host.Is(PostRenderer) && shownValue != "":
		return "--post-renderer-args --" + o.flag + "=" + shownValue
	case o == Namespace && host.Is(Shell):
		return "--namespace (-n)"
	}
	return valued("--"+o.flag, " ")
}

func (o Option) String() string { return o.For(Shell) }

// A Target is the setting that gives a dangling autoscaler its workload.
type Target struct{ Autoscaler, Workload string }

// For words the setting as a whole line of the config, or of Go.
func (t Target) For(host Host) string {
	if host.Is(Library) {
		return fmt.Sprintf("AutoscalerOptions{Name: %q, Target: %q}", t.Autoscaler, t.Workload)
	}
	return "`autoscalers: [" + manifest.Inline(map[string]any{"name": t.Autoscaler, "target": t.Workload}) +
		"]` in the config"
}

func (t Target) String() string { return t.For(Shell) }

// A Command is one of hpafix's commands, with its arguments.
type Command string

// Adopt prepares a running release, so that removing replicas from its manifests keeps the pods.
const Adopt Command = "adopt"

// For words the command as the user of a host would run it.
func (c Command) For(host Host) string {
	if c == Adopt && host.Is(ArgoCD) {
		return "`hpafix adopt KIND/NAME`"
	}
	if host.isPlugin {
		return "`helm hpafix " + string(c) + "`"
	}
	return "`hpafix " + string(c) + "`"
}

// KeepVolumes is the way to drop replicas from a StatefulSet that deletes volumes when it shrinks.
type KeepVolumes struct{}

// For words it as an instruction. Under Helm only hpafix's own upgrade is safe, because it also edits the revisions
// that a rollback returns to. Argo CD and kustomize store no such revisions.
func (KeepVolumes) For(host Host) string {
	if host.Is(ArgoCD) || host.Is(Function) {
		return fmt.Sprintf("run %s on a running workload and use %s from then on", Adopt.For(host),
			DropReplicas.As("always").For(host))
	}
	return "deploy it with `helm hpafix upgrade`"
}

func (k KeepVolumes) String() string { return k.For(Shell) }

// Pods writes a number of pods, such as "1 pod" or "3 pods".
func Pods(count int64) string {
	if count == 1 {
		return "1 pod"
	}
	return fmt.Sprintf("%d pods", count)
}
