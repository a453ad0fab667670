package serve

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"jrnl/internal/keep"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// maxWriters is how many journals are kept open, each with its keys.
const maxWriters = 256

type stored struct {
	mu     sync.Mutex
	writer *journal.Writer // nil while it is closed
}

// post stores all entries of a request or none, and answers once they are on disk.
func (c *collector) post(w http.ResponseWriter, r *http.Request, active string) error {
	tooLarge := &problem{status: http.StatusRequestEntityTooLarge, Message: fmt.Sprintf("the limit is %d bytes", c.MaxBody)}
	if r.ContentLength > c.MaxBody {
		return tooLarge
	}
	select {
	case c.uploads <- struct{}{}:
		defer func() { <-c.uploads }()
	case <-r.Context().Done():
		return &problem{status: http.StatusRequestTimeout, Message: "the collector is busy"}
	}
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, c.MaxBody)); err != nil {
		if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return tooLarge
		}
		return &problem{status: http.StatusRequestTimeout, Message: "the body broke off"}
	}
	batch, err := batchOf(body.Bytes(), r.Header.Get("Idempotency-Key"))
	if err != nil {
		return err
	}
	result, err := c.write(active, batch)
	if damage, ok := err.(*logentry.Damage); ok { //nolint:errorlint // wrapped, it is the journal's and not the request's
		return &problem{status: http.StatusRequestEntityTooLarge, Message: damage.Error()}
	} else if err == nil {
		reply(w, http.StatusOK, result)
	}
	return err
}

// batchOf reads NDJSON. key stands in for that of a lone entry that has none.
func batchOf(body []byte, key string) (*journal.Batch, error) {
	block, batch := &segment.Block{Data: body, Offset: 1}, new(journal.Batch)
	isLone := bytes.IndexByte(bytes.TrimSpace(body), '\n') < 0
	for l := &block.Line; block.Next(); {
		switch {
		case l.Damage != nil && l.Damage.Code == logentry.BlankLine:
			continue
		case l.Damage != nil:
			errs := map[string][]string{fmt.Sprintf("line %d", l.Index+1): {l.Damage.Error()}}
			return nil, &problem{http.StatusUnprocessableEntity, "the body is not journal entries, one to a line", errs}
		case isLone && len(l.IdempotencyKey) == 0:
			l.IdempotencyKey = logentry.Quote(key)
		}
		if err := batch.Add(&l.Entry); err != nil {
			return nil, err
		}
	}
	if batch.Len() == 0 {
		return nil, &problem{status: http.StatusUnprocessableEntity, Message: "the body has no entry"}
	}
	return batch, nil
}

func (c *collector) write(active string, batch *journal.Batch) (_ journal.Result, err error) {
	c.closeWriters(maxWriters)
	c.mu.Lock()
	s := c.journals[active]
	if s == nil {
		s = new(stored)
		c.journals[active] = s
	}
	c.mu.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writer == nil {
		mended := func(step keep.Step) { c.Warn("repaired the end of " + step.Path) }
		s.writer, err = c.Keeper.OpenWriter(context.Background(), active, true, mended) // it outlives the request
		if err != nil {
			return journal.Result{}, err
		}
	}
	return s.writer.Write(batch)
}

// closeWriters closes journals until that many are open. A request that still has
// one opens it again, and the lock on the file keeps two Writers apart.
func (c *collector) closeWriters(leave int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for active, s := range c.journals {
		if len(c.journals) <= leave {
			return
		}
		s.mu.Lock()
		if s.writer != nil {
			_ = s.writer.Close() // nothing waits in it
		}
		s.writer = nil
		s.mu.Unlock()
		delete(c.journals, active)
	}
}
