package serve

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"jrnl/internal/filter"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

// While others wait for a slot, a scan ends once its client has kept it waiting for
// patience, or it has run for timeSlice. It goes on later from its cursor.
const (
	patience  = 2 * time.Millisecond
	timeSlice = 250 * time.Millisecond
)

// scans are the slots in which GETs read journals.
type scans struct {
	slots   lane
	waiting atomic.Int32
}

// An answer sends a journal's lines to one client. Writes run beside the scan, so that the
// scan can end, and free its slot and buffers, while a write is stuck.
type answer struct {
	w      http.ResponseWriter
	scans  *scans // whose slots it uses
	long   *scans // those for after a long line; nil once they are in use
	filter *filter.Filter
	limit  int64 // the answer ends with the block that passes it

	size     int64      // of the lines so far, sent or not
	leave    func()     // nil without a slot
	piece    []byte     // the lines for the next write, or those of the one under way
	written  chan error // gets the result of the write that is under way; nil without one
	rest     spool      // lines that were scanned after the client got stuck
	keepSlot time.Time  // until then, even if others wait
	isBroken bool       // a write has failed
}

func (a *answer) takeSlot(ctx context.Context) error {
	a.scans.waiting.Add(1)
	defer a.scans.waiting.Add(-1)
	leave, err := a.scans.slots.enter(ctx, 1)
	if err == nil {
		a.leave = leave
	}
	return err
}

func (a *answer) leaveSlot() {
	if a.leave != nil {
		a.leave()
	}
	a.leave = nil
}

func (a *answer) isSlotWanted() bool {
	return a.scans.waiting.Load() > 0 && time.Now().After(a.keepSlot)
}

func (a *answer) close() {
	a.leaveSlot()
	a.rest.reset()
}

// send writes the follower's new entries that pass the filter. The caller has taken a slot.
func (a *answer) send(ctx context.Context, follower *journal.Follower) error {
	maxLine := cmp.Or(follower.MaxLine, segment.DefaultMaxLine)
	follower.MaxLine = min(maxLine, longLine)
	for isResumed := false; ; isResumed = true {
		isDone, err := a.scan(ctx, follower, isResumed)
		a.leaveSlot()
		if f, _ := errors.AsType[*journal.Finding](err); f != nil && f.Code == segment.LineTooLong && a.long != nil {
			a.scans, a.long, follower.MaxLine, err = a.long, nil, maxLine, nil // the cursor is before that line
		}
		if err = errors.Join(err, a.catchUp()); err != nil || isDone {
			return err
		}
		if err := a.takeSlot(ctx); err != nil {
			return err
		}
	}
}

// matches are the lines of a block that pass the filter.
type matches struct {
	block *journal.Block
	lines [][]byte
}

func (a *answer) newWorker() func(*journal.Block) matches {
	match := a.filter.NewMatcher()
	var lines [][]byte
	return func(b *journal.Block) matches {
		for lines = lines[:0]; b.Next(); {
			ok, err := match(b)
			if ok {
				lines = append(lines, b.Line.Text)
			}
			b.Fail(err)
		}
		return matches{b, lines}
	}
}

// scan reads until the answer is complete, or another request should have the slot.
func (a *answer) scan(ctx context.Context, follower *journal.Follower, isResumed bool) (isDone bool, _ error) {
	asked := time.Now()
	var began time.Time
	for found, err := range journal.Poll(ctx, follower, a.newWorker) {
		if began.IsZero() {
			// Finding the place again is slow in a gzip segment. That must not take most of the time.
			if began = time.Now(); isResumed {
				a.keepSlot = began.Add(began.Sub(asked))
			}
		}
		if err == nil {
			err = a.addLines(found.lines)
		}
		if err != nil {
			return false, err
		}
		isStuck, isFull := a.written != nil, a.size > a.limit
		hadItsTurn := time.Since(began) > timeSlice && a.isSlotWanted()
		if isStuck || isFull || hadItsTurn {
			return isFull, checkIfPassed(ctx, found.block, follower.Hash)
		}
	}
	return true, nil
}

// checkIfPassed holds a listed segment to the manifest if a scan stops at its very end. The scan
// would have done so next, and the one that goes on from there does not look back.
func checkIfPassed(ctx context.Context, b *journal.Block, hash journal.Hash) error {
	if s := b.Range.Segment; s.Row != nil && !s.Missing && b.End >= s.Row.Bytes {
		return s.Check(ctx, hash)
	}
	return nil
}

func (a *answer) addLines(lines [][]byte) error {
	newline := []byte{'\n'}
	for _, line := range lines {
		if err := a.add(line); err != nil {
			return err
		}
		if err := a.add(newline); err != nil {
			return err
		}
	}
	return nil
}

// add sends data in whole pieces or, once the client is stuck, keeps it for later.
func (a *answer) add(data []byte) error {
	a.size += int64(len(data))
	for len(data) > 0 && a.written == nil {
		n := min(len(data), pageSize-len(a.piece))
		a.piece, data = append(a.piece, data[:n]...), data[n:]
		if len(a.piece) == pageSize {
			if err := a.writePiece(); err != nil {
				return err
			}
		}
	}
	_, err := a.rest.Write(data)
	return err
}

// writePiece leaves the write under way if it is slow while others wait for a slot.
func (a *answer) writePiece() error {
	written := make(chan error, 1)
	go func() {
		_, err := a.w.Write(a.piece)
		written <- err
	}()
	for {
		select {
		case err := <-written:
			a.piece, a.isBroken = a.piece[:0], err != nil
			return err
		case <-time.After(patience):
			if a.isSlotWanted() {
				a.written = written
				return nil
			}
		}
	}
}

// catchUp waits, without a slot, until the client has taken all that was scanned.
func (a *answer) catchUp() (err error) {
	defer a.rest.reset()
	if a.written != nil {
		err = <-a.written
	} else if len(a.piece) > 0 {
		_, err = a.w.Write(a.piece)
	}
	a.piece, a.written = a.piece[:0], nil
	if err == nil && a.rest.size > 0 {
		// Bare types keep the copy in the piece, and out of buffers of their own.
		_, err = io.CopyBuffer(struct{ io.Writer }{a.w}, struct{ io.Reader }{a.rest.reader()}, a.piece[:pageSize])
	}
	a.isBroken = a.isBroken || err != nil
	return err
}
