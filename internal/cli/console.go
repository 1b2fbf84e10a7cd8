package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/hpafix/hpafix/internal/action"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/report"
)

// pipeSize is the number of bytes that a pipe takes in one write.
const pipeSize = 64 << 10

// write is the only way to standard output. It takes the whole output at once, so that a failure prints no part of it.
func (in *invocation) write(pieces ...[]byte) error {
	out := bufio.NewWriterSize(in.env.Out, pipeSize)
	for _, piece := range pieces {
		in.hasWritten = in.hasWritten || len(piece) > 0
		_, _ = out.Write(piece) // Flush returns the first error.
	}
	if err := out.Flush(); err != nil {
		return fmt.Errorf("the output is incomplete: %w", err)
	}
	return nil
}

// show prints a report, and writes the file of --report.
func (in *invocation) show(r action.Report) error {
	if r.Result == nil {
		return in.write(r.Output...)
	}
	for _, notice := range r.Result.Notices() {
		in.env.Notice(notice)
		in.sayOnTerminal(notice)
	}
	run := report.Run{
		Report:   *r.Result,
		Host:     in.env.Host,
		Checking: r.IsCheck,
		Live:     in.command.name == "doctor",
		Version:  in.version,
		Locate:   locator(in.settingsFiles...),
	}
	if err := in.writeReport(run); err != nil {
		return err
	}
	if !in.env.Quiet {
		log := bufio.NewWriterSize(in.env.Err, pipeSize)
		for _, f := range report.MergeMissingRequests(r.Log, run.Host) {
			_, _ = log.WriteString(in.env.Line(report.Line(f, run.Host)))
		}
		_ = log.Flush() // A failure could not be reported.
	}
	isHidden := in.env.Quiet && in.format == "text"
	if r.IsCheck && !isHidden {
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

// openTerminal lets a post-renderer write to the user's terminal. Helm 3 shows a post-renderer's standard error only
// on failure, and Helm 4 never does.
func (in *invocation) openTerminal() {
	device := "/dev/tty"
	if runtime.GOOS == "windows" {
		device = "CONOUT$"
	}
	if !in.env.Quiet && in.stderrIsCaptured() {
		in.terminal, _ = os.OpenFile(device, os.O_WRONLY, 0) // It stays nil where there is none, as in CI.
	}
}

// sayOnTerminal writes to the terminal, if one is open. It wraps between words, so that a flag can be copied whole.
func (in *invocation) sayOnTerminal(lines ...string) {
	if in.terminal == nil {
		return
	}
	for _, line := range lines {
		_, _ = in.terminal.WriteString(report.Paragraph("hpafix: ", line, terminalWidth(in.terminal)))
	}
}

// fail prints an error where the user will see it.
func (in *invocation) fail(err error) {
	if err.Error() == "" {
		return
	}
	in.env.Warn(err.Error())
	if in.underHelm4() {
		stopped, _ := errors.AsType[action.FindingsError](err)
		lines := slices.Concat(stopped.Lines, []string{err.Error()})
		in.sayOnTerminal(lines...)
		in.sayThroughHelm(lines...)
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
	// After `> log 2>&1`, Helm writes at its own offset in the file. Its message then overwrites these blanks,
	// and not the lines.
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

// terminalWidth returns 0 for a stream that is not a terminal.
func terminalWidth(stream io.Writer) (width int) {
	if f, isFile := stream.(*os.File); isFile {
		width, _, _ = term.GetSize(int(f.Fd()))
	}
	return max(width, 0)
}

// style returns the colour and width that suit standard output.
func (in *invocation) style() report.Style {
	const widest = 120
	allowsColour := in.env.Getenv("NO_COLOR") == "" && in.env.Getenv("TERM") != "dumb"
	return report.Style{
		Colour:  allowsColour && isTerminal(in.env.Out),
		Width:   min(terminalWidth(in.env.Out), widest),
		Verbose: in.verbose,
	}
}
