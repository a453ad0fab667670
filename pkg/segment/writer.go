package segment

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"jrnl/internal/durable"
	"jrnl/internal/keyset"
	"jrnl/pkg/logentry"
)

// WriterOptions say how a Writer behaves. The zero value suits a file on its own.
type WriterOptions struct {
	Guard
	MaxLine int

	// Sealed, if set, tells what came before the active file. It is called under
	// the lock, and only when the active file cannot answer.
	Sealed func() (Sealed, error)

	// Mended, if set, hears of each repair to the end of the file.
	Mended func(Mend)
}

// Sealed is what a Writer needs to know of a journal's sealed segments.
type Sealed struct {
	Like    fs.FileInfo            // whose mode and owner a new active file gets; nil for a private file
	LastSeq func() (uint64, error) // may be nil
	Keyed   []func() (Part, error) // the segments whose idempotency keys still count
}

// A Writer appends entries to an active file, as the producer's FileActionLog
// does. It has the file open for writing only under a lock, so Writers in any
// number of processes can share the file, and jrnl can rotate it. It refuses a
// file that a process without that lock is writing. It serves one goroutine.
type Writer struct {
	path string
	opts WriterOptions

	file    *File // open for reading, so that its identity cannot be reused
	lastSeq uint64

	keys    *keyset.Set // nil until an entry has a key, and after a failure
	keysEnd int64       // how much of file they cover

	waiting Batch
	decoder logentry.Decoder
	buf     []byte
}

// A Result says what became of a batch.
type Result struct {
	Written    int    `json:"written"`
	Duplicates int    `json:"duplicates"`
	LastSeq    uint64 `json:"lastSeq"`
}

// Add adds a later result to r.
func (r *Result) Add(next Result) {
	*r = Result{r.Written + next.Written, r.Duplicates + next.Duplicates, cmp.Or(next.LastSeq, r.LastSeq)}
}

// OpenWriter makes the file if it is absent, and repairs a torn tail.
func OpenWriter(path string, opts WriterOptions) (*Writer, error) {
	opts.MaxLine = cmp.Or(opts.MaxLine, DefaultMaxLine)
	w := &Writer{path: path, opts: opts}
	if err := w.locked(func() error { return nil }); err != nil {
		w.release()
		return nil, err
	}
	return w, nil
}

// Append queues an entry for the next Flush, which gives it its seq.
func (w *Writer) Append(e logentry.Entry) error {
	e.V = cmp.Or(e.V, logentry.Version)
	w.buf = e.Append(w.buf[:0])
	var checked logentry.Entry
	if err := w.decoder.Decode(w.buf, &checked); err != nil {
		return err
	}
	w.waiting.Add(&checked)
	return nil
}

// Flush writes the queued entries. If it fails they are dropped, and the caller
// may append them again: their keys do not count as seen.
func (w *Writer) Flush() (Result, error) {
	defer w.waiting.Reset()
	return w.Write(&w.waiting)
}

// Write stores a batch, less the entries whose idempotency key was stored before.
// When it returns nil, all of the batch is on disk. Otherwise none of it is.
func (w *Writer) Write(b *Batch) (r Result, err error) {
	if b.Len() == 0 {
		return r, nil
	}
	if b.longest+len(seqKey)+20 > w.opts.MaxLine { // nobody could read it back
		return r, tooLong(w.opts.MaxLine)
	}
	err = w.locked(func() error {
		if b.hasKeys {
			if err := w.readKeys(); err != nil {
				return err
			}
		}
		r.LastSeq = w.lastSeq
		if w.buf = b.number(w.buf[:0], w.keys, &r); len(w.buf) == 0 {
			// Whoever wrote those keys may have died before syncing them.
			return w.opts.Disk.Sync(w.file.file)
		}
		if w.keysEnd == w.file.Size() {
			w.keysEnd += int64(len(w.buf))
		}
		return w.opts.Disk.Append(w.path, w.buf)
	})
	if err != nil {
		w.keys = nil
		return Result{}, err
	}
	w.lastSeq = r.LastSeq
	return r, nil
}

// Rotate flushes, renames the file to a name that must be free, and starts an
// empty one. If the rename fails, the Writer goes on with the file as it was.
func (w *Writer) Rotate(sealedPath string) error {
	if _, err := w.Flush(); err != nil {
		return err
	}
	return w.locked(func() error {
		return w.opts.Swap(w.file, sealedPath, func() error { return w.opts.CheckIdle(w.file) })
	})
}

// Close flushes.
func (w *Writer) Close() error {
	defer w.release()
	_, err := w.Flush()
	return err
}

func (w *Writer) release() {
	if w.file != nil {
		w.file.Close()
		w.file = nil
	}
}

func (w *Writer) sealed() (Sealed, error) {
	if w.opts.Sealed == nil {
		return Sealed{}, nil
	}
	return w.opts.Sealed()
}

// locked calls change under the lock, once the file is open, idle and ends in a whole entry.
func (w *Writer) locked(change func() error) error {
	like, err := os.Stat(w.path)
	if errors.Is(err, fs.ErrNotExist) {
		var sealed Sealed
		sealed, err = w.sealed()
		like = sealed.Like
	}
	if err != nil {
		return err
	}
	perm := durable.Private
	if like != nil {
		if perm = durable.PermOf(like); !like.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", w.path)
		}
	}
	unlock, err := w.opts.LockActive(w.path, perm)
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
	if now, _ := os.Stat(w.path); w.file != nil && now != nil && os.SameFile(now, w.file.info) {
		return w.file.Refresh()
	}
	if w.opts.Sealed != nil {
		w.keys = nil // and so forget those that no longer count
	}
	w.release()
	w.keysEnd = 0
	if err := w.opts.Disk.Touch(w.path, perm); err != nil {
		return err
	}
	// Whoever made the file may have died before syncing its name.
	if err := w.opts.Disk.SyncDir(filepath.Dir(w.path)); err != nil {
		return err
	}
	w.file, err = Open(w.path)
	return err
}

func (w *Writer) checkTail() error {
	mends, last, err := w.opts.PlanAppend(w.file, w.opts.MaxLine)
	if err == nil {
		err = w.opts.Apply(w.file, mends)
	}
	if err != nil {
		return err
	}
	for _, m := range mends {
		if w.opts.Mended != nil {
			w.opts.Mended(m)
		}
	}
	if last != nil {
		w.lastSeq = last.Seq
		return nil
	}
	sealed, err := w.sealed()
	if err == nil && sealed.LastSeq != nil {
		w.lastSeq, err = sealed.LastSeq()
	}
	return err
}
