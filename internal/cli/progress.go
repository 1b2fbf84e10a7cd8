package cli

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"time"
	"unicode"

	"github.com/hpafix/hpafix/internal/action"
	"github.com/hpafix/hpafix/internal/report"
)

const (
	// progressDelay is how long a command runs before it shows progress.
	progressDelay  = 2 * time.Second
	redrawInterval = 100 * time.Millisecond
	eraseLine      = "\r\x1b[K"
)

// A progress is one line on a terminal, which shows the newest step that has not ended.
type progress struct {
	terminal io.Writer
	width    func() int
	start    time.Time

	// mu guards the fields below, the steps' own fields, and every write to the terminal.
	mu    sync.Mutex
	steps []*step
	// shown is the line on the screen, or "".
	shown     string
	isStopped bool
}

type step struct {
	doing string
	// percentage is "" until the first update.
	percentage string
}

// showsProgress reports whether a person watches standard error, on a terminal that can erase a line.
func showsProgress(env action.Env) bool {
	if env.Quiet || env.Getenv("TERM") == "dumb" {
		return false
	}
	return isTerminal(env.Err)
}

func noProgress(string) (update func(float64), done func()) { return func(float64) {}, func() {} }

// withProgress returns an environment that draws its steps on Err until stop is called.
func withProgress(env action.Env, width func() int) (_ action.Env, stop func()) {
	p := &progress{terminal: env.Err, width: width, start: time.Now()}
	env.Progress = p.begin
	env.Out = erasingWriter{p, env.Out}
	env.Err = erasingWriter{p, env.Err}
	time.AfterFunc(progressDelay, p.redraw)
	return env, p.stop
}

func (p *progress) begin(doing string) (update func(fraction float64), done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &step{doing: report.Printable(doing)}
	p.steps = append(p.steps, s)
	update = func(fraction float64) {
		p.mu.Lock()
		defer p.mu.Unlock()
		s.percentage = fmt.Sprintf("%d%%, ", int(100*min(fraction, 1)))
	}
	done = func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.steps = slices.DeleteFunc(p.steps, func(other *step) bool { return other == s })
		p.show("")
	}
	return update, done
}

// stop erases the line, and draws no more. That is needed because
// an interrupted action may leave work running that never ends its steps.
func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isStopped = true
	p.show("")
}

func (p *progress) redraw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isStopped {
		return
	}
	if len(p.steps) > 0 {
		p.show(p.steps[len(p.steps)-1].line(time.Since(p.start), p.width()))
	}
	time.AfterFunc(redrawInterval, p.redraw)
}

// show replaces the line on the screen. The caller holds mu.
func (p *progress) show(line string) {
	if line != p.shown {
		_, _ = io.WriteString(p.terminal, eraseLine+line) // A failure could not be reported.
		p.shown = line
	}
}

// line returns the step's text. It must not wrap, even when the terminal echoes ^C after it, since only its last row
// could be erased.
func (s *step) line(elapsed time.Duration, width int) string {
	if width == 0 { // The terminal's width is unknown.
		width = 80
	}
	room := width - len("^C") - 1
	figures := fmt.Sprintf(": %s%ds", s.percentage, elapsed/time.Second)
	return cutToFit(cutToFit("hpafix: "+s.doing, room-len(figures))+figures, room)
}

// cutToFit shortens text to some columns. It allows two for each character outside ASCII, the most that one takes.
func cutToFit(text string, columns int) string {
	for i, r := range text {
		columns--
		if r > unicode.MaxASCII {
			columns--
		}
		if columns < 0 {
			return text[:i]
		}
	}
	return text
}

// An erasingWriter takes the line off the screen before it writes to a stream.
type erasingWriter struct {
	progress *progress
	stream   io.Writer
}

func (w erasingWriter) Write(text []byte) (int, error) {
	w.progress.mu.Lock()
	defer w.progress.mu.Unlock()
	w.progress.show("")
	return w.stream.Write(text)
}

// Unwrap returns the stream itself, for a program that must see whether it is a terminal.
func (w erasingWriter) Unwrap() io.Writer { return w.stream }
