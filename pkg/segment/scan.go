package segment

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
)

// DefaultMaxLine is the longest line that is read, unless Options say otherwise.
const DefaultMaxLine = 64 << 20

const (
	defaultBlockSize = 512 << 10 // stays in a core's cache between reading and decoding
	maxOwnBuffer     = 8 << 20
)

// Options tune a scan. The zero value gives the defaults. Results do not depend
// on BlockSize or Workers.
type Options struct {
	MaxLine   int
	BlockSize int
	Workers   int
}

// A Part is the lines of a File from offset From on.
type Part struct {
	File  *File
	From  int64
	To    int64 // where to stop in a plain file; 0 for its end
	Close bool  // close File once it is read
}

// A Worker takes one block at a time through both of its methods.
type Worker interface {
	// Process runs beside other workers.
	Process(*Block)
	// Commit runs alone, and in file order. An error ends the scan.
	Commit(*Block) error
}

// Scan hands the blocks of n parts to one worker per core, in bounded memory.
// It calls open and newWorker one at a time, when it needs them.
func Scan(n int, open func(i int) (Part, error), opts Options, newWorker func() Worker) error {
	s := &scan{
		n: n, open: open, newWorker: newWorker,
		maxLine:   cmp.Or(opts.MaxLine, DefaultMaxLine),
		blockSize: cmp.Or(opts.BlockSize, defaultBlockSize),
		turn:      make(chan struct{}),
		large:     make(chan []byte, 1),
		failed:    make(chan struct{}),
	}
	close(s.turn)
	s.large <- nil
	var workers sync.WaitGroup
	for range cmp.Or(opts.Workers, min(runtime.GOMAXPROCS(0), 16)) {
		workers.Go(s.work)
	}
	done := make(chan struct{})
	go func() {
		workers.Wait()
		if s.current != nil {
			s.current.close()
		}
		close(done)
	}()
	select {
	case <-done:
	case <-s.failed:
		if !s.piped.Load() { // a read from a pipe may never return
			<-done
		}
	}
	return s.err
}

type scan struct {
	n                  int
	open               func(int) (Part, error)
	newWorker          func() Worker
	maxLine, blockSize int

	reading sync.Mutex // guards the next three
	part    int
	current *splitter
	turn    chan struct{} // closed once the block last read is committed

	large chan []byte // the one buffer that all very long lines share
	piped atomic.Bool

	// Only the worker whose turn it is touches these.
	lines  int64
	err    error
	failed chan struct{}
}

// A slot is what one goroutine of a scan owns.
type slot struct {
	worker     Worker
	block      Block
	own, large []byte
	hasLarge   bool
}

func (s *scan) work() {
	var w slot
	for {
		s.reading.Lock()
		if s.part == s.n || s.hasFailed() {
			s.reading.Unlock()
			return
		}
		err := s.read(&w)
		turn, next := s.turn, make(chan struct{})
		s.turn = next
		s.reading.Unlock()

		if err == nil && !s.hasFailed() {
			w.worker.Process(&w.block)
		}
		<-turn
		if s.err == nil {
			s.commit(&w, err)
		}
		if w.hasLarge {
			s.large <- w.large
			w.hasLarge = false
		}
		close(next)
	}
}

func (s *scan) hasFailed() bool {
	select {
	case <-s.failed:
		return true
	default:
		return false
	}
}

func (s *scan) read(w *slot) error {
	if w.worker == nil {
		w.worker = s.newWorker()
	}
	b := &w.block
	b.Part, b.Data, b.Last, b.Fault, b.read, b.lines = s.part, nil, false, nil, 0, 0
	if s.current == nil {
		part, err := s.open(s.part)
		if err != nil {
			s.part = s.n
			return err
		}
		s.current = &splitter{Part: part, maxLine: s.maxLine, offset: part.From}
		s.piped.Store(part.File.IsStream())
	}
	err := s.current.split(b, s.blockSize, func(size int) []byte {
		buf := &w.own
		if size > maxOwnBuffer {
			if buf = &w.large; !w.hasLarge {
				w.large, w.hasLarge = <-s.large, true
			}
		}
		if len(*buf) < size {
			*buf = make([]byte, size)
		}
		return *buf
	})
	if b.Last {
		s.current.close()
		s.current, s.part = nil, s.part+1
	}
	if err != nil {
		s.part = s.n
	}
	return err
}

func (s *scan) commit(w *slot, err error) {
	b := &w.block
	if err == nil {
		b.LinesBefore = s.lines
		if s.lines += b.Lines(); b.Last {
			s.lines = 0
		}
		err = w.worker.Commit(b)
	}
	if s.err = err; err != nil {
		close(s.failed)
	}
}
