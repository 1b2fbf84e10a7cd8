package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"golang.org/x/term"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/report"
)

// A console tells the user what happened, on standard error. Helm 3 shows a
// post-renderer's standard error only on failure, and Helm 4 never, so under
// them what a person must not miss also goes straight to the terminal.
type console struct {
	quiet    bool
	terminal *os.File // nil unless Helm hides standard error
}

func (c *console) openTerminal() {
	device := "/dev/tty"
	if runtime.GOOS == "windows" {
		device = "CONOUT$"
	}
	if c.quiet || !stderrIsCaptured() {
		return
	}
	if terminal, err := os.OpenFile(device, os.O_WRONLY, 0); err == nil {
		c.terminal = terminal
	}
}

// say ignores errors: there is nowhere left to report them.
func say(w io.Writer, text string) {
	_, _ = fmt.Fprintln(w, "hpafix:", report.Printable(text))
}

// sayOnTerminal wraps at words, so that a flag can be read and copied whole.
func (c console) sayOnTerminal(text string) {
	if c.terminal != nil {
		width, _, _ := term.GetSize(int(c.terminal.Fd()))
		_, _ = c.terminal.WriteString(report.Paragraph("hpafix: ", text, width))
	}
}

func (c console) notice(text string) {
	if !c.quiet {
		say(os.Stderr, text)
		c.sayOnTerminal(text)
	}
}

func (c console) log(findings []*finding.Finding, host finding.Host) {
	if c.quiet {
		return
	}
	buffered := bufio.NewWriterSize(os.Stderr, pipeSize)
	for _, f := range findings {
		say(buffered, report.Line(f, host))
	}
	_ = buffered.Flush()
}

// showOnTerminal shows what matters of a run that succeeded, which Helm would hide.
func (c console) showOnTerminal(run report.Run) {
	if c.terminal == nil {
		return
	}
	for _, f := range run.Unrepaired() {
		// These warnings are about what this very upgrade does to the pods.
		if f.Severity == finding.Error ||
			f.Severity == finding.Warning && (f.Rule == "replicas" || f.Rule == "requests") {
			c.sayOnTerminal(report.Line(f, run.Host))
		}
	}
	if warning := resetWarning(run); warning != "" {
		c.sayOnTerminal(warning)
	}
}

// droppedCounts names the workloads that have lost their replicas.
func droppedCounts(findings []*finding.Finding) (workloads []string) {
	for _, f := range findings {
		if f.Rule == "replicas" && f.Fixed {
			workloads = append(workloads, f.Object.String())
		}
	}
	return workloads
}

func resetWarning(run report.Run) string {
	workloads := droppedCounts(run.Findings)
	if len(workloads) == 0 {
		return ""
	}
	if len(workloads) > 3 {
		workloads = []string{fmt.Sprintf("%d workloads", len(workloads))}
	}
	return fmt.Sprintf("dropped replicas from %s. A running release resets to one pod, once, unless %s ran first.",
		strings.Join(workloads, ", "), finding.Adopt.For(run.Host))
}

func (c console) fail(err error) {
	if err.Error() == "" {
		return
	}
	say(os.Stderr, err.Error())
	if !underHelm4() {
		return
	}
	stopped, _ := errors.AsType[findingsError](err)
	for _, line := range stopped.failing {
		c.sayOnTerminal(line)
	}
	c.sayOnTerminal(err.Error())
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// terminalStyle is the style for standard output.
func terminalStyle() report.Style {
	const widest = 120
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		return report.Style{}
	}
	return report.Style{Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", Width: min(width, widest)}
}

// progress shows how far a long wait has come, on a terminal alone, as one line that done erases.
func (c console) progress(doing string) (update func(fraction float64), done func()) {
	if c.quiet || !isTerminal(os.Stderr) {
		return func(float64) {}, func() {}
	}
	const eraseLine = "\r\x1b[K"
	return func(fraction float64) {
			fmt.Fprintf(os.Stderr, "%shpafix: %s: %.0f%%", eraseLine, doing, 100*min(fraction, 1))
		},
		func() { fmt.Fprint(os.Stderr, eraseLine) }
}
