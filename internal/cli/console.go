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

	"github.com/hpafix/hpafix/internal/action"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/report"
)

// pipeSize is what a pipe takes in one write.
const pipeSize = 64 << 10

// write is how anything reaches standard output: once, and whole.
func (in *invocation) write(pieces ...[]byte) error {
	out := bufio.NewWriterSize(in.env.Out, pipeSize)
	for _, piece := range pieces {
		in.hasWritten = in.hasWritten || len(piece) > 0
		_, _ = out.Write(piece) // Flush returns the first error
	}
	if err := out.Flush(); err != nil {
		return fmt.Errorf("the output is incomplete: %w", err)
	}
	return nil
}

// show prints a report, and serves --report.
func (in *invocation) show(r action.Report) error {
	if r.Result == nil {
		return in.write(r.Output...)
	}
	for _, notice := range r.Result.Notices() {
		in.env.Notice(notice)
		in.sayOnTerminal(notice)
	}
	run := report.Run{
		Report: *r.Result, Host: in.env.Host, Checking: r.Checking, Live: in.command.name == "doctor",
		Version: in.version, Locate: locator(in.settingsFiles...),
	}
	if err := in.writeReport(run); err != nil {
		return err
	}
	if !in.env.Quiet {
		log := bufio.NewWriterSize(in.env.Err, pipeSize)
		for _, f := range report.Together(r.Log, run.Host) {
			_, _ = log.WriteString(in.env.Line(report.Line(f, run.Host)))
		}
		_ = log.Flush() // there is nowhere left to report a failure
	}
	if isHidden := in.env.Quiet && in.format == "text"; r.Checking && !isHidden {
		result, err := run.Render(in.format, in.style())
		if err != nil {
			return err
		}
		r.Output = append(r.Output, result)
	}
	if err := in.write(r.Output...); err != nil {
		return err
	}
	in.sayOnTerminal(r.Urgent...)
	if len(r.Unchecked) > 0 && !in.env.Quiet {
		in.sayThroughHelm(r.Unchecked...)
	}
	return nil
}

// openTerminal gives a post-renderer a way to the user. Helm 3 shows its standard error only on failure,
// and Helm 4 never.
func (in *invocation) openTerminal() {
	device := "/dev/tty"
	if runtime.GOOS == "windows" {
		device = "CONOUT$"
	}
	if !in.env.Quiet && in.stderrIsCaptured() {
		in.terminal, _ = os.OpenFile(device, os.O_WRONLY, 0) // CI has none
	}
}

// sayOnTerminal wraps at words, so that a flag can be read and copied whole.
func (in *invocation) sayOnTerminal(lines ...string) {
	for i := 0; i < len(lines) && in.terminal != nil; i++ {
		_, _ = in.terminal.WriteString(report.Paragraph("hpafix: ", lines[i], terminalWidth(in.terminal)))
	}
}

func (in *invocation) fail(err error) {
	if err.Error() == "" {
		return
	}
	in.env.Warn(err.Error())
	if in.underHelm4() {
		stopped, _ := errors.AsType[action.FindingsError](err)
		in.sayOnTerminal(append(stopped.Lines, err.Error())...)
		in.sayThroughHelm(append(stopped.Lines, err.Error())...)
	}
}

// sayThroughHelm writes to Helm's own standard error, unless the terminal has had the lines already.
func (in *invocation) sayThroughHelm(lines ...string) {
	if in.caller.Kind != helm.ByHelm {
		return
	}
	stderr, err := in.caller.Stderr()
	if err != nil {
		return
	}
	defer stderr.Close()
	if in.terminal != nil && isTerminal(stderr) {
		return
	}
	// After `> log 2>&1`, Helm goes on writing at its own place in the file. This leaves it room.
	if info := stat(stderr); info != nil && info.Mode().IsRegular() {
		_, _ = stderr.WriteString(strings.Repeat(" ", 500) + "\n")
	}
	for _, line := range lines {
		action.Env{Err: stderr}.Warn(line)
	}
}

func isTerminal[T any](stream T) bool {
	f, isFile := any(stream).(*os.File)
	return isFile && term.IsTerminal(int(f.Fd()))
}

// terminalWidth returns 0 for anything else than a terminal.
func terminalWidth(stream io.Writer) (width int) {
	if f, isFile := stream.(*os.File); isFile {
		width, _, _ = term.GetSize(int(f.Fd()))
	}
	return max(width, 0)
}

// style is that of standard output.
func (in *invocation) style() report.Style {
	const widest = 120
	allowsColour := in.env.Getenv("NO_COLOR") == "" && in.env.Getenv("TERM") != "dumb"
	return report.Style{
		Colour: allowsColour &&
			isTerminal(in.env.Out), Width: min(terminalWidth(in.env.Out), widest), Verbose: in.verbose,
	}
}
