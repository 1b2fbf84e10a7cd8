//go:build unix

package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/creack/pty"

	"github.com/hpafix/hpafix/internal/action"
	"github.com/hpafix/hpafix/internal/testkit"
)

// A screen is a terminal that knows only how to erase its last line.
type screen struct {
	mu   sync.Mutex
	text string
}

func (s *screen) Write(written []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text, erases := strings.CutPrefix(string(written), eraseLine)
	if erases {
		s.text = s.text[:strings.LastIndex(s.text, "\n")+1]
	}
	s.text += text
	return len(written), nil
}

// after lets time pass on synctest's clock, and checks what the screen then shows.
func (s *screen) after(t *testing.T, wait time.Duration, want string) {
	t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.text != want {
		t.Errorf("the screen shows %q, want %q", s.text, want)
	}
}

func onScreen(t *testing.T, test func(t *testing.T, s *screen, env action.Env, stop func())) {
	synctest.Test(t, func(t *testing.T) {
		s := &screen{}
		env, stop := withProgress(action.Env{Out: s, Err: s}, func() int { return 80 })
		defer stop()
		test(t, s, env, stop)
	})
}

func TestAFastCommandWritesNoProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var written strings.Builder
		env, stop := withProgress(action.Env{Err: &written}, func() int { return 80 })
		update, done := env.Progress("reading")
		update(0.5)
		time.Sleep(2*time.Second - time.Millisecond)
		done()
		stop()
		time.Sleep(time.Minute)
		if written.Len() > 0 {
			t.Errorf("wrote %q", &written)
		}
	})
}

func TestProgressShowsTheNewestStep(t *testing.T) {
	onScreen(t, func(t *testing.T, s *screen, env action.Env, _ func()) {
		update, endLint := env.Progress("linting")
		s.after(t, 2*time.Second, "hpafix: linting: 2s")
		update(0.999)
		s.after(t, time.Second, "hpafix: linting: 99%, 3s")
		_, endFetch := env.Progress("fetching")
		update(1.5)
		s.after(t, time.Second, "hpafix: fetching: 4s")
		endFetch()
		endFetch()
		s.after(t, time.Second, "hpafix: linting: 100%, 5s")
		_, endRead := env.Progress("reading")
		endLint()
		s.after(t, time.Second, "hpafix: reading: 6s")
		endRead()
		s.after(t, 0, "")
		s.after(t, time.Second, "")
		env.Progress("writing")
		s.after(t, redrawInterval, "hpafix: writing: 7s")
	})
}

func TestProgressMakesWayForOtherOutput(t *testing.T) {
	onScreen(t, func(t *testing.T, s *screen, env action.Env, stop func()) {
		env.Progress("reading")
		s.after(t, 2*time.Second, "hpafix: reading: 2s")
		env.Warn("one")
		s.after(t, 0, "hpafix: one\n")
		s.after(t, time.Second, "hpafix: one\nhpafix: reading: 3s")
		testkit.Must(t, action.PrintLines(env.Out, "two"))
		s.after(t, time.Second, "hpafix: one\ntwo\nhpafix: reading: 4s")
		stop()
		env.Progress("left running")
		s.after(t, time.Second, "hpafix: one\ntwo\n")
	})
}

func TestProgressFromSeveralGoroutines(t *testing.T) {
	onScreen(t, func(t *testing.T, s *screen, env action.Env, _ func()) {
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				update, done := env.Progress("rendering")
				defer done()
				for i := range 50 {
					time.Sleep(redrawInterval)
					update(float64(i) / 50)
					env.Warn("word")
				}
			})
		}
		group.Wait()
		s.after(t, 0, strings.Repeat("hpafix: word\n", 200))
	})
}

func TestProgressFitsTheTerminal(t *testing.T) {
	for _, c := range []struct {
		doing string
		width int
		want  string
	}{
		{"linting charts/shop", 30, "hpafix: linting ch: 50%, 2s"},
		{"linting 商店商店", 30, "hpafix: linting 商: 50%, 2s"},
		{"linting a\nb\x1b", 0, `hpafix: linting a\nb\x1b: 50%, 2s`},
		{"linting", 8, ": 50%"},
		{"linting", 1, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &screen{}
			env, stop := withProgress(action.Env{Err: s}, func() int { return c.width })
			defer stop()
			update, _ := env.Progress(c.doing)
			update(0.5)
			s.after(t, 2*time.Second, c.want)
		})
	}
}

type actionFunc func(action.Env) error

func (f actionFunc) Run(_ context.Context, env action.Env) (action.Report, error) {
	return action.Report{}, f(env)
}

func TestOnlyATerminalGetsProgressAndAFailureErasesIt(t *testing.T) {
	const drawn = eraseLine + "hpafix: reading: 2s" + eraseLine
	for name, c := range map[string]struct {
		open       func() (reader, writer *os.File, _ error)
		term, want string
		isQuiet    bool
	}{
		"a terminal":      {open: pty.Open, term: "xterm", want: drawn},
		"a dumb terminal": {open: pty.Open, term: "dumb"},
		"quiet":           {open: pty.Open, term: "xterm", isQuiet: true},
		"a pipe":          {open: os.Pipe, term: "xterm"},
	} {
		reader, writer, err := c.open()
		testkit.Must(t, err)
		env := action.Env{Err: writer, Quiet: c.isQuiet, Getenv: func(string) string { return c.term }}
		synctest.Test(t, func(t *testing.T) {
			_, err = runWithProgress(t.Context(), actionFunc(func(env action.Env) error {
				env.Progress("reading")
				time.Sleep(2500 * time.Millisecond)
				return io.ErrUnexpectedEOF
			}), env)
			env.Warn(err.Error())
		})
		var got []byte
		for !strings.HasSuffix(string(got), "\n") {
			piece := make([]byte, 100)
			count, err := reader.Read(piece)
			testkit.Must(t, err)
			got = append(got, piece[:count]...)
		}
		if strings.TrimRight(string(got), "\r\n") != c.want+"hpafix: unexpected EOF" {
			t.Errorf("%s got %q", name, got)
		}
		testkit.Must(t, errors.Join(reader.Close(), writer.Close()))
	}
}

func TestAnInterruptErasesProgress(t *testing.T) {
	onScreen(t, func(t *testing.T, s *screen, env action.Env, stop func()) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer atInterrupt(ctx, stop)()
		env.Progress("reading")
		s.after(t, 2*time.Second, "hpafix: reading: 2s")
		interrupt()
		s.after(t, 0, "")
	})
}

func TestACommandThatHandlesNoSignalTidiesAndDiesOfIt(t *testing.T) {
	if os.Getenv("BE_INTERRUPTED") != "" {
		atInterrupt(context.Background(), func() { _, _ = os.Stdout.WriteString("tidied") })
		testkit.Must(t, syscall.Kill(os.Getpid(), syscall.SIGTERM))
		time.Sleep(time.Minute)
		return
	}
	self, err := os.Executable()
	testkit.Must(t, err)
	cmd := exec.Command(self, "-test.run="+t.Name())
	cmd.Env = append(os.Environ(), "BE_INTERRUPTED=1", "TMPDIR="+t.TempDir())
	output, err := cmd.Output()
	if string(output) != "tidied" || cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGTERM {
		t.Errorf("got %q and %v", output, err)
	}
}
