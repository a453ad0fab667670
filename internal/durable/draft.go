package durable

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A Draft is a file under a temporary name. Until Create or Replace returns, the
// name that it is meant for is untouched.
type Draft struct {
	disk            Disk
	file            *os.File
	written, queued int64
}

// Draft starts a file at a temporary path, which the caller must have to itself.
// What an earlier crash left there is removed.
func (d Disk) Draft(temp string, perm Perm) (*Draft, error) {
	if err := d.Remove(temp); err != nil {
		return nil, err
	}
	draft := &Draft{disk: d}
	err := d.do(OpCreate, temp, func() (err error) {
		if draft.file, err = os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return err
		}
		return perm.apply(draft.file)
	})
	if err != nil {
		draft.Discard()
		return nil, err
	}
	return draft, nil
}

// Path returns the temporary path.
func (d *Draft) Path() string { return d.file.Name() }

func (d *Draft) Write(data []byte) (int, error) {
	n, err := d.disk.write(d.file, data)
	// Let the disk work while we do, so that the sync has little left.
	if d.written += int64(n); d.written-d.queued >= 8<<20 {
		d.Start()
	}
	return n, err
}

// Start has the disk begin on what was written. Many drafts that are all started
// before any is synced share much of the cost.
func (d *Draft) Start() {
	startWriteback(d.file, d.queued, d.written-d.queued)
	d.queued = d.written
}

// Sync makes the content durable and closes the file, so that all that is left
// for Create or Replace is to name it.
func (d *Draft) Sync() error {
	if d.written < 0 {
		return nil
	}
	if err := d.disk.do(OpSync, d.Path(), d.file.Sync); err != nil {
		return err
	}
	d.written = -1
	return d.file.Close()
}

// Keep leaves the draft where it is, for a directory that is itself a draft. Its
// name is durable once that directory is synced.
func (d *Draft) Keep() error {
	err := d.Sync()
	if err == nil {
		d.file = nil
	}
	return err
}

// Create gives the draft a name that must be free.
func (d *Draft) Create(path string) error { return d.publish(path, d.disk.Rename) }

// Replace gives the draft a name in place of the file that has it.
func (d *Draft) Replace(path string) error { return d.publish(path, d.disk.RenameOver) }

func (d *Draft) publish(path string, rename func(from, to string) error) error {
	defer d.Discard()
	if err := d.Sync(); err != nil {
		return err
	}
	err := rename(d.Path(), path)
	if err == nil {
		d.file = nil
	}
	return err
}

// Cache puts the draft in place of any file at path, unsynced. It is for a file whose readers expect damage.
func (d *Draft) Cache(path string) error {
	defer d.Discard()
	err := d.disk.do(OpRename, path, func() error { return cmp.Or(d.file.Close(), os.Rename(d.Path(), path)) })
	if err == nil {
		d.file = nil
	}
	return err
}

// Discard removes a draft that was not published. It is safe to defer.
func (d *Draft) Discard() {
	if d.file != nil {
		// A failure leaves litter under a name that nothing reads.
		_ = d.file.Close()
		_ = d.disk.do(OpRemove, d.Path(), func() error { return os.Remove(d.Path()) })
		d.file = nil
	}
}

// Create writes a new file whole, or not at all. It never replaces a file.
func (d Disk) Create(path string, content io.Reader, perm Perm) error {
	return d.writeFile(path, content, perm, (*Draft).Create)
}

// Replace writes a state file, which afterwards holds all of the old or all of the new.
func (d Disk) Replace(path string, data []byte, perm Perm) error {
	return d.writeFile(path, bytes.NewReader(data), perm, (*Draft).Replace)
}

func (d Disk) writeFile(path string, content io.Reader, perm Perm, publish func(*Draft, string) error) error {
	draft, err := d.Draft(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".tmp"), perm)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, err := io.Copy(draft, content); err != nil {
		return err
	}
	return publish(draft, path)
}

// Touch makes an empty file unless there is one. Several processes may race to do so.
func (d Disk) Touch(path string, perm Perm) error {
	if _, err := os.Lstat(path); err == nil {
		return nil
	}
	err := d.do(OpCreate, path, func() error {
		f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		return perm.applyNew(f)
	})
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return d.SyncDir(filepath.Dir(path))
}
