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

// A Helm is the user's program.
type Helm struct {
	path string
	// Major is 3, or 4 for any later version.
	Major int
}

// Find returns the Helm that called hpafix, or else the one on PATH.
func Find(ctx context.Context) (*Helm, error) {
	h := &Helm{path: cmp.Or(os.Getenv("HELM_BIN"), "helm"), Major: 4}
	version, err := h.Output(ctx, Call{Args: []string{"version", "--short"}})
	if err != nil {
		return nil, fmt.Errorf("cannot run Helm: %w", err)
	}
	if bytes.HasPrefix(version, []byte("v3")) {
		h.Major = 3
	}
	return h, nil
}

// A Call is one run of Helm.
type Call struct {
	Args  []string
	Stdin io.Reader
	// Pipes are what Helm reads at /dev/fd/3 and up, so that values never touch the disk.
	Pipes [][]byte
	// ShowErrors lets the user see Helm's standard error as it comes, where a credential plugin prompts.
	ShowErrors bool
	// Filter, if set, is Helm's post-renderer.
	Filter Filter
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
	if call.ShowErrors {
		err := h.run(ctx, call, &stdout, os.Stderr)
		return stdout.Bytes(), err
	}
	err := h.run(ctx, call, &stdout, &stderr)
	if exit, ok := errors.AsType[*ExitError](err); ok {
		exit.Stderr = cmp.Or(stderr.String(), "Helm failed without a word")
	}
	return stdout.Bytes(), err
}

// Run runs Helm on this process's standard output and error.
func (h *Helm) Run(ctx context.Context, call Call) error {
	return h.run(ctx, call, os.Stdout, os.Stderr)
}

// run returns the filter's error in place of Helm's, which under Helm 4 does not give the cause.
func (h *Helm) run(ctx context.Context, call Call, stdout, stderr io.Writer) (err error) {
	args := call.Args
	if call.Filter != nil {
		relay, relayErr := listen(call.Filter)
		if relayErr != nil {
			return relayErr
		}
		defer func() { err = cmp.Or(relay.close(), err) }()
		args = slices.Concat(args[:1], relay.flags(h.Major), args[1:])
	}
	cmd := exec.CommandContext(ctx, h.path, args...)
	cmd.Stdin = call.Stdin
	cmd.Stdout = stdout
	cmd.Stderr = stderr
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
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &ExitError{Status: max(exit.ExitCode(), 1)}
	}
	return err
}

// environment is this process's, less what marks it as a plugin.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "HELM_PLUGIN_") })
}
