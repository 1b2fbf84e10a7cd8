package helm

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/mitchellh/go-ps"
	"github.com/spf13/pflag"
)

// A Caller is the Helm that runs this process as its post-renderer.
type Caller struct {
	pid int
	// Line is its command. Its Verb is "" if Err says why it cannot be read.
	Line CommandLine
	Err  error
}

// FindCaller looks past wrapper scripts to the nearest Helm, and no further. It returns nil if there is none, or if
// another hpafix comes first, which makes its own checks.
func FindCaller() *Caller {
	for process := range Ancestors() {
		name := process.Executable()
		if strings.HasPrefix(name, "hpafix") && !isScript(process) {
			return nil
		}
		if strings.Contains(name, "helm") && !strings.HasPrefix(name, "helmfile") && !isScript(process) {
			args, err := arguments(process.Pid())
			if err != nil {
				return &Caller{pid: process.Pid(), Err: fmt.Errorf("cannot read Helm's arguments: %w", err)}
			}
			line, err := ParseWhole(args[1:])
			return &Caller{process.Pid(), line, err}
		}
	}
	return nil
}

// Ancestors yields the nearest few processes above this one.
func Ancestors() iter.Seq[ps.Process] {
	return func(yield func(ps.Process) bool) {
		pid := os.Getppid()
		for range 6 {
			process, err := ps.FindProcess(pid)
			if err != nil || process == nil || !yield(process) {
				return
			}
			pid = process.PPid()
		}
	}
}

// isScript tells a script by its arguments, which start with its interpreter and not with its own name.
func isScript(process ps.Process) bool {
	args, err := arguments(process.Pid())
	return err == nil && !strings.HasPrefix(filepath.Base(args[0]), process.Executable())
}

// ParseWhole reads all of Helm's arguments, where flags may stand before the verb.
func ParseWhole(args []string) (line CommandLine, err error) {
	none := pflag.NewFlagSet("", pflag.ContinueOnError)
	line, _ = Parse("", args, none) // which flags take a value depends on the verb
	if line, err = Parse(cmp.Or(line.Positional()...), args, none); err == nil && line.Verb != "" {
		at := slices.Index(line.words, word{value: line.Verb})
		line.words = slices.Delete(line.words, at, at+1)
	}
	return line, err
}

// Stderr opens Helm's own standard error, where the system allows that.
func (c *Caller) Stderr() (*os.File, error) {
	return os.OpenFile(fmt.Sprintf("/proc/%d/fd/2", c.pid), os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0)
}
