package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// untilInterrupted returns a context that ends at a signal, or when the Helm
// that called hpafix dies: a signal to that process alone reaches no plugin.
func (in *invocation) untilInterrupted() (context.Context, context.CancelFunc) {
	// With a reader gone, a message would otherwise kill hpafix before it has tidied up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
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
