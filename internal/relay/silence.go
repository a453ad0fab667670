package relay

import (
	"context"
	"fmt"
	"io"
	"time"
)

// A watchdog ends a request when the server has been silent for too long.
type watchdog struct {
	timeout time.Duration
	timer   *time.Timer
	cancel  context.CancelCauseFunc
}

func newWatchdog(ctx context.Context, timeout time.Duration) (context.Context, *watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	expire := func() { cancel(fmt.Errorf("it was silent for %v", timeout)) }
	return ctx, &watchdog{timeout, time.AfterFunc(timeout, expire), cancel}
}

func (w *watchdog) end() {
	w.timer.Stop()
	w.cancel(nil)
}

// What was last sent may still lie in the buffers of both ends, where its progress does not
// show. A server gets the time to take that much at a slow rate.
const (
	maxUnsent   = 64 << 10
	maxBuffered = 4 * maxUnsent
	slowRate    = 16 << 10 // bytes a second
)

// An upload is a request's body. Each read of it shows that the server has taken more.
type upload struct {
	io.Reader
	*watchdog
	sent int
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if u.sent += n; n > 0 {
		u.timer.Reset(u.timeout + time.Duration(min(u.sent, maxBuffered))*time.Second/slowRate)
	}
	return n, err
}

// A download is an answer's body. Time counts only while a read waits.
type download struct {
	io.ReadCloser
	*watchdog
}

func (d download) Read(p []byte) (int, error) {
	d.timer.Reset(d.timeout)
	defer d.timer.Stop()
	return d.ReadCloser.Read(p)
}

func (d download) Close() error {
	defer d.end()
	return d.ReadCloser.Close()
}
