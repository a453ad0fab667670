package segment

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
)

// DefaultMaxLine is the longest line that is read, unless Options say otherwise.
const DefaultMaxLine = 64 << 20

const (
	defaultBlockSize = 512 << 10 // stays in a core's cache between reading and decoding
	maxAhead         = 256       // tasks, of which all but one for each worker have given no block
	maxOwnBuffer     = 8 << 20   // only one worker at a time holds a larger block
)

// Options tune a scan. The zero value gives the defaults. The entries that are
// read do not depend on BlockSize or Workers.
type Options struct {
	MaxLine   int
	BlockSize int
	Workers   int
}

// Scan reads n sources on all cores, in bounded memory. Each worker has a function
// of its own from newWorker, and calls that on one block at a time, beside the
// others. The results are yielded in the order of the blocks, and a worker waits
// until the body of the loop has run for its result. So a result may be a view into
// the block, or the worker's own state. An error is the last thing yielded.
//
// Scan calls open and newWorker one at a time, when it needs them.
func Scan[T any](
	ctx context.Context, n int, open func(i int) (Source, error), opts Options, newWorker func() func(*Block) T,
) iter.Seq2[T, error] {
	opts.MaxLine = cmp.Or(max(0, opts.MaxLine), DefaultMaxLine)
	opts.BlockSize = cmp.Or(max(0, opts.BlockSize), defaultBlockSize)
	opts.Workers = cmp.Or(max(0, opts.Workers), min(runtime.GOMAXPROCS(0), 16))
	return func(yield func(T, error) bool) {
		s := &scan[T]{
			Options: opts, sources: n, open: open, newWorker: newWorker,
			turn: make(chan struct{}), order: make(chan chan *worker[T], maxAhead), quit: make(chan struct{}),
		}
		close(s.turn)
		for range opts.Workers {
			s.workers.Go(s.work)
		}
		defer s.stop()
		if err := s.deliver(ctx, yield); err != nil {
			var none T
			yield(none, err)
		}
	}
}

type scan[T any] struct {
	Options
	sources   int
	open      func(int) (Source, error)
	newWorker func() func(*Block) T

	mu       sync.Mutex // guards the next four
	opened   int
	readings []*reading    // those that may still be open; the last is being cut
	turn     chan struct{} // closed once the task last cut is joined
	isCutUp  bool

	// order has a channel for each task, in the order of the tasks. That gets the worker once
	// it is done, or nil if the task has given nothing to yield.
	order   chan chan *worker[T]
	quit    chan struct{}
	workers sync.WaitGroup
	piped   atomic.Bool
}

// A worker is what one goroutine of a scan owns.
type worker[T any] struct {
	process func(*Block) T
	buffers
	block Block

	// Of the task at hand:
	reading    *reading
	task       task
	turn, next chan struct{}
	hasBlock   bool
	result     T
	err        error

	done     chan *worker[T]
	released chan struct{}
}

func (s *scan[T]) deliver(ctx context.Context, yield func(T, error) bool) error {
	var lines int64
	for done := range s.order {
		var w *worker[T]
		select {
		case w = <-done:
		case <-ctx.Done():
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if w == nil {
			continue
		}
		if w.err != nil {
			return w.err
		}
		b := &w.block
		if b.pick != nil {
			lines = b.pick.LinesBefore
		}
		b.LinesBefore = lines
		if lines += b.Lines(); b.Last {
			lines = 0
		}
		if !yield(w.result, nil) {
			return nil
		}
		w.released <- struct{}{}
	}
	return nil
}

// stop returns once no worker runs, unless one may be waiting for a pipe.
func (s *scan[T]) stop() {
	close(s.quit)
	finish := func() {
		s.workers.Wait()
		for _, r := range s.readings {
			r.close()
		}
	}
	if s.piped.Load() {
		go finish()
	} else {
		finish()
	}
}

// await reports whether c was ready before the scan was stopped.
func (s *scan[T]) await(c <-chan struct{}) bool {
	select {
	case <-c:
		return !s.isStopped()
	case <-s.quit:
		return false
	}
}

func (s *scan[T]) isStopped() bool {
	select {
	case <-s.quit:
		return true
	default:
		return false
	}
}

func (s *scan[T]) work() {
	w := &worker[T]{released: make(chan struct{}, 1)}
	for s.take(w) {
		if w.err == nil && !s.read(w) {
			return
		}
		if !w.hasBlock && w.err == nil { // as in the middle of a long line, which must not hold a worker up
			close(w.next)
			w.done <- nil
			continue
		}
		isLarge := w.hasBlock && cap(w.spare) > maxOwnBuffer
		if !isLarge {
			close(w.next)
		}
		if w.hasBlock && w.reading.Content != nil {
			runtime.Gosched() // hashing is what all wait for, so whoever has the next turn goes first
		}
		if w.hasBlock && !s.isStopped() {
			w.result = w.process(&w.block)
		}
		w.done <- w
		if !s.await(w.released) {
			return
		}
		if isLarge {
			w.reading.joiner.adopt(&w.spare)
			close(w.next)
		}
	}
}

// take gives w the next task, or the error that stands in its place.
func (s *scan[T]) take(w *worker[T]) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isCutUp || s.isStopped() {
		return false
	}
	w.hasBlock = false
	w.reading, w.err = s.current()
	if w.reading != nil {
		w.task = w.reading.cut()
		if w.process == nil {
			w.process = s.newWorker()
		}
	}
	if w.reading != nil || w.err != nil {
		w.turn, w.next = s.turn, make(chan struct{})
		s.turn, w.done = w.next, make(chan *worker[T], 1)
		select {
		case s.order <- w.done:
		case <-s.quit:
			return false
		}
	}
	if s.isCutUp = w.reading == nil; s.isCutUp {
		close(s.order)
	}
	return w.reading != nil || w.err != nil
}

// current returns the reading that has more to cut, or nil after the last.
func (s *scan[T]) current() (*reading, error) {
	if n := len(s.readings); n > 0 && !s.readings[n-1].isCutUp && !s.readings[n-1].ended.Load() {
		return s.readings[n-1], nil
	}
	for len(s.readings) > 0 && s.readings[0].ended.Load() {
		s.readings = s.readings[1:]
	}
	if s.opened == s.sources {
		return nil, nil
	}
	source, err := s.open(s.opened)
	if err != nil {
		return nil, err
	}
	r := newReading(source, s.Options)
	r.index = s.opened
	s.opened, s.readings = s.opened+1, append(s.readings, r)
	if source.Stream != nil {
		s.piped.Store(true)
	}
	return r, nil
}

// read makes w's block, and keeps the turn. It reports false if the scan was stopped.
func (s *scan[T]) read(w *worker[T]) bool {
	r, b := w.reading, &w.block
	var l loaded
	if !w.task.isStreamed {
		l = r.load(w.task, &w.buffers)
	}
	if !s.await(w.turn) {
		return false
	}
	if r.ended.Load() {
		return true
	}
	b.Source, b.Data, b.Last, b.Unread, b.BadFrames = r.index, nil, false, nil, Extent{}
	b.maxLine, b.read, b.lines, b.unreadGiven = s.MaxLine, 0, 0, false
	w.err = r.join(b, w.task, l, &w.buffers)
	w.hasBlock = w.err == nil && (len(b.Data) > 0 || b.Unread != nil || b.Last)
	if r.unreported += b.Stored; w.hasBlock {
		b.Stored, r.unreported = r.unreported, 0
	}
	if w.err != nil || b.Last {
		r.close()
	}
	return true
}
