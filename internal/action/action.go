// Package action holds what each command does. An action reaches everything outside the process through an Env, and
// returns a Report. Run only reads: writes to a cluster or a file are left to the report's Apply.
package action

import (
	"context"
	"io"
	"net/http/httptrace"
	"strings"
	"sync"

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
	// CanAsk is set if In is a terminal, on which the user can answer a question.
	CanAsk bool
	// Width is the width of the terminal on Err, or 0 if there is none.
	Width int

	// The remaining fields are set anew for each command.

	// Host is how hpafix was called, which decides how a message spells options and commands.
	Host  finding.Host
	Quiet bool
	// Scratch returns a folder that is removed when the command ends.
	Scratch func() (string, error)
	// Progress begins a step of Run, which lasts until done is called. If the command is slow, a terminal shows the
	// newest step. No step may be open while another program writes to the terminal.
	Progress func(doing string) (update func(fraction float64), done func())
}

// A Report is what an action has to show. It is shown even if the action also returns an error.
type Report struct {
	// Result is nil if no rule ran.
	Result *engine.Report
	// IsCheck is set if the command only checks, and repairs nothing. Result is then its output.
	IsCheck bool
	// Log has the findings for standard error.
	Log []*finding.Finding
	// Output is for standard output, in pieces.
	Output [][]byte
	// Urgent has the lines that a person must see, even where Helm hides standard error.
	Urgent []string
	// Unchecked has a notice for each check of the running release that the post-renderer could not make.
	Unchecked []string
	// Apply makes the action's writes, and is nil if there are none. It is called after the report is shown, unless Run
	// has failed.
	Apply func(context.Context) error
	// Summary has the last lines for standard error, which --quiet does not hide.
	Summary []string
}

// Notice prints a message on Err, except under --quiet.
func (e Env) Notice(text string) {
	if !e.Quiet {
		e.Warn(text)
	}
}

// Warn prints a message on Err, even under --quiet.
func (e Env) Warn(text string) { _, _ = io.WriteString(e.Err, e.Line(text)) } // there is nowhere to report a failure

// Line formats a message for Err, wrapped to fit the terminal.
func (e Env) Line(text string) string { return report.Paragraph("hpafix: ", text, e.Width) }

// PrintLines prints lines that may hold the user's text, so it escapes their control characters.
func PrintLines(to io.Writer, lines ...string) error {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(report.Printable(line) + "\n")
	}
	_, err := io.WriteString(to, text.String())
	return err
}

func (e Env) helm(ctx context.Context) (*helm.Helm, error) {
	h := &helm.Helm{Runner: e.Helm, In: e.In, Out: unwrapped(e.Out), Err: unwrapped(e.Err)}
	return h, h.ReadVersion(ctx)
}

// unwrapped returns the user's own stream. Given a wrapper, Helm would write to a pipe and not to the terminal.
func unwrapped(stream io.Writer) io.Writer {
	if wrapper, isWrapper := stream.(interface{ Unwrap() io.Writer }); isWrapper {
		return wrapper.Unwrap()
	}
	return stream
}

// clusterProgress is Progress for the requests that are made with the returned context. The step begins only once a
// request has its credentials, since the line would erase the prompt of a credential plugin.
func (e Env) clusterProgress(ctx context.Context, doing string) (_ context.Context, done func()) {
	begin := sync.OnceValue(func() func() {
		_, end := e.Progress(doing)
		return end
	})
	done = func() {
		end := begin() // This keeps a late request from opening a step that never ends.
		end()
	}
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GetConn: func(string) { begin() }}), done
}

func (e Env) connect(c cluster.Connection) (*cluster.Cluster, error) {
	c.Shell = e.Host
	return e.Connect(c)
}

func (e Env) prometheus(c *cluster.Cluster, o cluster.PrometheusOptions) (*cluster.Prometheus, error) {
	o.Token = e.Getenv("HPAFIX_PROMETHEUS_TOKEN")
	return c.Prometheus(o)
}

// interruptibly runs work, and returns as soon as the context ends. It is for work that takes no context, such as
// kustomize or a credential plugin.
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
