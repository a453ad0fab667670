package keep

import (
	"cmp"
	"sync"

	"jrnl/internal/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Feed passes entries to a Writer. While one batch is being synced the next
// fills, so a lone entry is stored at once and a flood shares its syncs.
type Feed struct {
	write func(*segment.Batch) (segment.Result, error)

	mu      sync.Mutex
	changed sync.Cond
	waiting *segment.Batch
	ended   bool
	result  segment.Result
	err     error
	done    chan struct{}
}

const maxWaiting = 4 << 20

// NewFeed starts a feed to a Writer's Write.
func NewFeed(write func(*segment.Batch) (segment.Result, error)) *Feed {
	f := &Feed{write: write, waiting: new(segment.Batch), done: make(chan struct{})}
	f.changed.L = &f.mu
	go f.drain()
	return f
}

func (f *Feed) drain() {
	defer close(f.done)
	f.mu.Lock()
	defer f.mu.Unlock()
	for batch := new(segment.Batch); f.err == nil; batch.Reset() {
		for f.waiting.Len() == 0 {
			if f.ended {
				return
			}
			f.changed.Wait()
		}
		batch, f.waiting = f.waiting, batch
		f.changed.Broadcast()
		f.mu.Unlock()
		result, err := f.write(batch)
		f.mu.Lock()
		f.result.Add(result)
		f.err = err
		f.changed.Broadcast()
	}
}

func (f *Feed) put(batch *segment.Batch) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.err == nil && f.waiting.Size() > maxWaiting {
		f.changed.Wait()
	}
	f.waiting.Take(batch)
	f.changed.Broadcast()
	return f.err
}

// Copy stores the entries of a stream, and ends the feed. prepare may change or
// refuse each. All entries before any damage are stored, and none after it.
func (f *Feed) Copy(source *journal.Journal, scan segment.Options, newPrepare func() func(*logentry.Entry) error) (segment.Result, error) {
	opts := journal.Options{Scan: scan, Strict: true}
	read := make(chan error, 1)
	go func() {
		read <- journal.Read(journal.History{source}.Parts(), opts, func() journal.Worker { return &feeder{Feed: f, prepare: newPrepare()} })
	}()
	var err error
	select {
	case err = <-read:
	case <-f.done: // a write has failed, while the input may be waiting for more
	}
	f.mu.Lock()
	f.ended = true
	f.changed.Broadcast()
	f.mu.Unlock()
	<-f.done
	return f.result, cmp.Or(f.err, err)
}

type feeder struct {
	*Feed
	prepare func(*logentry.Entry) error
	batch   segment.Batch
}

func (w *feeder) Entry(b *segment.Block) error {
	err := w.prepare(&b.Line.Entry)
	if err == nil {
		w.batch.Add(&b.Line.Entry)
	}
	return err
}

func (w *feeder) Commit(journal.Place) error { return w.put(&w.batch) }
