// Package action holds what each command does, one file a command. An action gets all that is outside
// the process from an Env, and returns a Report. Run itself writes nothing to a cluster or a file.
package action

import (
	"context"
	"io"
	"strings"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/report"
)

// An Action is one command, with its arguments.
type Action interface {
	Run(context.Context, Env) (Report, error)
}

// Env is everything outside the process. Tests pass fakes.
type Env struct {
	In       io.Reader
	Out, Err io.Writer
	Getenv   func(string) string
	Helm     helm.Runner
	Connect  func(cluster.Connection) (*cluster.Cluster, error)
	// CanAsk is set if a person answers on In.
	CanAsk bool
	// Width is that of the terminal on Err, or 0.
	Width int

	// The rest belongs to one command.

	// Host words the options and commands in a message.
	Host  finding.Host
	Quiet bool
	// Scratch returns a folder that is removed when the command ends.
	Scratch func() (string, error)
	// Progress shows how far a long wait has come, until done is called.
	Progress func(doing string) (update func(fraction float64), done func())
}

// A Report is what an action has to show, also beside an error.
type Report struct {
	// Result is nil if no rule ran.
	Result *engine.Report
	// Checking is set if the repairs were only tried. The result is then the command's output.
	Checking bool
	// Log has the findings for standard error.
	Log []*finding.Finding
	// Output is for standard output, in pieces.
	Output [][]byte
	// Urgent has the lines that a person must see, even where Helm hides standard error.
	Urgent []string
	// Unchecked has the notices of what a post-renderer could not check of the running release.
	Unchecked []string
	// Apply is the half of the action that writes, or nil. It follows once the report is shown, unless Run has failed.
	Apply func(context.Context) error
	// Summary has the last lines for standard error, which --quiet does not hide.
	Summary []string
}

// Notice tells the user one thing, unless they asked for quiet.
func (e Env) Notice(text string) {
	if !e.Quiet {
		e.Warn(text)
	}
}

// Warn tells the user one thing, even under --quiet.
func (e Env) Warn(text string) { _, _ = io.WriteString(e.Err, e.Line(text)) } // there is nowhere to report a failure

// Line words one thing for Err, wrapped to fit a terminal.
func (e Env) Line(text string) string { return report.Paragraph("hpafix: ", text, e.Width) }

// PrintLines prints text that may be the user's own.
func PrintLines(to io.Writer, lines ...string) error {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(report.Printable(line) + "\n")
	}
	_, err := io.WriteString(to, text.String())
	return err
}

func (e Env) helm(ctx context.Context) (*helm.Helm, error) {
	h := &helm.Helm{Runner: e.Helm, In: e.In, Out: e.Out, Err: e.Err}
	return h, h.ReadVersion(ctx)
}

func (e Env) connect(c cluster.Connection) (*cluster.Cluster, error) {
	c.Shell = e.Host
	return e.Connect(c)
}

// interruptibly returns when the context ends, even if the work cannot be told to stop, as kustomize and a
// credential plugin cannot.
func interruptibly[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
