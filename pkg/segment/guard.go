package segment

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"jrnl/internal/durable"
	"jrnl/internal/holder"
)

// The errors of a change that was not begun.
var (
	ErrLocked   = durable.ErrLocked
	ErrNotOwner = durable.ErrNotOwner
)

// A BusyError means that another process is writing a file, or might be.
type BusyError struct {
	Path      string
	Unsure    bool     // the system cannot tell
	Processes []string // as far as they are known
}

func (e *BusyError) Error() string {
	switch {
	case e.Unsure:
		return fmt.Sprintf("%s: this system or mount cannot tell whether a process is writing the file", e.Path)
	case len(e.Processes) == 0:
		return fmt.Sprintf("%s is being written by another process", e.Path)
	}
	return fmt.Sprintf("%s is being written by %s", e.Path, strings.Join(e.Processes, ", "))
}

// A Guard makes the checks that come before a file is changed. Its zero value is ready.
type Guard struct {
	// AssumeIdle allows a change where the system cannot tell whether a process is
	// writing the file. It never overrides a writer that is known.
	AssumeIdle bool

	// Disk is for jrnl's own commands and tests.
	Disk durable.Disk
}

// CheckIdle returns a *BusyError unless nobody is writing f.
func (g Guard) CheckIdle(f *File) error {
	switch answer := holder.Writing(f.file); {
	case answer == holder.Yes:
		return &BusyError{Path: f.Path, Processes: holder.Who(f.file)}
	case answer == holder.Unknown && !g.AssumeIdle:
		return &BusyError{Path: f.Path, Unsure: true}
	}
	return nil
}

// LockActive takes the lock under which jrnl writes or renames an active file.
// It is only ever held briefly.
func (g Guard) LockActive(path string, perm durable.Perm) (unlock func(), err error) {
	unlock, err = g.Disk.Lock(statePath(path, ".lock"), perm, 30*time.Second)
	if errors.Is(err, ErrNotOwner) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return unlock, err
}

func statePath(path, suffix string) string {
	return filepath.Join(filepath.Dir(path), StateDir, filepath.Base(path)+suffix)
}

// Swap renames f, an active file, to a free name and puts an empty file in its
// place. The caller holds the lock. keep is asked after the rename, since a
// producer that was just starting now has the renamed file. If keep or the rename
// fails, all is as it was.
func (g Guard) Swap(f *File, sealed string, keep func() error) error {
	empty, err := g.Disk.Draft(statePath(f.Path, ".new"), durable.PermOf(f.info))
	if err != nil {
		return err
	}
	defer empty.Discard()
	if err := errors.Join(empty.Sync(), g.Disk.Sync(f.file)); err != nil {
		return err
	}
	if err := g.Disk.Rename(f.Path, sealed); err != nil {
		return err
	}
	if err := keep(); err != nil {
		return errors.Join(err, g.Disk.Rename(sealed, f.Path))
	}
	if err := empty.Create(f.Path); !errors.Is(err, fs.ErrExist) { // else the producer made its own
		return err
	}
	return nil
}
