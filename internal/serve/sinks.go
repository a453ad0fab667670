package serve

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"jrnl/pkg/journal"
)

// A sink is one journal that is being written. It serves one request at a time.
type sink struct {
	turn  lane
	leave func()

	// For whoever has the turn:
	writer  *journal.Writer // nil while it is closed
	longest int64           // line of the last body that was stored

	// Under the mutex of sinks:
	active string
	users  int // who have the turn, or wait for it
	usedAt time.Time
}

// sinks are the journals that are open. The zero value has none.
type sinks struct {
	mu       sync.Mutex
	byActive map[string]*sink
}

// take waits for the turn at a journal. Unless it fails, the caller gives that back.
func (all *sinks) take(ctx context.Context, active string) (*sink, error) {
	all.mu.Lock()
	if all.byActive == nil {
		all.byActive = map[string]*sink{}
	}
	s := all.byActive[active]
	if s == nil {
		s = &sink{turn: newLane(1), active: active}
		all.byActive[active] = s
	}
	s.users++
	all.mu.Unlock()

	leave, err := s.turn.enter(ctx, 1)
	if err != nil {
		all.release(s)
		return nil, err
	}
	s.leave = leave
	return s, nil
}

func (all *sinks) give(s *sink) {
	s.leave()
	all.release(s)
}

// release closes the journals that have been idle for longest, if too many are open.
func (all *sinks) release(s *sink) {
	all.mu.Lock()
	defer all.mu.Unlock()
	s.users, s.usedAt = s.users-1, time.Now()
	if s.users == 0 && s.writer == nil {
		delete(all.byActive, s.active)
	}
	for len(all.byActive) > maxWriters {
		var oldest *sink
		for _, other := range all.byActive {
			if other.users == 0 && (oldest == nil || other.usedAt.Before(oldest.usedAt)) {
				oldest = other
			}
		}
		if oldest == nil {
			return
		}
		oldest.closeWriter()
		delete(all.byActive, oldest.active)
	}
}

func (s *sink) closeWriter() {
	if s.writer != nil {
		_ = s.writer.Close() // nothing waits in it
	}
	s.writer = nil
}

// close waits for the writes that are under way, and closes all journals.
func (all *sinks) close() {
	all.mu.Lock()
	open := slices.Collect(maps.Keys(all.byActive))
	all.mu.Unlock()
	for _, active := range open {
		s, _ := all.take(context.Background(), active) // only a context can fail it
		s.closeWriter()
		all.give(s)
	}
}
