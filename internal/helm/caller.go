package helm

import (
	"debug/buildinfo"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

// A Caller is the nearest ancestor of this process that runs post-renderers.
type Caller struct {
	Kind CallerKind
	// IsParent is set if the caller started this process directly, and not through a script.
	IsParent bool
	// Major is Helm's major version, or 0 if the executable's build information does not give it.
	Major int
	// Line is the caller's command line. It is empty for Terraform, or if Err says why it cannot be read.
	Line CommandLine
	Err  error

	pid int
}

// A CallerKind says which program runs the post-renderer.
type CallerKind int

// The kinds of caller.
const (
	NoCaller CallerKind = iota
	// ByHelm is Helm's own program.
	ByHelm
	// ByTerraform is Terraform's Helm provider, in which Helm is a library.
	ByTerraform
	// ByHpafix is another hpafix, which makes its own checks.
	ByHpafix
)

// FindCaller returns the nearest caller, skipping wrapper scripts. If this process runs as the plugin `helm hpafix`,
// it also skips the first Helm, which has only started the plugin.
func FindCaller(isPlugin bool) Caller {
	skipsNextHelm := isPlugin
	for p := range ancestors() {
		c := Caller{pid: p.pid, IsParent: p.pid == os.Getppid()}
		c.Kind, c.Major = p.identify()
		if c.Kind == NoCaller {
			continue
		}
		if c.Kind == ByHelm && skipsNextHelm {
			skipsNextHelm = false
			continue
		}
		if c.Kind == ByTerraform {
			return c
		}
		args, err := arguments(p.pid)
		if err != nil {
			c.Err = fmt.Errorf("cannot read Helm's arguments: %w", err)
			return c
		}
		c.Line, c.Err = ParseWhole(args[1:])
		return c
	}
	return Caller{}
}

// RunsScript reports whether the caller's post-renderer is a script, which in turn started this process.
func (c Caller) RunsScript() bool {
	switch {
	case c.Kind == NoCaller || c.IsParent:
		return false
	case c.Kind == ByTerraform:
		return true
	case c.Err != nil:
		// The arguments cannot be read, as on Windows. Assume a script, because a needless Refusal object does less
		// harm than an empty release.
		return c.Kind == ByHelm
	}
	// With any other verb, Helm is running a plugin.
	renders := slices.Contains([]string{"install", "upgrade", "template"}, c.Line.Verb) || c.Kind == ByHpafix
	return renders && c.Line.Value("post-renderer") != ""
}

// Getenv returns a variable of the caller's environment. If that cannot be read, it uses this process's environment.
func (c Caller) Getenv(name string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", c.pid))
	if err != nil {
		return os.Getenv(name)
	}
	for variable := range strings.SplitSeq(string(text), "\x00") {
		if value, isNamed := strings.CutPrefix(variable, name+"="); isNamed {
			return value
		}
	}
	return ""
}

// Stderr opens the caller's own standard error, where the system allows that.
func (c Caller) Stderr() (*os.File, error) {
	return os.OpenFile(fmt.Sprintf("/proc/%d/fd/2", c.pid), os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0)
}

// A process is an entry in the operating system's process table.
type process struct {
	pid, parent int
	// name is the name of the executable or script. Linux cuts it to 15 characters, and macOS to 16.
	name string
}

// ancestors yields the parent of this process, then its grandparent, and so on.
func ancestors() iter.Seq[process] {
	const maxDepth = 16
	return func(yield func(process) bool) {
		pid := os.Getppid()
		for range maxDepth {
			p, err := findProcess(pid)
			if err != nil || !yield(p) {
				return
			}
			pid = p.parent
		}
	}
}

// identify recognises Helm by its Go build information, since the executable may have any name. Failing that, it goes
// by the name of the process.
func (p process) identify() (_ CallerKind, major int) {
	if info, err := buildinfo.ReadFile(executablePath(p.pid)); err == nil {
		if _, err := fmt.Sscanf(info.Path, "helm.sh/helm/v%d/cmd/helm", &major); err == nil {
			return ByHelm, major
		}
	}
	switch {
	case p.isHelmProvider():
		return ByTerraform, 0
	case strings.HasPrefix(p.name, "helmfile"), p.isScript():
		return NoCaller, 0
	case strings.HasPrefix(p.name, "hpafix"):
		return ByHpafix, 0
	case strings.Contains(p.name, "helm"):
		return ByHelm, 0
	}
	return NoCaller, 0
}

// isHelmProvider reports whether the process is Terraform's Helm provider. It prefers the first argument to the name
// of the process, which may be cut short.
func (p process) isHelmProvider() bool {
	name := p.name
	if args, err := arguments(p.pid); err == nil {
		name = filepath.Base(args[0])
	}
	return strings.HasPrefix(name, "terraform-provider-helm")
}

// isScript reports whether the process runs a script. The first argument is then the interpreter, and differs from the
// name of the process.
func (p process) isScript() bool {
	args, err := arguments(p.pid)
	return err == nil && !strings.HasPrefix(filepath.Base(args[0]), p.name)
}

// ParseWhole parses Helm's arguments including the verb, which flags may precede.
func ParseWhole(args []string) (CommandLine, error) {
	noFlags := pflag.NewFlagSet("", pflag.ContinueOnError)
	at := verbIndex(args)
	if at == len(args) {
		return Parse("", args, noFlags)
	}
	return Parse(args[at], slices.Concat(args[:at], args[at+1:]), noFlags)
}

// verbIndex finds the verb in the way that Helm does. It returns len(args) if there is none.
func verbIndex(args []string) int {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		name, isLong := strings.CutPrefix(arg, "--")
		switch {
		case !strings.HasPrefix(arg, "-"):
			return i
		case strings.Contains(arg, "="), slices.Contains(globalSwitches, name):
			// This flag does not take the next argument.
		case isLong || len(arg) == len("-n"):
			i++ // Skip the flag's value.
		}
	}
	return len(args)
}
