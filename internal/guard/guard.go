package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"jrnl/internal/durable"
	"jrnl/internal/writers"
)

// The errors that a *BusyError holds.
var (
	ErrWriting = errors.New("another process is writing the file")
	ErrUnsure  = errors.New("this system or mount cannot tell whether a process is writing the file")
)

// A BusyError means that another process is writing a file, or might be.
type BusyError struct {
	Path      string
	Unsure    bool
	Processes []string // as far as they are known
}

func (e *BusyError) Error() string {
	switch {
	case e.Unsure:
		return fmt.Sprintf("%s: %v", e.Path, ErrUnsure)
	case len(e.Processes) == 0:
		return fmt.Sprintf("%s is being written by another process", e.Path)
	}
	return fmt.Sprintf("%s is being written by %s", e.Path, strings.Join(e.Processes, ", "))
}

func (e *BusyError) Unwrap() error {
	if e.Unsure {
		return ErrUnsure
	}
	return ErrWriting
}

// IsBusy reports whether err holds a *BusyError.
func IsBusy(err error) bool { return errors.Is(err, ErrWriting) || errors.Is(err, ErrUnsure) }

// A Guard makes the checks that come before a file is changed. Its zero value is ready.
type Guard struct {
	// AssumeIdle allows a change where the system cannot tell whether a process is
	// writing the file. It never overrides a writer that is known.
	AssumeIdle bool
	Disk       durable.Disk
}

// CheckIdle returns a *BusyError unless nobody is writing f.
func (g Guard) CheckIdle(f *File) error {
	switch answer := writers.Of(f.OS); {
	case answer == writers.Yes:
		return &BusyError{Path: f.Path(), Processes: writers.Names(f.OS)}
	case answer == writers.Unknown && !g.AssumeIdle:
		return &BusyError{Path: f.Path(), Unsure: true}
	}
	return nil
}

// LockActive takes the lock under which jrnl writes or renames an active file.
// It is only ever held briefly.
func (g Guard) LockActive(path string, perm durable.Perm) (unlock func(), err error) {
	unlock, err = g.Disk.Lock(statePath(path, ".lock"), perm, 30*time.Second)
	if errors.Is(err, durable.ErrNotOwner) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return unlock, err
}

// Swap renames f, an active file, to a free name and puts an empty file in its
// place. The caller holds the lock. keep is asked after the rename, since a
// producer that was just starting now has the renamed file. If keep or the rename
// fails, all is as it was.
func (g Guard) Swap(f *File, sealed string, keep func() error) error {
	perm, err := durable.PermOf(f.Path())
	if err != nil {
		return err
	}
	empty, err := g.Disk.Draft(statePath(f.Path(), ".new"), perm)
	if err != nil {
		return err
	}
	defer empty.Discard()
	if err := errors.Join(empty.Sync(), g.Disk.Sync(f.OS)); err != nil {
		return err
	}
	if err := g.Disk.Rename(f.Path(), sealed); err != nil {
		return err
	}
	if err := keep(); err != nil {
		return errors.Join(err, g.Disk.Rename(sealed, f.Path()))
	}
	err = empty.Create(f.Path())
	if errors.Is(err, fs.ErrExist) { // the producer has made its own
		return nil
	}
	return err
}
