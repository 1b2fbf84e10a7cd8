package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hpafix/hpafix/internal/helm"
)

var interrupts = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}

// atInterrupt calls tidy if the command is interrupted before release is called. If ctx cannot be cancelled, nothing
// else handles the signal, so the process then sends it to itself again and dies of it.
func atInterrupt(ctx context.Context, tidy func()) (release func()) {
	if ctx.Done() != nil {
		stop := context.AfterFunc(ctx, tidy)
		return func() { stop() }
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, interrupts...)
	go func() {
		received, isInterrupted := <-signals
		if !isInterrupted {
			return
		}
		tidy()
		signal.Stop(signals)
		self, err := os.FindProcess(os.Getpid())
		if err != nil || self.Signal(received) != nil { // Windows cannot send these signals.
			os.Exit(exitFailure)
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}

// refuseReleaseAtSignal is refuseRelease for a post-renderer that gets a signal, such as from the timeout command.
func (in *invocation) refuseReleaseAtSignal() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, interrupts...)
	go func() {
		cause := fmt.Sprintf("hpafix got the signal %v", <-signals)
		_, _ = in.env.Out.Write(helm.Refusal(cause)) // A failure could not be reported.
		os.Exit(exitFailure)
	}()
}

// untilInterrupted returns a context that ends at a signal. Under `helm hpafix` it also ends when Helm dies,
// because Helm does not pass a signal on to its plugin.
func (in *invocation) untilInterrupted() (context.Context, context.CancelFunc) {
	// Without this, a write to a closed pipe would kill hpafix before it has tidied up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	ctx, cancel := context.WithCancel(ctx)
	if in.isHelmCommand() {
		parent := os.Getppid()
		go func() {
			for ctx.Err() == nil && os.Getppid() == parent {
				time.Sleep(100 * time.Millisecond)
			}
			cancel()
		}()
	}
	return ctx, func() {
		cancel()
		stop()
	}
}
