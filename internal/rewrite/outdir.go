package rewrite

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"jrnl/internal/durable"
	"jrnl/internal/exit"
	"jrnl/internal/keep"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

const (
	unfinished = ".jrnl-unfinished"
	// maxUnsynced drafts are open at a time. Syncing them together shares much of the cost.
	maxUnsynced = 32
)

// An outDir is the directory that a copy goes to. Files are written to a hidden one first.
type outDir struct {
	path string
	view *journal.View
	disk durable.Disk
	perm durable.Perm

	hidden   string
	existed  bool // so the files must be moved into it one by one
	unlock   func()
	unsynced []*durable.Draft
	rejects  *durable.Draft
}

func (o *outDir) manifestName() string { return filepath.Base(o.view.ManifestPath()) }

// check refuses a directory that holds anything but what an unfinished rewrite has left.
func (o *outDir) check() error {
	entries, err := os.ReadDir(o.path)
	if errors.Is(err, fs.ErrNotExist) {
		o.hidden = filepath.Join(filepath.Dir(o.path), "."+filepath.Base(o.path)+unfinished)
		return nil
	}
	o.hidden, o.existed = filepath.Join(o.path, unfinished), true
	left := o.leftovers()
	for _, entry := range entries {
		name := entry.Name()
		if name != "lost+found" && name != unfinished && name != unfinished+".lock" && !left[name] {
			return exit.Exists.New("%s is not empty", o.path).WithHint("name a new or an empty directory")
		}
	}
	return err
}

// leftovers returns the names that a rewrite may have moved into the directory before it died.
func (o *outDir) leftovers() map[string]bool {
	if _, err := os.Stat(filepath.Join(o.hidden, o.manifestName())); err != nil || !o.existed {
		return nil
	}
	names := map[string]bool{journal.StateDir: true}
	for _, seg := range o.view.Segments {
		for _, c := range segment.Compressions() {
			names[seg.FileName()+c.Ext()] = true
		}
	}
	return names
}

func (o *outDir) begin() (err error) {
	if err := o.check(); err != nil {
		return err
	}
	if o.unlock, err = o.disk.Lock(o.hidden+".lock", o.perm, time.Second); err != nil {
		return err
	}
	if err = o.clean(); err == nil {
		err = o.disk.Mkdir(o.hidden, o.perm)
	}
	if err != nil {
		o.end()
	}
	return err
}

func (o *outDir) clean() error {
	var paths []string
	for name := range o.leftovers() {
		paths = append(paths, filepath.Join(o.path, name))
	}
	if err := o.disk.Remove(paths...); err != nil {
		return err
	}
	return o.disk.Remove(o.hidden)
}

// end removes whatever is unfinished. A failure leaves litter, which the next run removes.
func (o *outDir) end() {
	for _, draft := range o.unsynced {
		draft.Discard()
	}
	if o.rejects != nil {
		o.rejects.Discard()
	}
	_ = o.clean()
	o.unlock()
	_ = o.disk.Remove(o.hidden + ".lock")
}

func (o *outDir) draft(name string, perm durable.Perm) (*durable.Draft, error) {
	draft, err := o.disk.Draft(filepath.Join(o.hidden, name), perm)
	if err == nil {
		o.unsynced = append(o.unsynced, draft)
	}
	return draft, err
}

// written says that a draft is complete.
func (o *outDir) written(draft *durable.Draft) error {
	draft.Start()
	if len(o.unsynced) < maxUnsynced {
		return nil
	}
	return o.sync()
}

func (o *outDir) sync() error {
	for ; len(o.unsynced) > 0; o.unsynced = o.unsynced[1:] {
		if err := o.unsynced[0].Keep(); err != nil {
			return err
		}
	}
	return nil
}

// reject saves bytes that the copy leaves out.
func (o *outDir) reject(data []byte) (err error) {
	if o.rejects == nil {
		if o.rejects, err = o.disk.Draft(filepath.Join(o.hidden, ".rejects"), o.perm); err != nil {
			return err
		}
	}
	_, err = o.rejects.Write(data)
	return err
}

func (o *outDir) finish(m *journal.Manifest) error {
	if err := o.sync(); err != nil {
		return err
	}
	if o.rejects != nil {
		if err := o.disk.Mkdir(filepath.Join(o.hidden, journal.StateDir), o.perm); err != nil {
			return err
		}
		if err := o.rejects.Create(filepath.Join(o.hidden, keep.RejectsFile)); err != nil {
			return err
		}
	}
	data, err := m.Encode()
	if err == nil {
		err = o.disk.Create(filepath.Join(o.hidden, o.manifestName()), bytes.NewReader(data), o.perm)
	}
	if err != nil {
		return err
	}
	if !o.existed {
		return o.disk.Rename(o.hidden, o.path)
	}
	return o.moveIn()
}

func (o *outDir) moveIn() error {
	entries, err := os.ReadDir(o.hidden)
	if err != nil {
		return err
	}
	var moves []durable.Move
	for _, entry := range slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.Name() == o.manifestName() }) {
		moves = append(moves, durable.Move{From: filepath.Join(o.hidden, entry.Name()), To: filepath.Join(o.path, entry.Name())})
	}
	if err := o.disk.RenameAll(moves); err != nil {
		return err
	}
	return o.disk.Rename(filepath.Join(o.hidden, o.manifestName()), filepath.Join(o.path, o.manifestName()))
}
