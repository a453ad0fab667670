// Package durable changes files so that a change that has returned survives a
// crash. Each method syncs the file and every directory that it changed.
package durable

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// A Disk makes the changes. Its zero value is ready.
type Disk struct {
	// Warn, if set, hears of a directory that cannot be synced.
	Warn func(error)

	// Before, if set, runs before each call to the system, and fails it by
	// returning an error. A write that fails so is cut short. It is for tests.
	Before func(op Op, path string) error
}

type diskKey struct{}

// Into returns a context that carries d through the public library, whose
// signatures cannot name it.
func (d Disk) Into(ctx context.Context) context.Context { return context.WithValue(ctx, diskKey{}, d) }

// From returns the Disk that ctx carries, or else the zero one.
func From(ctx context.Context) Disk {
	d, _ := ctx.Value(diskKey{}).(Disk)
	return d
}

// An Op is a call that changes what is on disk.
type Op string

// The calls.
const (
	OpCreate   Op = "create"
	OpWrite    Op = "write"
	OpSync     Op = "sync"
	OpSyncDir  Op = "sync directory"
	OpRename   Op = "rename"
	OpLink     Op = "link"
	OpRemove   Op = "remove"
	OpTruncate Op = "truncate"
	OpMkdir    Op = "mkdir"
)

func (d Disk) do(op Op, path string, call func() error) error {
	if d.Before != nil {
		if err := d.Before(op, path); err != nil {
			return &fs.PathError{Op: string(op), Path: path, Err: err}
		}
	}
	return call()
}

// SyncDir makes the names in dir durable. Where the system cannot do that, it warns.
func (d Disk) SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // NTFS journals its directories, and has no such call
	}
	err := d.do(OpSyncDir, dir, func() error {
		f, err := os.Open(dir)
		if err != nil {
			return err
		}
		return errors.Join(f.Sync(), f.Close())
	})
	if errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		if d.Warn != nil {
			d.Warn(err)
		}
		return nil
	}
	return err
}

// Sync makes the content of an open file durable, whoever wrote it.
func (d Disk) Sync(f *os.File) error {
	return d.do(OpSync, f.Name(), func() error { return syncReadOnly(f) })
}

// Mkdir makes dir and its missing parents, open to those who may read a file of perm.
func (d Disk) Mkdir(dir string, perm Perm) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(dir)
	if parent != dir {
		if err := d.Mkdir(parent, perm); err != nil {
			return err
		}
	}
	err := d.do(OpMkdir, dir, func() error {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		f, err := os.Open(dir)
		if err != nil {
			return err
		}
		return perm.ofDirectory().applyNew(f)
	})
	if info, statErr := os.Stat(dir); errors.Is(err, fs.ErrExist) && statErr == nil && info.IsDir() {
		err = nil // another process was faster
	}
	if err != nil {
		return err
	}
	return d.SyncDir(parent)
}

// Rename moves a file or directory, and never replaces one. If it fails, the
// file has one of its names or, where the system needs a link for this, both.
func (d Disk) Rename(from, to string) error { return d.RenameAll([]Move{{from, to}}) }

// A Move gives a file another path.
type Move struct{ From, To string }

// RenameAll is Rename for many files, which share the syncs of their directories.
func (d Disk) RenameAll(moves []Move) error { return d.rename(moves, renameNoReplace) }

// RenameOver moves a file in place of another.
func (d Disk) RenameOver(from, to string) error { return d.rename([]Move{{from, to}}, os.Rename) }

func (d Disk) rename(moves []Move, rename func(from, to string) error) error {
	var sources, targets []string
	for _, m := range moves {
		source, _ := os.Lstat(m.From) // the rename reports what is wrong
		target, _ := os.Lstat(m.To)
		var err error
		if m.From != m.To && os.SameFile(source, target) {
			// A crash in an earlier rename has left both names.
			if err = d.SyncDir(filepath.Dir(m.To)); err == nil {
				err = d.Remove(m.From)
			}
		} else {
			err = d.do(OpRename, m.From, func() error { return rename(m.From, m.To) })
		}
		if err != nil {
			return err
		}
		sources, targets = append(sources, m.From), append(targets, m.To)
	}
	return d.syncDirsOf(append(targets, sources...))
}

// syncDirsOf syncs the directory of each path once, in order.
func (d Disk) syncDirsOf(paths []string) error {
	synced := map[string]bool{}
	for _, path := range paths {
		if dir := filepath.Dir(path); !synced[dir] {
			synced[dir] = true
			if err := d.SyncDir(dir); err != nil {
				return err
			}
		}
	}
	return nil
}

func linkAndUnlink(from, to string) error {
	if info, err := os.Lstat(from); err == nil && info.IsDir() {
		return os.Rename(from, to) // which refuses a directory that is there
	}
	if err := os.Link(from, to); err != nil {
		return err
	}
	return os.Remove(from)
}

// Link gives a file a second name.
func (d Disk) Link(from, to string) error {
	if err := d.do(OpLink, to, func() error { return os.Link(from, to) }); err != nil {
		return err
	}
	return d.SyncDir(filepath.Dir(to))
}

// Remove removes files, or directories with all in them. What is absent is no error.
func (d Disk) Remove(paths ...string) error {
	var removed []string
	for _, path := range paths {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := d.do(OpRemove, path, func() error { return os.RemoveAll(path) }); err != nil {
			return err
		}
		removed = append(removed, path)
	}
	return d.syncDirsOf(removed)
}

// Truncate cuts a file to size.
func (d Disk) Truncate(path string, size int64) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(d.truncate(f, size), f.Close())
}

func (d Disk) truncate(f *os.File, size int64) error {
	if err := d.do(OpTruncate, f.Name(), func() error { return os.Truncate(f.Name(), size) }); err != nil {
		return err
	}
	return d.do(OpSync, f.Name(), f.Sync)
}

func (d Disk) write(f *os.File, data []byte) (int, error) {
	if err := d.do(OpWrite, f.Name(), func() error { return nil }); err != nil {
		n, _ := f.Write(data[:len(data)/2]) // the test's error stands
		return n, err
	}
	return f.Write(data)
}
