//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	. "github.com/hpafix/hpafix/internal/testkit"
)

var (
	scratch string // for what several tests share
	hpafix  string // the program, built as a release is
	chart   = filepath.Join(Root(), "testdata", "chart")
	// cleanups stop what several tests share, last to first.
	cleanups []func()
)

func TestMain(m *testing.M) {
	status := 1
	if err := build(); err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		status = m.Run()
	}
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
	os.Exit(status)
}

func build() (err error) {
	if _, err := os.Stat(tool("current", "helm")); err != nil {
		return fmt.Errorf("run these tests with .ci/e2e: %w", err)
	}
	if scratch, err = os.MkdirTemp("", "hpafix-e2e-"); err != nil {
		return err
	}
	cleanups = append(cleanups, func() { _ = os.RemoveAll(scratch) })
	hpafix = filepath.Join(scratch, "bin", "hpafix")
	_, err = shell{env: []string{"CGO_ENABLED=0"}, dir: Root()}.try("go", "build", "-trimpath", "-ldflags=-s -w", "-o",
		hpafix, ".")
	return err
}

// tool returns a program of .ci/tools. "old" has Helm 3 and Kubernetes 1.25.
func tool(set, name string) string { return filepath.Join(os.Getenv("HPAFIX_TOOLS"), set, "bin", name) }

// A shell runs programs in a folder, with more variables.
type shell struct {
	dir string
	env []string
}

func (s shell) with(env ...string) shell { return shell{s.dir, slices.Concat(s.env, env)} }

func (s shell) in(dir string) shell { return shell{dir, s.env} }

// command keeps the user's own Helm settings and clusters out of reach.
func (s shell) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "HELM_") || strings.HasPrefix(v, "HPAFIX_CONFIG=")
	})
	cmd.Dir, cmd.Env = s.dir, slices.Concat(inherited, []string{
		"KUBECONFIG=" + filepath.Join(scratch, "none"), "XDG_STATE_HOME=" + scratch,
	}, s.env)
	return cmd
}

func (s shell) try(program string, args ...string) (stdout string, err error) {
	var out, errOut bytes.Buffer
	cmd := s.command(program, args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err = cmd.Run(); err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", filepath.Base(program), strings.Join(args, " "), err, &out, &errOut)
	}
	return out.String(), err
}

func (s shell) run(t testing.TB, program string, args ...string) string {
	t.Helper()
	stdout, err := s.try(program, args...)
	Must(t, err)
	return stdout
}

// onTerminal returns what a person would see, having typed keys.
func (s shell) onTerminal(t *testing.T, keys, program string, args ...string) (screen string, err error) {
	t.Helper()
	cmd := s.command(program, args...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 100})
	Must(t, err)
	defer terminal.Close()
	_, err = terminal.WriteString(keys)
	Must(t, err)
	output, _ := io.ReadAll(terminal) // ends in an error when the program closes it
	return string(output), cmd.Wait()
}

func eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(3 * time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(250 * time.Millisecond)
	}
}

func requireContains(t testing.TB, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Fatalf("want %q in:\n%v", part, text)
		}
	}
}

func objects(t *testing.T, stream string) []any {
	t.Helper()
	all, err := Objects([]byte(stream))
	Must(t, err)
	return all
}

const exampleRequests = "--requests=cpu=100m,memory=128Mi"

// requireRepaired checks a render of the test chart as release shop.
func requireRepaired(t *testing.T, render string) {
	t.Helper()
	deployment := Find(objects(t, render), "Deployment/shop")
	if At(deployment, "spec.replicas") != nil ||
		At(deployment, "spec.template.spec.containers.0.resources.requests.cpu") == nil {
		t.Fatalf("not repaired:\n%s", render)
	}
}
