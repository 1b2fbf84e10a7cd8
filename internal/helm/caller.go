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

// A Caller is the nearest program above this process that runs post-renderers.
type Caller struct {
	Kind CallerKind
	// IsParent is set if it has started this process itself, and not through a script.
	IsParent bool
	// Major is Helm's major version, or 0 if its file does not tell.
	Major int
	// Line is its command line. It is empty for Terraform, or if Err says why it cannot be read.
	Line CommandLine
	Err  error

	pid int
}

// A CallerKind tells the programs that run post-renderers apart.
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

// FindCaller looks past wrapper scripts to the nearest caller, and no further. If this process runs as `helm hpafix`,
// it also looks past that Helm, which has only started the plugin.
func FindCaller(isPlugin bool) Caller {
	for p := range ancestors() {
		c := Caller{pid: p.pid, IsParent: p.pid == os.Getppid()}
		if c.Kind, c.Major = p.identify(); c.Kind == NoCaller {
			continue
		}
		if c.Kind == ByHelm && isPlugin {
			isPlugin = false
			continue
		}
		if c.Kind == ByTerraform {
			return c
		}
		if args, err := arguments(p.pid); err != nil {
			c.Err = fmt.Errorf("cannot read Helm's arguments: %w", err)
		} else {
			c.Line, c.Err = ParseWhole(args[1:])
		}
		return c
	}
	return Caller{}
}

// RunsScript reports whether the caller has a script for its post-renderer, which has started this process.
func (c Caller) RunsScript() bool {
	switch {
	case c.Kind == NoCaller || c.IsParent:
		return false
	case c.Kind == ByTerraform:
		return true
	case c.Err != nil: // as on Windows; an object too many does less harm than an empty release
		return c.Kind == ByHelm
	}
	// With any other verb, Helm is running a plugin.
	renders := slices.Contains([]string{"install", "upgrade", "template"}, c.Line.Verb) || c.Kind == ByHpafix
	return renders && c.Line.Value("post-renderer") != ""
}

// Getenv returns a variable as the caller has it, where the system tells that, and else as this process has it.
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

// A process is one that runs on this machine.
type process struct {
	pid, parent int
	// name is that of its program or script. Linux keeps 15 characters of it, and macOS 16.
	name string
}

// ancestors yields the nearest processes above this one.
func ancestors() iter.Seq[process] {
	const most = 16
	return func(yield func(process) bool) {
		pid := os.Getppid()
		for range most {
			p, err := findProcess(pid)
			if err != nil || !yield(p) {
				return
			}
			pid = p.parent
		}
	}
}

// identify knows Helm by its build information, since its file may have any name, and else goes by that name.
func (p process) identify() (_ CallerKind, major int) {
	if info, err := buildinfo.ReadFile(programOf(p.pid)); err == nil {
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

// isHelmProvider reads the arguments where it can, since the process's name may be cut short.
func (p process) isHelmProvider() bool {
	name := p.name
	if args, err := arguments(p.pid); err == nil {
		name = filepath.Base(args[0])
	}
	return strings.HasPrefix(name, "terraform-provider-helm")
}

// isScript tells a script by its arguments, which start with its interpreter and not with its own name.
func (p process) isScript() bool {
	args, err := arguments(p.pid)
	return err == nil && !strings.HasPrefix(filepath.Base(args[0]), p.name)
}

// ParseWhole reads all of Helm's arguments, where flags may stand before the verb.
func ParseWhole(args []string) (CommandLine, error) {
	none := pflag.NewFlagSet("", pflag.ContinueOnError)
	at := verbIn(args)
	if at == len(args) {
		return Parse("", args, none)
	}
	return Parse(args[at], slices.Concat(args[:at], args[at+1:]), none)
}

// verbIn returns the place of the verb, which it finds as Helm does, or else the number of arguments.
func verbIn(args []string) int {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		name, isLong := strings.CutPrefix(arg, "--")
		switch {
		case !strings.HasPrefix(arg, "-"):
			return i
		case strings.Contains(arg, "="), slices.Contains(globalSwitches, name):
		case isLong || len(arg) == len("-n"):
			i++
		}
	}
	return len(args)
}
