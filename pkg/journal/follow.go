package journal

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"os"
	"slices"
	"time"

	"jrnl/internal/durable"
	"jrnl/internal/guard"
	"jrnl/internal/writers"
	"jrnl/pkg/segment"
)

// PollInterval is how often a journal is looked at for more. Polling works on any file system.
const PollInterval = 100 * time.Millisecond

// Follow returns the entries after a cursor that q wants, and then each new one as it
// is written, across any number of rotations. It ends only with an error, which is
// ctx's once that is done. Line.Cursor gives the place to go on from later.
func (v *View) Follow(ctx context.Context, q Query, after Cursor) iter.Seq2[*Line, error] {
	return func(yield func(*Line, error) bool) {
		f := v.NewFollower(after)
		defer f.Close()
		for {
			for l, err := range oneByOne(Poll(ctx, f, q.collector)) {
				if !yield(l, err) || err != nil {
					return
				}
			}
			if err := Sleep(ctx, PollInterval); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// A Follower reads a journal as it grows and rotates, each whole line once. It finds
// every segment that has appeared since its place, or fails. It gives nothing of a segment
// until that has passed its checksums.
type Follower struct {
	ReadOptions
	// Durable syncs each file before it is read, and leaves out a Writer's batch
	// that may yet be rolled back. It needs the right to write the journal.
	Durable bool
	// Listed, if set, hears of each new listing and the place in it, before any of it is read.
	Listed func(*View, Place) error

	view   *View
	cursor Cursor
	// held is the file last read. It stays open, so that it can be finished whatever
	// becomes of its name.
	held       *Segment
	inHeld     bool // the cursor is
	heldRead   fileKey
	heldIsLive bool
	hasListed  bool
	quiet      quiet
	// lookedAt was the active file at the last look for strays.
	lookedAt  os.FileInfo
	hasLooked bool
}

// NewFollower returns a Follower that starts after c. The caller closes it.
func (v *View) NewFollower(c Cursor) *Follower {
	if c == (Cursor{}) {
		c = v.startCursor()
	}
	return &Follower{ReadOptions: v.opts.ReadOptions, view: v, cursor: c}
}

// Cursor returns the place after the last block that Poll has yielded.
func (f *Follower) Cursor() Cursor { return f.cursor }

// Close closes the follower's file.
func (f *Follower) Close() {
	if f.held != nil && f.held.held != nil {
		_ = f.held.held.Close() // it was only read
		f.held.held = nil
	}
	f.held, f.inHeld = nil, false
}

// StartAtLast makes a new follower start at the nth last entry that matches.
func (f *Follower) StartAtLast(ctx context.Context, n int, newMatcher func() Matcher) error {
	all := f.view.Plan(Query{}).With(f.ReadOptions)
	last, err := all.Last(ctx, n, newMatcher)
	if err == nil && len(last.Ranges) == 0 {
		last, err = all.Last(ctx, 0, newMatcher)
	}
	if err != nil || len(last.Ranges) == 0 {
		return err
	}
	first := last.Ranges[0]
	if first.From == 0 { // a cursor points after a line
		all.Ranges = all.Ranges[:len(all.Ranges)-len(last.Ranges)]
		if last, err = all.Last(ctx, 0, nil); err != nil || len(last.Ranges) == 0 || last.Ranges[0].From == 0 {
			return err
		}
		first = last.Ranges[0]
	}
	f.cursor, err = first.cursorFor(ctx, first.From)
	return err
}

// Poll is Scan for all whole lines that are new. The follower's cursor has moved
// past a block by the time that its result is yielded.
func Poll[T any](ctx context.Context, f *Follower, newWorker func() func(*Block) T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		errStopped := errors.New("the loop has ended")
		read := func(r Range) error {
			plan, isStopped := Plan{ReadOptions: f.ReadOptions, Ranges: []Range{r}}, false
			plan.CheckFirst = true // the cursor must not pass what then fails its checksum
			err := scan(ctx, plan, newWorker, func(b *Block, result T) bool {
				if bytes, lines := b.passed(); bytes > 0 {
					f.cursor, f.inHeld = b.CursorAfter(lines-1, bytes), true
				}
				isStopped = !yield(result, nil)
				return !isStopped
			})
			if isStopped {
				return errStopped
			}
			return err
		}
		if err := f.poll(ctx, read); err != nil && !errors.Is(err, errStopped) {
			var none T
			yield(none, err)
		}
	}
}

// poll tries again where what it met may be another tool's rotation, half done.
func (f *Follower) poll(ctx context.Context, read func(Range) error) error {
	for try := 0; ; try++ {
		active, _ := os.Stat(cmp.Or(f.view.Link, f.view.Active)) // absent in the middle of a rotation
		err := f.pollOnce(ctx, active, read)
		// Only now, so that what the journal does have is delivered. A stray is also the likelier
		// cause of a listing that was refused.
		if _, isRefused := errors.AsType[unsettled](err); err == nil || isRefused {
			err = cmp.Or(f.checkStrays(active), err)
		}
		if err != nil {
			f.quiet, f.heldRead = quiet{}, fileKey{}
		}
		_, isUnsettled := errors.AsType[unsettled](err)
		mayPass := isUnsettled || errors.Is(err, ErrMoved) || errors.Is(err, segment.ErrShrank)
		if !mayPass || try == 10 {
			return err
		}
		if err := Sleep(ctx, time.Duration(try)*10*time.Millisecond); err != nil {
			return err
		}
	}
}

// An unsettled error comes from a listing, before anything of it was read.
type unsettled struct{ error }

func (u unsettled) Unwrap() error { return u.error }

func (f *Follower) pollOnce(ctx context.Context, now os.FileInfo, read func(Range) error) error {
	isActive := f.inHeld && f.held.is(now)
	if isActive && f.heldRead == (fileKey{now.Size(), now.ModTime().UnixNano()}) {
		return nil
	}
	if err := f.checkHeld(ctx); err != nil {
		return err
	}
	if isActive && f.inHeld {
		return f.readHeld(ctx, true, read)
	}
	if f.quiet.observe(f.view.Dir, now) {
		if f.held == nil || f.held.Missing || f.held.Row != nil || !f.held.Sealed {
			return nil
		}
		if isLast := f.held.index == len(f.held.View.Segments)-1; isLast && f.inHeld {
			return f.readHeld(ctx, f.isLive(ctx, nil), read)
		}
	}
	plan, err := f.relist(ctx, read)
	if err != nil {
		return err
	}
	f.view.trail().inherit(f.cursor)
	for i, r := range plan.Ranges {
		if err := f.hold(ctx, r); err != nil {
			return err
		}
		isLive := f.isLive(ctx, plan.Ranges[i+1:])
		// Had it no whole line when it was listed, it may since have been filled and copied away.
		if !r.Sealed && r.head.firstLine == nil && r.head.isPlain {
			return nil
		}
		if err := f.readHeld(ctx, isLive, read); err != nil || isLive {
			return err
		}
	}
	return nil
}

// checkHeld lets go of a file that was cut or overwritten in place.
func (f *Follower) checkHeld(ctx context.Context) error {
	if !f.inHeld || f.held.held == nil || !f.held.held.IsPlain() {
		return nil
	}
	if err := f.held.held.Refresh(); err != nil {
		return err
	}
	isIntact, err := f.cursor.isIn(ctx, f.held)
	if errors.Is(err, segment.ErrShrank) || err == nil && !isIntact {
		f.Close()
		return nil
	}
	return err
}

// hold makes r the file being read.
func (f *Follower) hold(ctx context.Context, r Range) error {
	var file *guard.File
	if !r.Missing && !r.IsCopy {
		var err error
		if file, err = r.openListed(ctx); err != nil { // if it has moved, so may its neighbours have
			return err
		}
	}
	if f.held == nil || !f.held.is(r.info) || f.held.start() != r.start() {
		f.heldRead = fileKey{}
	}
	f.Close()
	f.held, r.held, f.inHeld = r.Segment, file, r.From > 0
	return nil
}

// isLive reports whether more may yet be written to the held file.
func (f *Follower) isLive(ctx context.Context, later []Range) bool {
	s := f.held
	if !s.Sealed {
		return true
	}
	if s.Row != nil || s.held == nil || !s.held.IsPlain() {
		return false
	}
	answer := s.writing(ctx)
	hasSuccessor := slices.ContainsFunc(later, func(r Range) bool { return r.Size() > 0 })
	return answer == writers.Yes || answer == writers.Unknown && !hasSuccessor
}

// readHeld reads the held file on from the cursor. Of a live file it reads only up to
// the last newline: the producer may yet cut what follows, and write another line.
func (f *Follower) readHeld(ctx context.Context, isLive bool, read func(Range) error) error {
	s, r := f.held, Range{Segment: f.held}
	if f.inHeld {
		r.From, r.Line = f.cursor.Offset, f.cursor.Line
	}
	if s.held == nil || s.Row != nil || !s.held.IsPlain() {
		return read(r)
	}
	end, err := f.measure(ctx, isLive)
	if err != nil {
		return err
	}
	if isRead := s.fileKey() == f.heldRead && isLive == f.heldIsLive; end > r.From && !isRead {
		r.To = end
		err = read(r)
	}
	f.heldRead, f.heldIsLive = s.fileKey(), isLive
	if s.unfinished > 0 { // finishing it need not change the file
		f.heldRead, f.quiet = fileKey{}, quiet{}
	}
	return err
}

// measure takes in what was added to the held file, and returns how much of it may be read.
func (f *Follower) measure(ctx context.Context, isLive bool) (end int64, err error) {
	s, g := f.held, guard.Guard{Disk: durable.From(ctx)}
	unlock := func() {}
	if f.Durable {
		perm, err := s.View.perm()
		if err == nil {
			unlock, err = g.LockActive(s.View.Active, perm)
		}
		if err != nil {
			return 0, err
		}
	}
	if err = s.held.Refresh(); err == nil {
		s.see(s.held)
	}
	if end = s.Size(); err == nil && isLive {
		end, err = segment.LineStart(s.held, end)
	}
	unlock()
	if err == nil && s.head.firstLine == nil {
		err = s.head.read(s.held)
		s.held.Start = s.head.firstLine
	}
	if err == nil && f.Durable {
		err = g.Disk.Sync(s.held.OS)
	}
	return end, err
}
