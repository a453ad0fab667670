package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"jrnl/internal/journal"
)

func pause(ctx context.Context, d time.Duration) { _ = journal.Sleep(ctx, d) } // the caller looks at ctx

// untilInterrupted returns a context that ends at the first Ctrl-C or SIGTERM.
// A second one kills the process.
func untilInterrupted() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
