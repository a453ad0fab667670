package keep_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"jrnl/internal/durable"
)

// A failure is a way for a run to go wrong at one call.
type failure string

const (
	oneError failure = "one error"        // that call fails, and later ones work
	fullDisk failure = "full disk"        // from then on, writes are short and fail
	killed   failure = "killed"           // no later call has any effect
	dataLost failure = "unsynced data"    // as killed, and files lose what was not synced
	powerCut failure = "unsynced entries" // as dataLost, and so do directories
)

// A faultyDisk fails a chosen call, and remembers what had been synced by then.
type faultyDisk struct {
	t       *testing.T
	root    string
	failure failure
	left    int
	tripped bool

	content map[uint64][]byte            // by inode
	names   map[uint64]map[string]uint64 // by the directory's inode
	open    []*os.File                   // so that no inode is reused
}

func newFaultyDisk(t *testing.T, root string, f failure, at int) *faultyDisk {
	d := &faultyDisk{t: t, root: root, failure: f, left: at, content: map[uint64][]byte{}, names: map[uint64]map[string]uint64{}}
	check(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		d.synced(path)
		return err
	}))
	return d
}

func (d *faultyDisk) inode(path string) (uint64, *os.File) {
	f, err := os.Open(path)
	check(d.t, err)
	info, err := f.Stat()
	check(d.t, err)
	d.open = append(d.open, f)
	inode := info.Sys().(*syscall.Stat_t).Ino
	if info.IsDir() && d.names[inode] == nil {
		d.names[inode] = map[string]uint64{}
	}
	return inode, f
}

func (d *faultyDisk) synced(path string) {
	inode, f := d.inode(path)
	if d.names[inode] == nil {
		d.content[inode], _ = io.ReadAll(f)
		return
	}
	names, _ := f.Readdirnames(0)
	clear(d.names[inode])
	for _, name := range names {
		d.names[inode][name], _ = d.inode(filepath.Join(path, name))
	}
}

func (d *faultyDisk) before(op durable.Op, path string) error {
	d.left--
	d.tripped = d.tripped || d.left < 0
	switch {
	case d.failure == fullDisk && d.left < 0 && op == durable.OpWrite:
		return syscall.ENOSPC
	case d.failure == oneError && d.left == -1, d.failure != oneError && d.failure != fullDisk && d.left < 0:
		return syscall.EIO
	case op == durable.OpSync || op == durable.OpSyncDir:
		d.synced(path)
	}
	return nil
}

// reboot leaves on disk what the failure would have.
func (d *faultyDisk) reboot() {
	defer func() {
		for _, f := range d.open {
			_ = f.Close()
		}
	}()
	if d.failure != dataLost && d.failure != powerCut {
		return
	}
	if d.failure == dataLost {
		check(d.t, filepath.WalkDir(d.root, func(path string, entry fs.DirEntry, err error) error {
			if entry.IsDir() {
				d.synced(path)
			}
			return err
		}))
	}
	root, _ := d.inode(d.root)
	check(d.t, os.RemoveAll(d.root))
	d.restore(d.root, root, map[uint64]string{})
}

func (d *faultyDisk) restore(path string, inode uint64, made map[uint64]string) {
	switch {
	case d.names[inode] != nil:
		check(d.t, os.Mkdir(path, 0o755))
		for name, child := range d.names[inode] {
			d.restore(filepath.Join(path, name), child, made)
		}
	case made[inode] != "":
		check(d.t, os.Link(made[inode], path))
	default:
		made[inode] = path
		check(d.t, os.WriteFile(path, d.content[inode], 0o644))
	}
}
