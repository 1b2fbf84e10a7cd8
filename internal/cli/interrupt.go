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

// atInterrupt calls tidy if the command is interrupted before release is called. A command whose context never ends
// then dies of the signal, as it would have without this.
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
		if err != nil || self.Signal(received) != nil { // Windows cannot send these signals
			os.Exit(exitFailure)
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}

// refuseReleaseAtSignal is refuseRelease for a post-renderer that is told to end, as by timeout.
func (in *invocation) refuseReleaseAtSignal() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, interrupts...)
	go func() {
		cause := fmt.Sprintf("hpafix got the signal %v", <-signals)
		_, _ = in.env.Out.Write(helm.Refusal(cause)) // there is nowhere left to report a failure
		os.Exit(exitFailure)
	}()
}

// untilInterrupted returns a context that ends at a signal, or when the Helm
// that called hpafix dies: a signal to that process alone reaches no plugin.
func (in *invocation) untilInterrupted() (context.Context, context.CancelFunc) {
	// With a reader gone, a message would otherwise kill hpafix before it has tidied up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	ctx, cancel := context.WithCancel(ctx)
	if parent := os.Getppid(); in.isHelmCommand() {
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
