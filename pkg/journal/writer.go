package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"jrnl/internal/discover"
	"jrnl/internal/durable"
	"jrnl/internal/guard"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// WriterOptions say how a Writer behaves. The zero value is that of jrnl append.
type WriterOptions struct {
	// AssumeIdle allows writing where the system cannot tell whether another process
	// does. It never overrides a writer that is known.
	AssumeIdle bool
	MaxLine    int
	// IsSink makes idempotency keys count for good, even once their segment is pruned.
	// Otherwise those of a sealed segment count for KeyWindow. It also makes each write
	// all or nothing if the process is killed, which needs a file that only Writers write.
	IsSink bool
	// Mended, if set, hears of each repair to the end of the file.
	Mended func(Mend)
}

// A Mend is one repair to the end of a file.
type Mend struct {
	Path    string
	Offset  int64
	Cut     int64  // how many bytes; 0 if a whole record only lacked its newline
	SavedAs string // where they are kept, unless they are of a write that never finished
}

// A Writer appends entries to a journal's active file, in the producer's encoding. It
// has the file open for writing only under a lock, so Writers in any number of
// processes can share the file, and jrnl can rotate it. It refuses a file that a
// process without that lock is writing. It serves one goroutine.
type Writer struct {
	WriterOptions
	ctx   context.Context
	path  string
	guard guard.Guard

	file     *guard.File // open for reading, so that its identity cannot be reused
	isClosed bool
	lastSeq  uint64
	keys     *keys // nil until an entry has a key, and after a failure
	keysEnd  int64 // how much of file they cover

	waiting Batch
}

// OpenWriter makes the active file at path if it is absent, and repairs a torn tail.
// It refuses a sealed segment. The Writer reads under ctx for as long as it is open.
func OpenWriter(ctx context.Context, path string, opts WriterOptions) (*Writer, error) {
	w, err := newWriter(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	if err := w.locked(func() error { return nil }); err != nil {
		w.release()
		return nil, err
	}
	return w, nil
}

// CheckWritable makes the checks of OpenWriter, and changes nothing.
func CheckWritable(ctx context.Context, path string, opts WriterOptions) error {
	w, err := newWriter(ctx, path, opts)
	if err != nil {
		return err
	}
	if err := w.checkJournal(); err != nil {
		return err
	}
	if w.file, err = guard.Open(w.path); isAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer w.release()
	_, _, err = w.guard.PlanAppend(w.file, w.MaxLine)
	return err
}

func newWriter(ctx context.Context, path string, opts WriterOptions) (*Writer, error) {
	opts.MaxLine = cmp.Or(opts.MaxLine, segment.DefaultMaxLine)
	if info, _ := os.Lstat(path); info != nil && info.Mode()&fs.ModeSymlink != 0 {
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			return nil, movedIfAbsent(path, err)
		}
		path = target
	}
	w := &Writer{WriterOptions: opts, ctx: ctx, path: path}
	w.guard = guard.Guard{AssumeIdle: opts.AssumeIdle, Disk: durable.From(ctx)}
	return w, checkNotSealed(ctx, path)
}

func checkNotSealed(ctx context.Context, path string) error {
	_, compression := segment.SplitExt(path)
	if compression != segment.None || path == "-" || strings.HasSuffix(path, discover.ManifestExt) || isDir(path) {
		return newError(ErrWrongPath, "%s cannot be an active file", path).withHint("name a plain file, such as app.jsonl")
	}
	isSealed, err := isSealedSegment(ctx, path)
	if err != nil {
		return err
	}
	if isSealed {
		return newError(ErrWrongPath, "%s is the name of a sealed segment", path).withHint("append to the journal's active file")
	}
	return nil
}

// isSealedSegment goes by the name where that leaves no doubt, and else by the manifests beside the file.
func isSealedSegment(ctx context.Context, path string) (bool, error) {
	dir, file := filepath.Split(path)
	if _, err := os.Stat(dir + discover.Stem(file) + discover.ManifestExt); err == nil {
		return false, nil
	}
	if style := discover.Parse(file).Style; style == discover.Own || style == discover.Logrotate {
		return true, nil
	}
	info, _ := os.Stat(path)
	entries, _ := os.ReadDir(filepath.Dir(path)) // appending needs no right to list it
	isManifest := func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), discover.ManifestExt) }
	if info == nil || !info.Mode().IsRegular() || !slices.ContainsFunc(entries, isManifest) {
		return false, nil
	}
	v, err := Open(ctx, path, Options{})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(v.Segments, func(s *Segment) bool { return s.is(info) && s.Row != nil }), nil
}

// Append queues an entry for the next Flush, which gives it its seq.
func (w *Writer) Append(e logentry.Entry) error {
	if w.isClosed {
		return fs.ErrClosed
	}
	e.V = cmp.Or(e.V, logentry.Version)
	return w.waiting.Add(&e)
}

// Flush writes the queued entries. If it fails they are dropped, and the caller
// may append them again: their keys do not count as seen.
func (w *Writer) Flush() (Result, error) {
	defer w.waiting.Reset()
	return w.Write(&w.waiting)
}

// Write stores a batch, less the entries that repeat one that was stored before.
// When it returns nil, all of the batch is on disk. Otherwise none of it is.
func (w *Writer) Write(b *Batch) (Result, error) {
	if b.Len() == 0 {
		return Result{}, nil
	}
	return w.WriteAll(func(yield func(*Batch, error) bool) { yield(b, nil) })
}

// WriteAll is Write for more entries than should be in memory at once. An error from
// batches leaves none of them stored.
func (w *Writer) WriteAll(batches iter.Seq2[*Batch, error]) (r Result, err error) {
	err = w.locked(func() error {
		r.LastSeq = w.lastSeq
		appending := w.guard.BeginAppend(w.file, w.IsSink)
		return appending.End(w.appendAll(appending, batches, &r))
	})
	if err != nil {
		w.keys = nil
		return Result{}, err
	}
	w.lastSeq = r.LastSeq
	return r, nil
}

// lineBuffers are shared, since a collector has many Writers, and few that are at work.
var lineBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (w *Writer) appendAll(appending *guard.Appending, batches iter.Seq2[*Batch, error], r *Result) error {
	const seqDigits, piece = 20, 4 << 20
	lines := lineBuffers.Get().(*[]byte)
	defer func() {
		if cap(*lines) <= 2*piece { // or one long line would keep its memory for as long as writes go on
			lineBuffers.Put(lines)
		}
	}()
	*lines = (*lines)[:0]
	hasKeys := false
	for b, err := range batches {
		if err == nil && b.longest+len(seqKey)+seqDigits > w.MaxLine { // nobody could read it back
			err = segment.TooLong(w.MaxLine)
		}
		if err == nil && b.hasKeys && !hasKeys {
			hasKeys, err = true, w.readKeys()
		}
		if err == nil && len(*lines) > piece {
			err, *lines = appending.Write(*lines, false), (*lines)[:0]
		}
		if err != nil {
			return err
		}
		*lines = b.number(*lines, w.keys, r)
	}
	err := appending.Write(*lines, true)
	if w.keysEnd == w.file.Size() {
		w.keysEnd += appending.Size()
	}
	return err
}

// Rotate flushes, renames the file to a name that must be free, and starts an
// empty one. If the rename fails, the Writer goes on with the file as it was.
func (w *Writer) Rotate(sealedPath string) error {
	if _, err := w.Flush(); err != nil {
		return err
	}
	return w.locked(func() error {
		return w.guard.Swap(w.file, sealedPath, func() error { return w.guard.CheckIdle(w.file) })
	})
}

// Close flushes.
func (w *Writer) Close() error {
	_, err := w.Flush()
	w.release()
	w.isClosed = true
	return err
}

func (w *Writer) release() {
	if w.file != nil {
		_ = w.file.Close() // it was only read
		w.file = nil
	}
}

// view lists the journal. Without the right to list its directory, it finds the
// segments that the manifest lists or that jrnl has numbered.
func (w *Writer) view() (*View, error) {
	opts := Options{ReadOptions: ReadOptions{Options: segment.Options{MaxLine: w.MaxLine}}}
	v, err := At(w.ctx, w.path, opts)
	if errors.Is(err, fs.ErrPermission) {
		v = &View{Dir: filepath.Dir(w.path), Name: discover.Stem(filepath.Base(w.path)), Active: w.path, opts: opts}
		return v.reopenUnlisted(w.ctx)
	}
	return v, err
}

// perm returns what the active file has, or what a new one gets.
func (w *Writer) perm() (durable.Perm, error) {
	perm, err := durable.PermOf(w.path)
	if !isAbsent(err) {
		return perm, err
	}
	v, err := w.view()
	if err != nil {
		return perm, err
	}
	if perm, err = v.perm(); isAbsent(err) {
		return durable.Private, nil
	}
	return perm, err
}

// locked calls change under the lock, once the file is open, idle and ends in a whole entry.
func (w *Writer) locked(change func() error) error {
	if w.isClosed {
		return fs.ErrClosed
	}
	if info, _ := os.Stat(w.path); info != nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", w.path)
	}
	perm, err := w.perm()
	if err != nil {
		return err
	}
	unlock, err := w.guard.LockActive(w.path, perm)
	if err != nil {
		return err
	}
	defer unlock()
	perm.Mode |= 0o200
	if err := w.reopen(perm); err != nil {
		return err
	}
	if err := w.checkTail(); err != nil {
		return err
	}
	return change()
}

// reopen follows a rotation by another process.
func (w *Writer) reopen(perm durable.Perm) (err error) {
	if now, _ := os.Stat(w.path); w.file != nil && os.SameFile(now, w.file.Info) {
		return w.file.Refresh()
	}
	w.release()
	w.keys, w.keysEnd = nil, 0 // and so forget those that no longer count
	if err := w.checkJournal(); err != nil {
		return err
	}
	if err := w.guard.Disk.Touch(w.path, perm); err != nil {
		return err
	}
	// Whoever made the file may have died before syncing its name.
	if err := w.guard.Disk.SyncDir(filepath.Dir(w.path)); err != nil {
		return err
	}
	w.file, err = guard.Open(w.path)
	return err
}

// checkJournal refuses an active file in which new entries would fork the history.
func (w *Writer) checkJournal() error {
	v, err := w.view()
	if err != nil {
		return nil //nolint:nilerr // a segment that cannot be read is no reason to turn entries away
	}
	return cmp.Or(v.CheckStrays(), v.CheckActive())
}

func (w *Writer) checkTail() error {
	mends, last, err := w.guard.PlanAppend(w.file, w.MaxLine)
	if err == nil {
		err = w.guard.Apply(w.file, mends)
	}
	if err != nil {
		return err
	}
	for _, m := range mends {
		if w.Mended != nil {
			w.Mended(Mend{w.path, m.Offset, m.Bytes, m.SavedAs})
		}
	}
	if last != nil {
		w.lastSeq = last.Seq
		return nil
	}
	w.lastSeq, err = w.lastSealedSeq()
	return err
}

func (w *Writer) lastSealedSeq() (seq uint64, _ error) {
	v, err := w.view()
	if err != nil {
		return 0, err
	}
	for _, s := range slices.Backward(v.Sealed()) {
		if s.Row != nil {
			seq = s.Row.LastSeq
		} else if last, err := s.Plan(v.opts.ReadOptions).LastEntry(w.ctx); err != nil {
			return 0, err
		} else if last != nil && !s.Doubted {
			seq = last.Seq
		}
		if seq != 0 {
			return seq, nil
		}
	}
	for _, r := range v.pruned {
		seq = cmp.Or(r.LastSeq, seq)
	}
	return seq, nil
}
