// Package helm is the only code in hpafix that runs the user's Helm. It is run,
// and not linked, because it has their repositories, logins and plugins.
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
	// Stderr is what Helm said, unless the user has seen it.
	Stderr string
}

func (e *ExitError) Error() string { return strings.TrimSpace(e.Stderr) }

// Output runs Helm out of the user's sight.
func (h *Helm) Output(ctx context.Context, call Call) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	call.Stdout, call.Stderr = &stdout, &stderr
	err := h.Runner.Run(ctx, call)
	if exit, ok := errors.AsType[*ExitError](err); ok {
		exit.Stderr = cmp.Or(stderr.String(), "Helm failed without a word")
	}
	return stdout.Bytes(), err
}

// Run runs Helm on the user's streams, where a credential plugin may prompt, but for those that the call has.
// filter, if set, is the post-renderer. Its error takes the place of Helm's, which under Helm 4 gives no cause.
func (h *Helm) Run(ctx context.Context, call Call, filter Filter) (err error) {
	call.Stdin, call.Stdout, call.Stderr = cmp.Or(call.Stdin, h.In), cmp.Or(call.Stdout, h.Out), h.Err
	if filter != nil {
		relay, relayErr := listen(filter)
		if relayErr != nil {
			return relayErr
		}
		defer func() { err = cmp.Or(relay.close(), err) }()
		call.Args = slices.Concat(call.Args[:1], relay.flags(h.Major), call.Args[1:])
	}
	return h.Runner.Run(ctx, call)
}

// A Program is the Runner that starts Helm from a path, or for "" from PATH.
type Program string

// Run implements Runner.
func (p Program) Run(ctx context.Context, call Call) error {
	cmd := exec.CommandContext(ctx, cmp.Or(string(p), "helm"), call.Args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = call.Stdin, call.Stdout, call.Stderr
	cmd.Env = environment()
	cmd.SysProcAttr = dyingWithParent()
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
			_, _ = w.Write(content) // it fails if Helm ends without reading
			w.Close()
		}()
	}
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &ExitError{Status: max(exit.ExitCode(), 1)}
	}
	return err
}

// environment is this process's, less what marks it as a plugin.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "HELM_PLUGIN_") })
}
