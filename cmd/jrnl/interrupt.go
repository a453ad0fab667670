package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"jrnl/internal/exit"
	"jrnl/pkg/journal"
)

func pause(ctx context.Context, d time.Duration) { _ = journal.Sleep(ctx, d) } // the caller looks at ctx

// untilInterrupted returns a context that ends at the first Ctrl-C or SIGTERM.
// A second one kills the process.
func (a *app) untilInterrupted() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(a.ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// interrupted is how a run ends that was told to stop. Only one that follows is meant to end so.
func interrupted(follows bool) error {
	if follows {
		return nil
	}
	return exit.Queued.New("stopped by a signal before the end").WithHint("run the command again to go on")
}
