package keep

import (
	"cmp"
	"context"
	"sync"

	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// A Feed passes entries to a Writer. While one batch is being synced the next
// fills, so a lone entry is stored at once and a flood shares its syncs.
type Feed struct {
	write func(*journal.Batch) (journal.Result, error)

	mu      sync.Mutex
	changed sync.Cond
	waiting *journal.Batch
	ended   bool
	result  journal.Result
	err     error
	done    chan struct{}
}

const maxWaiting = 4 << 20

// NewFeed starts a feed to a Writer's Write.
func NewFeed(write func(*journal.Batch) (journal.Result, error)) *Feed {
	f := &Feed{write: write, waiting: new(journal.Batch), done: make(chan struct{})}
	f.changed.L = &f.mu
	go f.drain()
	return f
}

func (f *Feed) drain() {
	defer close(f.done)
	f.mu.Lock()
	defer f.mu.Unlock()
	for batch := new(journal.Batch); f.err == nil; batch.Reset() {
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

func (f *Feed) put(batch *journal.Batch) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.err == nil && f.waiting.Size() > maxWaiting {
		f.changed.Wait()
	}
	f.waiting.Take(batch)
	f.changed.Broadcast()
	return f.err
}

// A Prepare may change or refuse an entry. It serves one goroutine.
type Prepare = func(*logentry.Entry) error

// Copy stores the entries of a stream, and ends the feed.
// All entries before any damage are stored, and none after it.
func (f *Feed) Copy(ctx context.Context, source journal.Plan, newPrepare func() Prepare) (journal.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-f.done // if a write has failed, the input may be waiting for more
		cancel()
	}()
	err := f.putAll(ctx, source, newPrepare)
	f.mu.Lock()
	f.ended = true
	f.changed.Broadcast()
	f.mu.Unlock()
	<-f.done
	return f.result, cmp.Or(f.err, err)
}

func (f *Feed) putAll(ctx context.Context, source journal.Plan, newPrepare func() Prepare) error {
	newWorker := func() func(*journal.Block) *journal.Batch {
		prepare, batch := newPrepare(), new(journal.Batch)
		return func(b *journal.Block) *journal.Batch {
			for b.Next() {
				err := prepare(&b.Line.Entry)
				if err == nil {
					err = batch.Add(&b.Line.Entry)
				}
				b.Fail(err)
			}
			return batch
		}
	}
	source.OnDamage = journal.StopAlways
	for batch, err := range journal.Scan(ctx, source, newWorker) {
		if err == nil {
			err = f.put(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
