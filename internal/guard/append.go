package guard

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/zeebo/xxh3"

	"jrnl/internal/durable"
)

// An intent says that lines are being appended that count only once all are there. It is
// kept beside the lock, and is blank at other times.
type intent struct {
	Format int   `json:"format"`
	From   int64 `json:"from"`
	To     int64 `json:"to"` // openEnded while that is not known
	// The length and hash of the first of those bytes, which tell this file from a later one.
	Known int64  `json:"known"`
	Hash  uint64 `json:"hash"`
}

const (
	intentExt  = ".intent"
	intentSize = 160
	openEnded  = math.MaxInt64
)

// Finished returns the size of f, less a write that is under way or was killed.
func (f *File) Finished() int64 {
	var i intent
	data, _ := os.ReadFile(statePath(f.Path(), intentExt)) // most files have none
	if len(data) == 0 || data[0] != '{' || json.Unmarshal(data, &i) != nil {
		return f.Size()
	}
	isShort := i.Format == 1 && 0 <= i.From && i.From < f.Size() && f.Size() < i.To
	start := make([]byte, max(0, min(i.Known, 4096)))
	if n, _ := f.OS.ReadAt(start, i.From); !isShort || xxh3.Hash(start[:n]) != i.Hash {
		return f.Size()
	}
	return i.From
}

// An Appending adds lines to a file, all or none. The caller holds the lock.
type Appending struct {
	guard    Guard
	file     *File
	isAtomic bool // also if the process is killed
	out      *durable.Appender
	intent   intent
	inPieces bool
}

// BeginAppend starts to append to f. With isAtomic, readers pass over the lines until
// all are there, and after a kill the next change cuts them off.
func (g Guard) BeginAppend(f *File, isAtomic bool) *Appending {
	return &Appending{guard: g, file: f, isAtomic: isAtomic}
}

// Write adds whole lines.
func (a *Appending) Write(lines []byte, isLast bool) (err error) {
	if len(lines) == 0 {
		return nil
	}
	if a.out == nil {
		if a.out, err = a.guard.Disk.OpenAppender(a.file.Path()); err != nil {
			return err
		}
		if err := a.declare(lines, isLast); err != nil {
			return err
		}
	}
	return a.out.Write(lines)
}

// declare records the intent, unless there is one line: if that is cut short, it is a torn tail.
func (a *Appending) declare(lines []byte, isLast bool) error {
	firstLine := bytes.IndexByte(lines, '\n') + 1
	if !a.isAtomic || isLast && firstLine == len(lines) {
		return nil
	}
	known := lines[:min(firstLine, 4096)]
	a.intent = intent{1, a.file.Size(), openEnded, int64(len(known)), xxh3.Hash(known)}
	if a.inPieces = !isLast; isLast {
		a.intent.To = a.file.Size() + int64(len(lines))
	}
	data, err := json.Marshal(a.intent)
	if err != nil {
		return err
	}
	return a.guard.writeIntent(a.file, data, a.inPieces)
}

// Size returns how many bytes were written.
func (a *Appending) Size() int64 {
	if a.out == nil {
		return 0
	}
	return a.out.Size()
}

// End syncs the lines or, if failure is set or that fails, cuts them off again.
func (a *Appending) End(failure error) error {
	if a.out == nil {
		if failure != nil {
			return failure
		}
		// All were repeats, and whoever wrote those may have died before syncing them.
		return a.guard.Disk.Sync(a.file.OS)
	}
	if failure == nil {
		failure = a.out.Sync()
	}
	// An intent whose lines are all there is void, so a power cut may bring it back.
	if failure == nil && a.intent.Format > 0 {
		failure = a.guard.writeIntent(a.file, nil, a.inPieces)
	}
	if failure != nil {
		failure = errors.Join(failure, a.guard.cancel(a.file, a.file.Size()))
	}
	return errors.Join(failure, a.out.Close())
}

// cancel cuts a file back to where a write began, and voids any intent.
func (g Guard) cancel(f *File, offset int64) error {
	if err := g.Disk.Truncate(f.Path(), offset); err != nil {
		return err
	}
	if _, err := os.Stat(statePath(f.Path(), intentExt)); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return g.writeIntent(f, nil, true)
}

// writeIntent needs no sync to outlast a kill.
func (g Guard) writeIntent(f *File, data []byte, sync bool) error {
	path, padded := statePath(f.Path(), intentExt), fmt.Appendf(nil, "%-*s\n", intentSize, data)
	err := g.Disk.Overwrite(path, padded, sync)
	if !errors.Is(err, os.ErrNotExist) {
		return err
	}
	perm, err := durable.PermOf(f.Path())
	if perm.Mode |= 0o600; err == nil {
		err = g.Disk.Touch(path, perm)
	}
	if err != nil {
		return err
	}
	return g.Disk.Overwrite(path, padded, sync)
}
