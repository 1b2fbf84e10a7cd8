package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"github.com/mitchellh/go-ps"
	"golang.org/x/term"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/report"
)

// A console tells the user what happened, on standard error. Helm 3 shows a
// post-renderer's standard error only on failure, and Helm 4 never, so under
// them what a person must not miss also goes straight to the terminal.
type console struct {
	quiet    bool
	terminal io.Writer // nil unless Helm hides standard error
}

func (c *console) open(isFilter bool) {
	if c.quiet || !isFilter || !stderrIsCaptured() {
		return
	}
	device := "/dev/tty"
	if runtime.GOOS == "windows" {
		device = "CONOUT$"
	}
	if terminal, err := os.OpenFile(device, os.O_WRONLY, 0); err == nil && (underHelm4() || startedByHelm()) {
		c.terminal = terminal
	}
}

// stderrIsCaptured rules out a terminal, a file, and 2>&1.
func stderrIsCaptured() bool {
	stderr, err := os.Stderr.Stat()
	if err != nil || stderr.Mode()&fs.ModeNamedPipe == 0 {
		return false
	}
	stdout, err := os.Stdout.Stat()
	return err == nil && (runtime.GOOS == "windows" || !os.SameFile(stdout, stderr))
}

// underHelm4 relies on Helm 4 running post-renderers as plugins.
func underHelm4() bool { return os.Getenv("HELM_PLUGIN_DIR") != "" }

// startedByHelm looks past a wrapper script or two. Helm 3 leaves no other trace.
func startedByHelm() bool {
	pid := os.Getppid()
	for range 3 {
		parent, err := ps.FindProcess(pid)
		if err != nil || parent == nil {
			return false
		}
		if strings.Contains(parent.Executable(), "helm") {
			return true
		}
		pid = parent.PPid()
	}
	return false
}

// say ignores errors: there is nowhere left to report them.
func say(w io.Writer, text string) {
	if w != nil {
		_, _ = fmt.Fprintln(w, "hpafix:", report.Printable(text))
	}
}

func (c console) notice(text string) {
	if !c.quiet {
		say(os.Stderr, text)
		say(c.terminal, text)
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
		if f.Severity == finding.Error {
			say(c.terminal, report.Line(f, run.Host))
		}
	}
	if warning := resetWarning(run); warning != "" {
		say(c.terminal, warning)
	}
}

func (c console) warnOfReset(run report.Run) {
	if warning := resetWarning(run); warning != "" {
		c.notice(warning)
	}
}

func resetWarning(run report.Run) string {
	var workloads []string
	for _, f := range run.Findings {
		if f.Rule == "replicas" && f.Fixed {
			workloads = append(workloads, f.Object.String())
		}
	}
	if len(workloads) == 0 {
		return ""
	}
	if len(workloads) > 3 {
		workloads = []string{fmt.Sprintf("%d workloads", len(workloads))}
	}
	return fmt.Sprintf("dropped replicas from %s. A running release resets to one pod, once, unless %s ran first.",
		strings.Join(workloads, ", "), finding.Command("adopt").For(run.Host))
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
		say(c.terminal, line)
	}
	say(c.terminal, err.Error())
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
