// Package helm is the only code in hpafix that runs the user's Helm. Helm is run as a program, and not linked as a
// library, so that the user's repositories, logins and plugins work.
package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// A Helm is the user's Helm, with the user's standard streams.
type Helm struct {
	Runner   Runner
	In       io.Reader
	Out, Err io.Writer
	// Major is 3, or 4 for any later version.
	Major int
}

// ReadVersion sets Major.
func (h *Helm) ReadVersion(ctx context.Context) error {
	version, err := h.Output(ctx, Call{Args: []string{"version", "--short"}})
	if err != nil {
		return fmt.Errorf("cannot run Helm: %w", err)
	}
	h.Major = 4
	if bytes.HasPrefix(version, []byte("v3")) {
		h.Major = 3
	}
	return nil
}

// A Call is one run of Helm.
type Call struct {
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Pipes are what Helm reads at /dev/fd/3 and up, so that values never touch the disk.
	Pipes [][]byte
}

// A Runner runs Helm. If Helm fails, it returns an *ExitError.
type Runner interface {
	Run(context.Context, Call) error
}

// A Filter is a post-renderer that runs in this process.
type Filter func(rendered []byte) ([]byte, error)

// An ExitError is Helm's own failure.
type ExitError struct {
	Status int
	// Stderr is Helm's standard error. It is empty if that went straight to the user.
	Stderr string
}

func (e *ExitError) Error() string { return strings.TrimSpace(e.Stderr) }

// Output runs Helm and returns its standard output. It shows the user nothing.
func (h *Helm) Output(ctx context.Context, call Call) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	call.Stdout = &stdout
	call.Stderr = &stderr
	err := h.Runner.Run(ctx, call)
	if exit, ok := errors.AsType[*ExitError](err); ok {
		exit.Stderr = cmp.Or(stderr.String(), "Helm failed without a word")
	}
	return stdout.Bytes(), err
}

// Run runs Helm on the user's streams, so that a credential plugin can prompt. The call may replace standard input and
// output. filter, if set, is the post-renderer. If the filter fails, Run returns its error and not Helm's, because
// Helm 4 does not give the cause.
func (h *Helm) Run(ctx context.Context, call Call, filter Filter) (err error) {
	call.Stdin = cmp.Or(call.Stdin, h.In)
	call.Stdout = cmp.Or(call.Stdout, h.Out)
	call.Stderr = h.Err
	if filter == nil {
		return h.Runner.Run(ctx, call)
	}
	relay, err := listen(filter)
	if err != nil {
		return err
	}
	defer func() {
		if relayErr := relay.close(); relayErr != nil {
			err = relayErr
		}
	}()
	call.Args = slices.Concat(call.Args[:1], relay.flags(h.Major), call.Args[1:])
	return h.Runner.Run(ctx, call)
}

// A Program is the Runner that starts the Helm executable at this path. The empty Program looks for helm in PATH.
type Program string

// Run implements Runner.
func (p Program) Run(ctx context.Context, call Call) error {
	cmd := exec.CommandContext(ctx, cmp.Or(string(p), "helm"), call.Args...)
	cmd.Stdin = call.Stdin
	cmd.Stdout = call.Stdout
	cmd.Stderr = call.Stderr
	cmd.Env = environment()
	cmd.SysProcAttr = stopWithParent()
	// Asked to stop, Helm records the release as failed. Killed, it leaves it pending.
	cmd.Cancel = func() error {
		if cmd.Process.Signal(syscall.SIGTERM) != nil {
			return cmd.Process.Kill()
		}
		return nil
	}
	for _, content := range call.Pipes {
		r, w, err := os.Pipe()
		if err != nil {
			return err
		}
		defer r.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, r)
		go func() {
			_, _ = w.Write(content) // This fails only if Helm exits without reading.
			w.Close()
		}()
	}
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &ExitError{Status: max(exit.ExitCode(), 1)}
	}
	return err
}

// environment returns this process's environment, without the variables that mark it as a Helm plugin.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "HELM_PLUGIN_") })
}
