package serve

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"runtime"

	"jrnl/internal/keep"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// maxOneBatch is the most that a body may take up, once encoded, to be encoded all at once.
const maxOneBatch = 10 << 20

type batches = iter.Seq2[*journal.Batch, error]

// post stores all entries of a request or none, and answers once they are on disk.
func (c *collector) post(w http.ResponseWriter, r *http.Request, active string) error {
	b := &body{spool: spool{dir: c.Dir, budget: c.uploads}, key: headerKey(r.Header.Get("Idempotency-Key"))}
	defer b.reset()
	if err := b.receive(r, c.MaxBody); err != nil {
		if errors.Is(err, errEncoding) {
			w.Header().Set("Accept-Encoding", "gzip")
		}
		return err
	}
	result, err := c.store(r.Context(), active, b)
	if damage, ok := err.(*logentry.Damage); ok { //nolint:errorlint // wrapped, it is the journal's and not the request's
		return &problem{status: http.StatusRequestEntityTooLarge, Message: damage.Error()}
	} else if err == nil {
		reply(w, http.StatusOK, result)
	}
	return err
}

// store takes the journal before it takes memory, so that a queue for one journal holds up no other.
func (c *collector) store(ctx context.Context, active string, b *body) (none journal.Result, _ error) {
	s, err := c.sinks.take(ctx, active)
	if err != nil {
		return none, err
	}
	defer c.sinks.give(s)
	lane := c.bulk
	if max(b.encodedSize(), s.longest) <= chunkSize {
		lane = c.quick
	}
	leave, err := lane.enter(ctx, memoryToStore(b, s))
	if err != nil {
		return none, err
	}
	defer leave()

	all, err := b.encode()
	if err != nil {
		return none, err
	}
	if s.writer == nil {
		mended := func(step keep.Step) { c.Warn("repaired the end of " + step.Path) }
		s.writer, err = c.Keeper.OpenWriter(context.Background(), active, true, mended) // it outlives the request
		if err != nil {
			return none, err
		}
	}
	result, err := s.writer.WriteAll(all)
	if result.Written > 0 {
		s.longest = b.longest
	}
	return result, err
}

// memoryToStore estimates what storing b takes. A line is held as it was read, in a batch, and
// with its seq, and the last two grow in steps.
func memoryToStore(b *body, s *sink) int64 {
	const base, piecewise, scanWorker = 1 << 20, 12 << 20, 1 << 20
	need := base + 2*s.longest // the Writer reads the journal's last line
	if s.writer == nil {       // and at first its keys
		need += scanWorker * int64(min(runtime.GOMAXPROCS(0), 16))
	}
	if size := b.encodedSize(); size <= maxOneBatch {
		return need + b.longest + 3*size
	}
	return need + piecewise + 4*b.longest
}

// encodedSize is no less than the size of the stored lines, which have all of the format's members and a key.
func (b *body) encodedSize() int64 {
	const members = 280
	return b.size + b.count*(members+2*int64(min(len(b.key), maxRepeatedKey)))
}

// encode checks every line before it returns. So a body that is refused makes no journal,
// and does not cost the Writer its keys, as a write that fails does.
func (b *body) encode() (batches, error) {
	batch := &journal.Batch{ForSink: true}
	if b.encodedSize() <= maxOneBatch {
		batch.Grow(int(b.count), int(b.size))
		return func(yield func(*journal.Batch, error) bool) { yield(batch, nil) }, b.each(batch.Add)
	}
	inChunks := func(yield func(*journal.Batch, error) bool) {
		errStopped := errors.New("the loop has ended")
		err := b.each(func(e *logentry.Entry) error {
			if batch.Size() >= chunkSize {
				if !yield(batch, nil) {
					return errStopped
				}
				batch.Reset()
			}
			return batch.Add(e)
		})
		if !errors.Is(err, errStopped) {
			yield(batch, err)
		}
	}
	return inChunks, b.each((*logentry.Entry).Check)
}
