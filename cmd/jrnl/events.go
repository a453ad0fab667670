package main

import (
	"bufio"
	"encoding/json"
	"sync"
	"time"

	"jrnl/internal/relay"
)

// An eventLog prints events. They are buffered, since a batch makes thousands at once.
type eventLog struct {
	*app
	mu    sync.Mutex
	out   *bufio.Writer
	timer *time.Timer

	sent, repeats int64
}

func (a *app) newEventLog() *eventLog {
	l := &eventLog{app: a, out: bufio.NewWriterSize(a.Out.Data(), 64<<10)}
	l.timer = time.AfterFunc(time.Hour, func() { _ = l.flush() }) // the next write meets any error
	return l
}

func (l *eventLog) flush() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.out.Flush()
}

func (l *eventLog) add(e relay.Event) error {
	if e.Event == "sent" {
		l.sent++
	}
	l.repeats += int64(e.Count)
	switch {
	case l.json:
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.out.Available() < 4096 { // so that only whole lines are written
			_ = l.out.Flush()
		}
		if l.out.Buffered() == 0 {
			l.timer.Reset(10 * time.Millisecond)
		}
		return json.NewEncoder(l.out).Encode(e)
	case e.Event == "failed":
		l.Warnf("%s is set aside: %v", e.ID, &e.Refusal)
	case e.Event == string(relay.Online):
		l.Notef("online again")
	case e.Event != "sent" && e.Event != "duplicates":
		l.Warnf("%s: %s", e.Event, e.Message)
	}
	return nil
}
