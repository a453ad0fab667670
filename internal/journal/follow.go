package journal

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"jrnl/internal/durable"
	"jrnl/internal/holder"
	"jrnl/pkg/segment"
)

// PollInterval is how often a journal is looked at for more. Polling works on any file system.
const PollInterval = 100 * time.Millisecond

// Sleep waits between two polls, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// A Follower reads a journal as it grows and rotates, each whole line once.
type Follower struct {
	Options

	// Measure, if set, wraps the step that fixes how much of a file is read next.
	Measure func(s *Segment, f *segment.File, measure func() error) error

	// Passed, if set, runs each time the cursor has moved. An error ends the Poll.
	Passed func() error

	journal *Journal
	cursor  Cursor // after the last line that was passed

	// held is the file being read. It stays open, so that it can be finished
	// whatever becomes of its name.
	held     *Segment
	place    Cursor      // in held; its Offset is 0 until a line is passed there
	seen     fs.FileInfo // held as it was when last read to its end
	seenLive bool        // and that end was its last newline
	earlier  string      // the first line's hash of the segment before held
}

// Follow returns a Follower that starts at c, and takes over j.
func Follow(j *Journal, c Cursor, opts Options) *Follower {
	if c == (Cursor{}) {
		c.After = j.lastPruned()
	}
	return &Follower{Options: opts, journal: j, cursor: c}
}

// StartAtLast makes the follower start at the nth last entry that matches.
func (f *Follower) StartAtLast(n int, newMatcher func() Matcher) error {
	parts, err := Last(History{f.journal}.Parts(), n, f.Options, newMatcher)
	if err == nil && len(parts) == 0 {
		parts, err = Last(History{f.journal}.Parts(), 0, f.Options, newMatcher)
	}
	if err != nil || len(parts) == 0 {
		return err
	}
	p := parts[0]
	if err := f.hold(p); err != nil || p.From == 0 {
		return err
	}
	before, err := f.held.slice(max(0, p.From-256), min(p.From, 256))
	if err != nil {
		return err
	}
	f.place.Before, f.place.BeforeBytes = Sum(before), int64(len(before))
	f.place.Start, err = f.held.startSum()
	f.cursor = f.place
	return err
}

// Cursor returns the place after the last line that a worker has committed.
func (f *Follower) Cursor() Cursor { return f.cursor }

// CursorAfter returns, during a Commit, the place after the line that has that
// index and ends at that byte of the block.
func (f *Follower) CursorAfter(at Place, index int64, end int) Cursor {
	return f.place.advance(at, end, index+1)
}

// Close closes the follower's files.
func (f *Follower) Close() {
	f.journal.Close()
	if f.held != nil {
		f.held.release()
	}
}

// Poll reads all whole lines that are new. After an error from a worker, the
// next Poll starts again with that block.
func (f *Follower) Poll(newWorker func() Worker) error {
	for tries := 0; ; tries++ {
		if err := f.poll(newWorker); !errors.Is(err, errMoved) || tries == 10 {
			return err
		}
	}
}

func (f *Follower) poll(newWorker func() Worker) error {
	if f.held != nil {
		now, _ := os.Stat(f.journal.Active) // absent in the middle of a rotation
		isActive := f.held.is(now)
		if isActive && f.seen != nil && now.Size() == f.seen.Size() && now.ModTime().Equal(f.seen.ModTime()) {
			return nil
		}
		if err := f.checkHeld(); err != nil {
			return err
		}
		if f.held != nil && isActive {
			return f.read(true, newWorker)
		}
	}
	previous := f.journal
	next, err := previous.Relist()
	if err != nil {
		return err
	}
	previous.Close()
	f.journal = next
	parts, err := f.rest(len(previous.Rewrites()) != len(next.Rewrites()), newWorker)
	if err != nil {
		return err
	}
	for i, p := range parts {
		if err := f.hold(p); err != nil {
			return err
		}
		live := f.isLive(parts[i+1:])
		if err := f.read(live, newWorker); err != nil || live {
			return err
		}
	}
	return nil
}

// checkHeld lets go of a file that was cut or overwritten in place.
func (f *Follower) checkHeld() error {
	if f.held.Missing {
		return nil
	}
	if err := f.held.file.Refresh(); err != nil || f.place.Offset == 0 || !f.held.file.IsPlain() {
		return err
	}
	intact, err := f.place.isIn(f.held)
	if err == nil && !intact {
		f.held.release()
		f.held = nil
	}
	return err
}

// isLive reports whether more may yet be written to the held file.
func (f *Follower) isLive(later []Part) bool {
	if !f.held.Sealed {
		return true
	}
	if f.held.Listed != nil || !f.held.file.IsPlain() {
		return false
	}
	answer := f.held.Writing()
	return answer == holder.Yes || answer == holder.Unknown && !slices.ContainsFunc(later, func(p Part) bool { return p.Size() > 0 })
}

// rest returns what is left to read in a new listing.
func (f *Follower) rest(rewritten bool, newWorker func() Worker) ([]Part, error) {
	j := f.journal
	if f.held == nil || f.held.Missing {
		return j.Rest(&f.cursor)
	}
	parts := History{j}.Parts()
	if i := slices.IndexFunc(j.Segments, func(s *Segment) bool { return f.held.is(s.info) }); i >= 0 {
		parts[i].From, parts[i].Line = f.place.Offset, f.place.Line
		return parts[i:], nil
	}
	// The file has been compressed, deleted or moved out of the journal. Finish it first.
	live := f.held.Writing() == holder.Yes
	if err := f.read(live, newWorker); err != nil || live {
		return nil, err
	}
	if _, found, err := j.Locate(&f.cursor); found || err != nil {
		return j.Rest(&f.cursor)
	}
	if rewritten || durable.Unlinked(f.held.file.Info()) {
		return nil, j.cursorGone()
	}
	if f.earlier == "" {
		return parts, nil
	}
	for i, s := range slices.Backward(j.Segments) {
		if found, err := (Cursor{Start: f.earlier}).isIn(s); found || err != nil {
			return parts[i+1:], err
		}
	}
	return nil, j.cursorGone()
}

// hold makes p the file being read.
func (f *Follower) hold(p Part) error {
	if !p.Missing {
		if err := p.hold(); err != nil {
			return err
		}
	}
	held := *p.Segment
	p.file = nil // ours now
	if !held.Missing {
		held.info = held.file.Info()
	}
	if f.held != nil {
		if !held.is(f.held.info) {
			f.seen = nil
		}
		f.held.release()
	}
	if f.held, f.place = &held, f.cursor; p.From != f.cursor.Offset || p.From == 0 {
		f.place = Cursor{Offset: p.From, Line: p.Line}
	}
	f.earlier, f.place.After = "", ""
	if pruned := f.journal.Pruned(); len(pruned) > 0 {
		f.place.After = filepath.Base(pruned[len(pruned)-1].File)
	}
	if i := slices.Index(f.journal.Segments, p.Segment); i > 0 {
		before := f.journal.Segments[i-1]
		f.place.After = filepath.Base(before.PlainPath())
		if before.Listed != nil {
			f.earlier = before.Listed.StartSHA256
		} else {
			var err error
			f.earlier, err = before.startSum()
			return err
		}
	}
	return nil
}

// read reads the held file on from its place. Of a live file it reads only up to
// the last newline: the producer may yet cut what follows, and write another line.
func (f *Follower) read(live bool, newWorker func() Worker) error {
	part := Part{Segment: f.held, From: f.place.Offset, Line: f.place.Line}
	if listed := f.held.Listed; listed != nil && part.From > 0 && part.From == listed.Bytes {
		return nil
	}
	file := f.held.file
	if file != nil && file.IsPlain() {
		end := int64(0)
		measure := func() (err error) {
			if err = file.Refresh(); err == nil && live {
				part.To, err = file.LineStart(file.Size())
			}
			if end = file.Size(); live {
				end = part.To
			}
			return err
		}
		if err := f.measure(measure); err != nil {
			return err
		}
		unchanged := f.seen != nil && f.seen.Size() == file.Size() && f.seen.ModTime().Equal(file.Info().ModTime())
		if end <= part.From || unchanged && f.seenLive == live {
			f.seen, f.seenLive = file.Info(), live
			return nil
		}
	}
	r := reading{Options: f.Options, passed: func(at Place, bytes int, lines int64) error {
		if bytes == 0 {
			return nil
		}
		f.place = f.place.advance(at, bytes, lines)
		if f.cursor = f.place; f.Passed == nil {
			return nil
		}
		return f.Passed()
	}}
	err := r.run([]Part{part}, newWorker)
	if err == nil && file != nil {
		f.seen, f.seenLive = file.Info(), live
	}
	return err
}

func (f *Follower) measure(measure func() error) error {
	if f.Measure == nil {
		return measure()
	}
	return f.Measure(f.held, f.held.file, measure)
}
